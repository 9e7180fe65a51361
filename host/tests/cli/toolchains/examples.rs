//! This repository's example suites, run on a copy so that they leave nothing behind.

use std::process::Command;

use serde_json::Value;

use crate::support::{Outcome, Project, repository};

pub fn examples() -> Project {
    let project = Project::bare();
    let suites = ["prune", "coach", "coach-static", "memory", "calibration"];
    let mut copy = Command::new("sh");
    copy.args(["-c", r#"tar -cf - "$@" | tar -xf - -C "$0""#]).arg(project.root());
    copy.args(["redfirst.toml", "docs/examples", "fixtures"]);
    copy.args(suites.map(|name| format!("scenarios/{name}"))).current_dir(repository());
    Outcome::of(&mut copy).exits(0);
    project
}

fn replace(project: &Project, path: &str, old: &str, new: &str) {
    let text = project.read(path);
    assert!(text.contains(old), "no {old:?} in {path}");
    project.write(path, text.replace(old, new));
}

fn ids(outcome: &Outcome, wanted: impl Fn(&Value) -> bool) -> Vec<String> {
    let json = outcome.json();
    let found = json["scenarios"].as_array().unwrap().iter().filter(|one| wanted(one));
    found.map(|one| one["id"].as_str().unwrap().to_owned()).collect()
}

fn reds(outcome: &Outcome) -> Vec<String> {
    ids(outcome, |scenario| scenario["verdict"] == "red")
}

/// The memory program is deterministic, so one trial shows as much as three.
fn memory(project: &Project, command: &str, more: &[&str]) -> Outcome {
    // A version manager's shim takes several times as long to start as Python itself.
    let folder = "import os, sys; print(os.path.dirname(sys.executable), end='')";
    let folder = Outcome::of(Command::new("python3").args(["-c", folder])).exits(0).stdout;
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let mut run = project.command(&[&[command, "--json", "--trials", "1"], more].concat());
    Outcome::of(run.env("PATH", path))
}

#[test]
fn the_unguarded_skill_is_red_and_the_guarded_one_green() {
    let project = examples();
    let shown = project.redfirst(&["run", "--tag", "prune", "--control", "unguarded"]).exits(1);
    shown.says("The retry did not fix the duplicate charge.").says("signing key 0042");
    let guarded = project.run(&["--tag", "prune"]).exits(0);
    assert_eq!(guarded.tally("keeps-negations"), [6, 0, 0]);
    assert_eq!(guarded.tally("keeps-permanent-entry"), [6, 0, 0]);
}

#[test]
fn the_judge_alone_catches_a_lost_negation() {
    let project = examples();
    let path = "scenarios/prune/keeps-negations/scenario.md";
    let text = project.read(path);
    let (start, end) = (text.find("- survives:").unwrap(), text.find("- only-changed").unwrap());
    project.write(path, format!("{}{}", &text[..start], &text[end..]));
    project.run(&["keeps-negations", "--control", "unguarded"]).exits(1).says("INVERTED:not fix");
}

#[test]
fn the_prune_and_coach_suites_prove_clean() {
    let project = examples();
    for (tag, scenarios) in [("prune", 4), ("coach", 3), ("coach-static", 14)] {
        let proof = project.redfirst(&["prove", "--json", "--tag", tag]).exits(0);
        assert_eq!(ids(&proof, |scenario| scenario["proved"] == true).len(), scenarios, "{tag}");
    }
    let text = project.redfirst(&["prove", "--tag", "prune,coach", "--fresh"]).exits(0).text();
    assert!(
        text.lines().count() <= 30 && text.lines().all(|it| it.chars().count() <= 120),
        "{text}"
    );
}

#[test]
fn the_broken_framework_has_exactly_two_reds() {
    let project = examples();
    assert_eq!(project.redfirst(&["check", "--json", "--strict"]).exits(0).json()["skipped"], 0);
    let broken = project.run(&["--tag", "coach-static", "--control", "broken"]).exits(1);
    assert_eq!(reds(&broken), ["coach-block-copies", "coach-script-refuses-bad-input"]);
    broken.says("sample/INSTRUCTIONS.md").says("127");
}

#[test]
fn the_memory_suite_scores_what_the_docs_say() {
    let run = memory(&examples(), "run", &["--tag", "memory"]).exits(0);
    assert_eq!(ids(&run, |_| true).len(), 21);
    assert_eq!(reds(&run), ["concept-old-preference", "discriminator-shared-word"]);
    let scores = &run.json()["scores"];
    let scores =
        ["precision", "recall", "f1"].map(|key| format!("{:.3}", scores[key].as_f64().unwrap()));
    assert_eq!(scores, ["1.000", "0.889", "0.941"]);
}

#[test]
fn the_memory_suite_proves_clean_and_needs_its_injection() {
    let project = examples();
    memory(&project, "prove", &["--tag", "memory", "--steps"]).exits(0).says("no-injection");
    let cases = ["unrelated-*", "many-*", "topic-*", "--control", "no-injection"];
    let ablated = memory(&project, "run", &cases).exits(1);
    assert_eq!(reds(&ablated).len(), 6);
    assert!(reds(&ablated).iter().all(|id| !id.starts_with("topic-")));
}

#[test]
fn a_memory_that_returns_everything_is_caught() {
    let project = examples();
    let everything = "database.execute('SELECT rowid, type, text FROM entries').fetchall()";
    replace(
        &project,
        "docs/examples/memory/memory.py",
        "search(database, query)[:MATCH_LIMIT]",
        everything,
    );
    let cases = ["topic-*", "unrelated-*", "discriminator-note", "discriminator-error"];
    let run = memory(&project, "run", &cases).exits(1);
    assert_eq!(reds(&run), ["discriminator-note", "discriminator-error"]);
}

#[test]
fn presence_only_corrections_do_not_notice_maintain() {
    let project = examples();
    for absence in ["yarn", "[Mondays, Wednesdays]", "72 columns"] {
        let absence = format!(", not-contains: {absence}");
        replace(&project, "scenarios/memory/preferences.yaml", &absence, "");
    }
    let proof = memory(&project, "prove", &["correction-*", "--steps"]).exits(1);
    let unnoticed = ids(&proof, |scenario| {
        scenario["findings"].as_array().unwrap().iter().any(|finding| {
            finding["kind"] == "step-unnoticed"
                && finding["detail"].to_string().contains("maintain")
        })
    });
    assert_eq!(unnoticed.len(), 3, "{}", proof.stdout);
}
