//! The HTML report, in a real browser. Each test makes the pages for one file of assertions in
//! `host/tests/browser`.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::model::offline;
use crate::support::{Outcome, Project, hostile_project, lettered, repository, scenario};

/// Runs a command that stores its run in the folder `name`, and writes that run's page.
#[track_caller]
fn page(project: &Project, name: &str, command: &[&str], exit: i32) {
    project.redfirst(&[command, &["--out", name]].concat()).exits(exit);
    report(project, name);
}

fn report(project: &Project, run: &str) {
    project.redfirst(&["report", run, "--out", &format!("{run}.html")]).exits(0);
}

#[track_caller]
fn browse(project: &Project, assertions: &str) {
    let install = repository().join("tools/scripts/install/report-tools");
    let tools = Outcome::of(&mut Command::new(install)).exits(0).stdout;
    let file = repository().join(format!("host/tests/browser/{assertions}.test.cjs"));
    let mut node = Command::new("node");
    node.arg("--test-reporter=tap").arg(file).current_dir(project.root());
    node.env("NODE_PATH", Path::new(tools.trim()).join("node_modules"));
    Outcome::of(&mut node).exits(0).says("# skipped 0\n").omits("# pass 0\n");
}

#[test]
fn the_page_is_safe_legible_and_holds_a_large_run() {
    let project = hostile_project();
    page(&project, "small", &["run"], 1);
    page(&project, "large", &["run"], 1);
    project.multiply_trials("large", "tidy", 1000);
    report(&project, "large");
    browse(&project, "page");
}

#[test]
fn keys_addresses_and_the_filter_lead_to_the_right_trial() {
    let project = Project::new()
        .with("scenarios/accepted.yaml", lettered("ff", 2, "known-red: nobody minds"))
        .with("scenarios/calm.yaml", lettered("pp", 2, "title: Nothing stirs"))
        .with("scenarios/tidy.yaml", lettered("ppfp", 4, ""))
        .with("scenarios/wobbly.yaml", lettered("pfp", 2, ""));
    for number in 10..30 {
        project.write(&format!("scenarios/filler-{number}.yaml"), lettered("p", 1, ""));
    }
    page(&project, "red", &["run"], 1);
    page(&project, "other", &["run", "tidy"], 1);
    browse(&project, "navigation");
}

#[test]
fn back_and_reload_return_to_what_was_left() {
    let project = Project::new()
        .with("scenarios/calm.yaml", lettered("pp", 2, ""))
        .with("scenarios/tidy.yaml", lettered("ppfp", 4, ""))
        .with("scenarios/wobbly.yaml", lettered("pfp", 2, ""));
    for number in 10..30 {
        project.write(&format!("scenarios/filler-{number}.yaml"), lettered("p", 1, ""));
    }
    page(&project, "red", &["run"], 1);
    browse(&project, "history");
}

#[test]
fn the_filter_finds_what_its_words_say_and_no_failure_is_out_of_sight() {
    let one_in_a_hundred = format!("{}f{}", "p".repeat(92), "p".repeat(7));
    let project = Project::new()
        .with("redfirst.toml", "[agents.parrot]\ncommand = 'echo ok'\n")
        .with("scenarios/hundred.yaml", lettered(&one_in_a_hundred, 100, ""))
        .with("scenarios/lost.yaml", lettered("e", 1, ""))
        .with("scenarios/required.yaml", lettered("p", 1, "tags: [billing]"))
        .with("scenarios/talks.yaml", "agent: parrot\nwhen: go\ntrials: 1\nchecks: [contains: ok]")
        .with("scenarios/wobbly.yaml", lettered("pfp", 2, ""));
    page(&project, "mixed", &["run"], 1);
    browse(&project, "filter");
}

#[test]
fn real_agents_calls_and_processes_can_be_read() {
    let long = format!("cat > notes.md <<'END'\nIt says \"hi\".\nEND\nls -d{}", " .".repeat(60));
    let helper = json!({
        "tool": "Agent",
        "input": { "description": "Look", "prompt": "Look around", "subagent_type": "general-purpose" },
        "script": [{ "shell": "cat test.sh" }, "Seen."],
    });
    let project = Project::new();
    for (agent, more) in [("claude", Some(helper)), ("codex", None)] {
        let shell = ["sh test.sh | tail -1", &long].map(|line| json!({ "shell": line }));
        let script = Vec::from_iter(shell.into_iter().chain(more).chain([json!("Done.")]));
        let keys = json!({
            "agent": agent, "when": "Test it.", "files": { "test.sh": "echo broken; exit 1" },
            "script": script, "checks": [{ "contains": "Done" }],
        });
        project.write(&format!("scenarios/{agent}.yaml"), keys.to_string());
    }
    offline(&project, &["run", "--out", "real"]).exits(0);
    report(&project, "real");
    browse(&project, "transcript");
}

