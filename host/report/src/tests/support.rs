//! Runs to render: those frozen in `host/tests/data`, and variations on one of them.

use std::fs;
use std::path::{Path, PathBuf};

use redfirst_core::evidence::{Ledger, LogLine, PlannedScenario, Runs, StoredRun, TrialRecord};
use redfirst_core::model::{Cause, CheckOutcome, Outcome};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Format, RunView};

const TEMPLATE: &str = "format-1-states/runs/whole";

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data").join(name)
}

pub fn frozen(name: &str) -> StoredRun {
    StoredRun::open(&data(name)).unwrap()
}

/// A run with a scenario for each id, passes needed and letters. Each letter is one trial, which
/// passes (`p`), fails (`f`) or ends in an error (`e`).
pub fn lettered(scenarios: &[(&str, u32, &str)]) -> StoredRun {
    with_scenarios(frozen(TEMPLATE), scenarios)
}

/// The same in a temporary folder, so that a test can store more evidence.
pub fn lettered_copy(scenarios: &[(&str, u32, &str)]) -> (TempDir, StoredRun) {
    let copy = TempDir::new().unwrap();
    for folder in ["", "blobs", "blobs/packs"] {
        let to = copy.path().join(folder);
        fs::create_dir_all(&to).unwrap();
        let entries = fs::read_dir(data(TEMPLATE).join(folder)).unwrap().map(Result::unwrap);
        for file in entries.filter(|it| it.path().is_file()) {
            fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
    let run = with_scenarios(StoredRun::open(copy.path()).unwrap(), scenarios);
    (copy, run)
}

fn with_scenarios(mut run: StoredRun, scenarios: &[(&str, u32, &str)]) -> StoredRun {
    let template = run.manifest.scenarios.remove(0);
    let passed = run.ledger.attempts().next().unwrap().clone();
    let mut ledger = Ledger::default();
    for &(id, needed, letters) in scenarios {
        let mut planned = PlannedScenario { id: id.into(), ..template.clone() };
        (planned.bar.needed, planned.bar.trials) = (needed, letters.len() as u32);
        for (number, letter) in (1..).zip(letters.chars()) {
            let mut trial = TrialRecord { id: planned.cell().trial(number), ..passed.clone() };
            if letter == 'f' {
                (trial.outcome, trial.checks[0].outcome) = (Outcome::Fail, CheckOutcome::Fail);
                trial.checks[0].message = "it is not sorted".into();
            } else if letter == 'e' {
                (trial.outcome, trial.cause) = (Outcome::Error, Some(Cause::TimedOut));
                trial.reason = Some("it took too long".into());
            }
            ledger.add(LogLine::Trial(Box::new(trial)));
        }
        run.manifest.scenarios.push(planned);
    }
    ledger.ending = run.ledger.ending.take();
    run.ledger = ledger;
    run
}

pub fn first_trial(run: &mut StoredRun) -> &mut TrialRecord {
    run.ledger.trials.values_mut().flat_map(|trials| trials.values_mut()).next().unwrap()
}

pub fn render(view: &RunView, format: Format) -> String {
    let text = format.render(view, &Runs::of(&view.run.dir)).unwrap();
    if format == Format::Text { unstyled(&text) } else { text }
}

pub fn json(view: &RunView, format: Format) -> Value {
    serde_json::from_str(&render(view, format)).unwrap()
}

/// Removes only the styles that redfirst itself uses, so that any other escape is still seen.
pub fn unstyled(text: &str) -> String {
    regex::regex!(r"\x1b\[\d+m").replace_all(text, "").into()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} in:\n{text}");
    }
}
