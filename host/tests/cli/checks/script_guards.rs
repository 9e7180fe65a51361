//! A script's exit code can hide a failed test or a missing program. Its check must not.
//! `host/core/tests` tries the guards on many more scripts.

use serde_json::json;

use crate::support::Project;

const PASS: [u64; 3] = [1, 0, 0];
const FAIL: [u64; 3] = [0, 1, 0];
const ERROR: [u64; 3] = [0, 0, 1];
const AGENT: &str = "echo hello > a";
const PAGE: &str = "---\nagent: {command: echo hello > a}\ntrials: 1\n---\n\
    ## When\n1. go\n## Then\n- It holds.\n";

/// Each script as a `run` check, which `sh` runs, and as an `assert.sh`, which bash does.
#[track_caller]
fn all_end_as(expected: [u64; 3], portable: &[&str], bash_only: &[&str]) {
    let (project, mut ids) = (Project::new(), Vec::new());
    for (index, script) in portable.iter().chain(bash_only).enumerate() {
        project.write(&format!("scenarios/bash{index}/scenario.md"), PAGE);
        project.write(&format!("scenarios/bash{index}/assert.sh"), script);
        ids.push((format!("bash{index}"), script));
        if index < portable.len() {
            let keys = json!({"agent": {"command": AGENT}, "when": "go", "trials": 1, "checks": [{"run": script}]});
            project.write(&format!("scenarios/sh{index}.yaml"), keys.to_string());
            ids.push((format!("sh{index}"), script));
        }
    }
    let outcome = project.run(&[]).omits("\\u001e");
    let wrong = ids.iter().filter(|(id, _)| outcome.tally(id) != expected);
    let wrong: Vec<_> = wrong
        .map(|(id, script)| {
            format!("{id} {script:?}: {}", outcome.scenario(id)["trials"][0]["checks"])
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_test_whose_failure_nothing_reads_fails_the_check() {
    all_end_as(
        FAIL,
        &[
            "grep -q bye a\ntest -f a",
            "for f in b a; do test -f $f; done",
            "exec 7>/dev/null 2>&1; test -f b; true",
            "bash -c 'test -f b; true'",
            "./made-by-the-agent",
            "set -e; has() { false; true; }; has; true",
        ],
        &["[[ -f b ]]\ntrue", "\u{feff}test -f b\r\ntrue\r\n"],
    );
}

#[test]
fn a_script_that_reads_the_status_or_exits_by_itself_passes() {
    all_end_as(
        PASS,
        &["grep -q bye a\n[ $? = 1 ]", "grep -q bye a\nexit 0", "no-such || true"],
        &["declare -a x=(1 2)\n((n++))\n[[ $LINENO == 3 && ${BASH_SOURCE[0]} == \"$0\" ]]"],
    );
}

#[test]
fn a_program_that_is_not_found_is_an_error() {
    all_end_as(
        ERROR,
        &["no-such", "! no-such -q TODO a 2>/dev/null", "! ./no-such"],
        &["[[ -z $(no-such) ]]"],
    );
}

#[test]
fn the_message_names_the_command_and_the_way_back() {
    let checked = |check: &str| Project::single(AGENT, &format!("checks: [run: {check}]"));
    let project = checked(r#""true\ngrep -q 'b=y+e*' a\ntrue""#);
    project.run(&[]).exits(1).says("`grep -q 'b=y+e*' a`, on line 2").says("|| true");
    project.redfirst(&["grade"]).exits(1);
    checked("'! no-such'").run(&[]).exits(3).says("`no-such`").says("`needs`");
    checked("{command: no-such, exit: 127}").run(&[]).exits(0);
    checked("{command: 'test -f b; false', exit: 1}").run(&[]).exits(1);
    checked("{command: 'test -f b; true', exit: 1}").run(&[]).exits(1);
    checked("{command: 'for f in b; do test -f $f; done', exit: 1}").run(&[]).exits(0);
    checked(r"{command: 'test -f a; printf x >&2', stderr: '\Ax\z'}").run(&[]).exits(0);
}

#[test]
fn a_record_that_cannot_be_made_again_keeps_its_lost_failure() {
    let project = Project::single("touch a big", "ignore: big\nchecks: [run: 'test -f b; true']");
    project.run(&[]).exits(1);
    project.redfirst(&["grade", "--json"]).exits(1).says("without reading its status");
}

#[test]
fn a_step_is_held_to_the_same() {
    let stepping = |step| Project::single(AGENT, &format!("steps: '{step}'\nchecks: [exists: a]"));
    stepping("test -f b || touch b; test -f b; true").run(&[]).exits(0);
    stepping("test -f b; true").run(&[]).exits(3).says("step 1").says("`test -f b`");
    stepping("no-such; true").run(&[]).exits(3).says("`no-such`");
}

#[test]
fn a_shared_script_in_any_encoding_is_guarded_once() {
    let project = Project::new().with("scenarios/lib/assert.sh", b"# caf\xe9\ntest -f b\ntrue\n");
    for id in ["one", "two"] {
        project.write(&format!("scenarios/{id}/scenario.md"), PAGE);
        let link = project.path(&format!("scenarios/{id}/assert.sh"));
        std::os::unix::fs::symlink("../lib/assert.sh", link).unwrap();
    }
    let outcome = project.run(&[]).exits(1).says("`test -f b`, on line 2");
    assert_eq!([outcome.tally("one"), outcome.tally("two")], [FAIL; 2]);
}