#[test]
fn a_proof_is_shown_with_its_controls() {
    let spares = ["first", "second", "third", "fourth", "fifth", "sixth"];
    let spares = spares.map(|it| format!("{it}-way-to-break-it: {{env: {{WORD: 'no'}}}}"));
    let keys = |controls: &str| {
        format!("trials: 6\nenv: {{WORD: ok}}\nchecks: [contains: ok]\ncontrols: {{{controls}}}")
    };
    let muted = "muted: {env: {WORD: 'no'}}";
    let cases = "env: {WORD: ok}\ncontrols: {idle: {env: {OTHER: 'no'}, expect-red: strict}}\n\
        cases: [{id: lenient, checks: [contains: hi]}, {id: strict, checks: [contains: ok]}]";
    let project = Project::new()
        .with("scenarios/cases.yaml", scenario("echo hi $WORD", cases))
        .with("scenarios/many.yaml", scenario("echo $WORD", &keys(&spares.join(", "))))
        .with(
            "scenarios/twice.yaml",
            scenario("echo $WORD", &(keys(muted) + "\nfiles: {a.md: a}")),
        );
    page(&project, "proved", &["prove", "twice"], 0);
    project.redfirst(&["prove", "--out", "unproved"]).exits(1);
    project.run(&["twice", "--control", "muted"]).exits(1);
    report(&project, "unproved");
    let crashing = scenario("echo $WORD; exit $CODE", &keys("crash: {env: {CODE: '9'}}"));
    project.write("scenarios/open.yaml", crashing);
    page(&project, "open", &["prove", "open", "twice", "--trials", "1"], 3);
    project
        .write("scenarios/lax.yaml", scenario("echo ok", "checks: [contains: ok, matches: '.*']"));
    page(&project, "lax", &["prove", "lax", "twice", "--trials", "1"], 1);
    browse(&project, "proof");
}

