//! Stored runs to report on.

use serde_json::{Value, json};

use super::{Project, scenario};

/// Markup for every format, terminal escapes, and orders for a CI runner.
pub const HOSTILE: &str = "</pre><script>alert(1)</script><img src=x onerror=alert(2)>]]>&amp;\n\
    ```\n::error::forged\n##[error]forged \x1b[2J\x1b]0;title\x07\u{202e}\u{1}\u{ffff}end\n";

/// An agent that passes, fails or errs as the letter at its trial's place says: `p`, `f` or `e`.
pub fn lettered(letters: &str, needed: usize, keys: &str) -> String {
    let command = format!(
        "case $(echo {letters} | cut -c \"$REDFIRST_TRIAL\") in p) echo ok;; f) echo no;; *) exit 9;; esac"
    );
    scenario(&command, &format!("bar: {needed}/{}\nchecks: [contains: ok]\n{keys}", letters.len()))
}

/// `calm` is green. The third of `tidy`'s four trials writes hostile text over a protected file.
pub fn hostile_project() -> Project {
    let command = "echo ok; [ $REDFIRST_TRIAL != 3 ] || tee keep.md < hostile.txt";
    let files = json!({ "keep.md": "do not retry\n" });
    let keys =
        format!("bar: 4/4\nfixture: f\nfiles: {files}\nchecks: [contains: ok, unchanged: keep.md]");
    Project::new()
        .with("fixtures/f/hostile.txt", HOSTILE)
        .with("scenarios/calm.yaml", lettered("pp", 2, ""))
        .with("scenarios/tidy.yaml", scenario(command, &keys))
}

impl Project {
    /// Repeats a red-line scenario's stored trials until there are `total`, as running them would.
    pub fn multiply_trials(&self, run: &str, id: &str, total: usize) {
        let (manifest_path, log_path) =
            (format!("{run}/manifest.json"), format!("{run}/log.jsonl"));
        let mut manifest: Value = serde_json::from_str(&self.read(&manifest_path)).unwrap();
        let planned =
            manifest["scenarios"].as_array_mut().unwrap().iter_mut().find(|one| one["id"] == id);
        planned.unwrap()["bar"] = json!({ "needed": total, "trials": total });
        self.write(&manifest_path, manifest.to_string());

        let mut log = self.read(&log_path);
        let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mut trials: Vec<_> = lines.filter(|line| line["trial"]["scenario"] == id).collect();
        trials.sort_by_key(|line| line["trial"]["number"].as_u64());
        let count = trials.len();
        for index in count..total {
            let line = &mut trials[index % count];
            line["trial"]["number"] = json!(index + 1);
            log += &format!("{line}\n");
        }
        self.write(&log_path, log);
    }

    /// Cuts the last line from a run's log, as a kill just before its end would.
    pub fn drop_ending(&self, run: &str) {
        let path = format!("{run}/log.jsonl");
        let log = self.read(&path);
        self.write(&path, &log[..=log.trim_end().rfind('\n').unwrap()]);
    }
}
