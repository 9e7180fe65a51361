//! `redfirst report`

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Outcome, Project, hostile_project, lettered};

/// Each test case's name and the tags inside it, as a parser that we did not write sees them.
fn junit_cases(project: &Project, run: &str) -> Value {
    let script = "import json, sys, xml.etree.ElementTree as xml
cases = xml.parse(sys.stdin.buffer).iter('testcase')
print(json.dumps({case.get('name'): [child.tag for child in case] for case in cases}))";
    let xml = project.redfirst(&["report", run, "--format", "junit"]).exits(0).stdout;
    let mut python = Command::new("python3");
    let mut python =
        python.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(xml.as_bytes()).unwrap();
    Outcome::from(python.wait_with_output().unwrap()).exits(0).json()
}

#[test]
fn junit_follows_the_bar_and_keeps_errors_apart() {
    let project = hostile_project()
        .with("scenarios/able.yaml", lettered("pfp", 2, ""))
        .with("scenarios/broken.yaml", lettered("pe", 2, ""))
        .with("scenarios/known.yaml", lettered("f", 1, "known-red: later"))
        .with("scenarios/lint.yaml", "checks: [exists: redfirst.toml, {run: x, needs: nolint}]");
    project.run(&[]).exits(1);
    let expected = json!({
        "calm": [], "tidy": ["failure"], "able": ["system-out"], "broken": ["error"],
        "known": ["skipped"], "lint": [], "lint: run": ["skipped"],
    });
    assert_eq!(junit_cases(&project, "latest"), expected);

    project.run(&["calm", "--out", "out"]).exits(0);
    assert_eq!(junit_cases(&project, "out"), json!({ "calm": [] }));
    project.drop_ending("out");
    assert_eq!(junit_cases(&project, "out"), json!({ "calm": [], "whole run": ["error"] }));
}

#[test]
fn json_is_the_document_that_the_run_printed_and_needs_no_project() {
    let project = hostile_project();
    let printed = project.run(&["--out", "out"]).exits(1).json();
    assert_eq!(project.redfirst(&["report", "--format", "json"]).exits(0).json(), printed);
    let (elsewhere, out) = (Project::bare(), project.path("out"));
    assert_eq!(
        elsewhere.redfirst(&["report", out.to_str().unwrap(), "--json"]).exits(0).json(),
        printed
    );
    elsewhere.redfirst(&["report"]).exits(2).says("redfirst.toml");
}

#[test]
fn out_picks_the_format_and_a_failed_write_is_an_error() {
    let project = Project::new().with("scenarios/s.yaml", lettered("f", 1, ""));
    project.run(&[]).exits(1);
    assert_eq!(project.redfirst(&["report", "--out", "new/page.html"]).exits(0).stdout, "");
    assert!(project.read("new/page.html").starts_with("<!doctype html>"));
    project.redfirst(&["report", "--out", "new/page.html/x.md"]).exits(2).says("cannot write");
    project.redfirst(&["report", "--out", "page.pdf"]).exits(2).says("--format");
    project.redfirst(&["report", "--format", "html", "--json"]).exits(2).omits("<html");
}

#[test]
fn atif_goes_to_a_folder_as_a_file_for_each_trajectory() {
    let project = Project::single("cat", "trials: 2\nchecks: [contains: go]");
    project.run(&[]).exits(0);
    let read = |file| serde_json::from_str::<serde_json::Value>(&project.read(file)).unwrap();
    for out in ["all.json", "new/each/", "new"] {
        project.redfirst(&["report", "--format", "atif", "--out", out]).exits(0);
    }
    let all = read("all.json");
    assert_eq!(all, serde_json::json!([read("new/each/s.1.json"), read("new/each/s.2.json")]));
    assert_eq!(all[0], read("new/s.1.json"));
}

#[test]
fn atif_has_a_trajectory_for_each_trial() {
    let project = Project::single("cat", "trials: 2\nwhen: [one, two]\nchecks: [contains: two]");
    project.run(&[]).exits(0);
    let all = project.redfirst(&["report", "--format", "atif"]).exits(0).json();
    assert_eq!(all.as_array().unwrap().len(), 2);
    assert_eq!(all[1]["schema_version"], "ATIF-v1.8");
    let steps = all[1]["steps"].as_array().unwrap().iter();
    let told = steps.map(|step| {
        format!(
            "{} {} {}",
            step["step_id"],
            step["source"],
            step["message"].as_str().unwrap().trim()
        )
    });
    assert_eq!(
        told.collect::<Vec<_>>(),
        [r#"1 "user" one"#, r#"2 "agent" one"#, r#"3 "user" two"#, r#"4 "agent" two"#]
    );
}

#[test]
fn controls_stand_beside_their_baseline() {
    let keys = "env: {WORD: ok}\ncontrols: {muted: {env: {WORD: no}}}\nchecks: [contains: ok]";
    let project = Project::single("echo $WORD", keys);
    project.redfirst(&["prove"]).exits(0);
    let markdown = project
        .redfirst(&["report", "--format", "markdown"])
        .says("| Scenario | as written | muted |");
    markdown.says("| s | 🟢 green 1/1 | 🔴 red 0/1, needs 1/1 |");
    project.redfirst(&["report", "--format", "html"]).says(">muted<").says("id=\"s:1@muted\"");
}

#[test]
fn the_page_quotes_the_judge_and_marks_what_it_cuts() {
    let grades = json!([{ "text": "It counts.", "passed": true, "evidence": "I counted" }]);
    let judge =
        format!("[judge]\nkind = 'command'\ncommand = '''cat >/dev/null; echo '{grades}' '''");
    let project = Project::single("echo I counted; seq 50000", "judge: [It counts.]")
        .with("redfirst.toml", judge);
    project.run(&[]).exits(0);
    let page = project
        .redfirst(&["report", "--format", "html"])
        .says("<blockquote>I counted</blockquote>");
    page.says("more characters)").omits("\n49999\n");
    project.redfirst(&["show"]).says("49999");
}