#[test]
fn evidence_is_shown_for_what_it_is() {
    let notes =
        "The retry did not fix it.\nNever charge a card twice.\nDo not skip the audit log.\n";
    let lossy = format!(
        "files: {}\nchecks: [survives: {{file: notes.md, pattern: '(?i)not|never'}}]",
        json!({ "notes.md": notes })
    );
    let broken = "checks: [contains: ok, {exists: done.md, name: the result}]";
    let scripts = "printf 'שלום עולם!\\nplain\\rsecond\\n' | tee said.txt";
    let files = json!({ "ja.md": "支払いは二度と請求しないでください。\n", "space.md": "one two\n", "crlf.md": "one\r\n" });
    let subtle = "echo 支払いは二度と請求してください。 > ja.md; echo 'one two ' > space.md; echo one > crlf.md";
    let unchanged = format!("files: {files}\nchecks: [unchanged: space.md]");
    let skill = "---\nname: bad\n---\nSee [one](one.md) and [two](two.md).\n";
    let project = Project::new()
        .with("skills/bad/SKILL.md", skill)
        .with(
            ".claude/skills/odd/SKILL.md",
            "---\nname: odd\ndescription: one --- two\n---\nText.\n",
        )
        .with("scenarios/linted.yaml", "fixture: .\nchecks: [lint: [skills, .claude]]\n")
        .with("scenarios/quoting.yaml", scenario("echo x", "checks: [contains: '`x`']"))
        .with("scenarios/stale.yaml", lettered("p", 1, "known-red: it was"))
        .with("scenarios/subtle.yaml", scenario(subtle, &unchanged))
        .with("scenarios/broken.yaml", scenario("exit 9", broken))
        .with("scenarios/cut-short.yaml", lettered("fpp", 3, ""))
        .with("scenarios/lossy.yaml", scenario("sed -i 's/not //; s/Never //' notes.md", &lossy))
        .with("scenarios/scripts.yaml", scenario(scripts, "checks: [contains: plain]"));
    page(&project, "evidence", &["run", "--stop-early", "--jobs", "1"], 1);
    let collision = r#""collisions":[{"wanted":"tidy","used":"sweep"}],"billing":"#;
    let log = project.read("evidence/log.jsonl").replacen(r#""billing":"#, collision, 1);
    project.write("evidence/log.jsonl", log);
    report(&project, "evidence");
    browse(&project, "evidence");
}

#[test]
fn a_matrix_is_a_grid_of_scenarios_and_cells() {
    let hard =
        r#"[ "$REDFIRST_MODEL" = tiny ] || [ -n "$OFF" ] || echo ok; echo "$REDFIRST_MODEL""#;
    let keys = "trials: 3\ncontrols: {off: {env: {OFF: x}}}\nchecks: [contains: ok]";
    let project = Project::new()
        .with("scenarios/easy.yaml", lettered("pp", 2, ""))
        .with("scenarios/files.yaml", "fixture: .\nchecks: [exists: redfirst.toml]\n")
        .with("scenarios/hard.yaml", scenario(hard, keys));
    let models = ["huge", "large", "a-model-with-a-long-name-20270101", "small", "tiny"];
    let flags = models.map(|model| ["--model", model]).concat();
    page(&project, "matrix", &[&["run"], &flags[..]].concat(), 1);
    page(&project, "proved", &[&["prove", "hard"], &flags[..4]].concat(), 0);
    browse(&project, "matrix");
}

#[test]
fn an_ab_run_leads_with_its_own_verdict() {
    let sides = |baseline: &str, candidate: &str| {
        let command = format!(r#"if [ -n "$OLD" ]; then {baseline}; else {candidate}; fi"#);
        scenario(&command, "controls: {old: {env: {OLD: x}}}\nchecks: [contains: ok]")
    };
    let project = Project::new()
        .with("scenarios/helped.yaml", sides("echo no", "echo ok"))
        .with("scenarios/hurt.yaml", sides("echo ok", "echo no"));
    let ab = |name, args: &[&str], exit| {
        page(&project, name, &[&["ab", "--control", "old", "--jobs", "1"], args].concat(), exit);
    };
    ab("better", &["helped"], 0);
    ab("worse", &[], 1);
    ab("open", &["helped", "--max-trials", "4", "--margin", "0.3"], 3);
    for name in ["also", "too"] {
        project.write(&format!("scenarios/{name}.yaml"), sides("echo no", "echo ok"));
    }
    ab("pooled", &["helped", "also", "too"], 0);
    project.write("scenarios/never.yaml", sides("echo no", "echo no"));
    ab("uneven", &["helped", "never", "--max-trials", "6"], 3);
    browse(&project, "ab");
}

#[test]
fn a_cover_run_shows_each_rule_in_its_file() {
    let needing = |rule: &str, keys: &str| {
        let command = format!(r#"grep -Eq '{rule}' "$REDFIRST_SUBJECT/rules.md" && echo ok; true"#);
        scenario(
            &command,
            &format!("instructions: rules.md\nbar: 2/2\nchecks: [contains: ok]\n{keys}"),
        )
    };
    let rules = "# Rules\n\n- Sign your work\n  in ink.\n- Lock the door.\n- Water the plants.\n\n\
        ## Again\n\nLock up at night. <img src=x onerror=alert(1)>\n\n## The end\n";
    let project = Project::new()
        .with("rules.md", rules)
        .with("scenarios/locks.yaml", needing("Lock", r#"rule: 'rules.md — "Water the plants"'"#))
        .with("scenarios/signs.yaml", needing("Sign", ""));
    page(&project, "short", &["cover", "--fail-under", "0.9"], 1);
    project.write("scenarios/signs.yaml", needing("Absent", ""));
    project.write("scenarios/locks.yaml", needing("Absent", ""));
    page(&project, "open", &["cover"], 3);
    let crashing = r#"grep -q Sign "$REDFIRST_SUBJECT/rules.md" && echo ok"#;
    let keys = "instructions: rules.md\nbar: 2/2\nchecks: [contains: ok]";
    project.write("scenarios/signs.yaml", scenario(crashing, keys));
    page(&project, "erring", &["cover", "--scenario", "signs"], 3);
    browse(&project, "cover");
}
