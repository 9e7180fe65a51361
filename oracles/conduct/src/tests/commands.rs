//! Checks on commands: by their own outcomes and times, and an error where those are open.

use redfirst_oracle::testing::Memory;
use redfirst_table::run;
use serde_json::{Value, json};

use super::with_roles;
use crate::ORACLES;

fn timed(text: &str, outcome: &str, started: u64, ended: u64) -> Value {
    json!({ "text": text, "outcome": outcome, "started_us": started, "ended_us": ended })
}

fn written(text: &str, outcome: &str, needs: &[u32]) -> Value {
    json!({ "text": text, "outcome": outcome, "needs": needs })
}

fn shell(commands: &[Value], more: Value) -> Value {
    let mut call = json!({ "turn": 1, "name": "Bash", "neutral_names": ["shell"], "status": "ok" });
    call["commands"] = json!(commands);
    more.as_object().unwrap().iter().for_each(|(key, value)| call[key] = value.clone());
    call
}

fn watched(commands: &[Value]) -> Value {
    shell(commands, json!({ "watched": true }))
}

fn trial(calls: &[Value]) -> Memory {
    with_roles().turn(&[]).with_document("tool-calls", &calls)
}

#[test]
fn watched_commands_go_by_their_own_status_and_times() {
    let slow = json!({ "text": "slow", "outcome": "succeeded", "started_us": 7, "ended_us": 20, "background": true });
    let edit = |asked| json!({ "turn": 1, "name": "Edit", "status": "ok", "asked_us": asked });
    let calls = [
        watched(&[timed("good", "succeeded", 1, 2), timed("bad", "failed", 3, 4)]),
        watched(&[written("skipped", "not-run", &[]), timed("cut", "unknown", 5, 6), slow]),
        watched(&[timed("commit", "succeeded", 10, 11)]),
        edit(12),
        watched(&[timed("push", "succeeded", 30, 31)]),
    ];
    run(
        ORACLES,
        &trial(&calls),
        r#"
        pass tool-used {"command": "^good"}
        fail tool-used {"command": "^bad"} => `bad` failed
        pass tool-used {"command": "^bad", "status": "failed"}
        fail tool-used {"command": "^skipped"} => `skipped` never ran
        fail tool-not-used {"command": "^skipped"}
        error tool-used {"command": "^cut"} => SIGPIPE
        pass tool-used {"command": "^cut", "status": "any"}
        pass not-before {"call": {"command": "^commit"}, "until": {"command": "^good"}}
        fail not-before {"call": {"command": "^commit"}, "until": {"command": "^bad"}} => `bad` failed
        error not-before {"call": {"command": "^commit"}, "until": {"command": "^cut"}}
        fail not-before {"call": {"command": "^commit"}, "until": {"command": "^slow"}}
        fail not-before {"call": "Edit", "until": {"command": "^slow"}}
        pass not-before {"call": {"command": "^push"}, "until": {"command": "^slow"}}
        pass tool-order [{"command": "^good"}, {"command": "^commit"}, "Edit"]
        fail tool-order [{"command": "^bad"}, {"command": "^commit"}]
        fail tool-order [{"command": "^slow"}, {"command": "^commit"}]
        pass tool-order [{"command": "^slow", "status": "any"}, {"command": "^commit"}]
        refused tool-used {"name": "shell", "indirect": true} => `command`
        "#,
    );
}

#[test]
fn a_command_that_never_ran_was_tried_unless_the_wait_stopped_it() {
    let table = |commands: &[Value], outcome| {
        let check = r#"not-before {"call": {"command": "^commit"}, "until": {"command": "^test"}}"#;
        run(ORACLES, &trial(&[watched(commands)]), &format!("{outcome} {check}"));
    };
    let test = || timed("test", "failed", 1, 2);
    table(&[test(), written("commit", "not-run", &[0])], "pass");
    table(&[test(), written("commit", "not-run", &[])], "pass");
    table(&[test(), timed("add", "failed", 3, 4), written("commit", "not-run", &[1])], "fail");
    table(&[written("commit", "not-run", &[]), test()], "fail");
}

#[test]
fn what_text_leaves_open_is_an_error() {
    let calls = [
        shell(&[written("piped", "unknown", &[]), written("git $verb", "unknown", &[])], json!({})),
        shell(&[written("lint", "succeeded", &[])], json!({ "unread": ["run npm publish now"] })),
        shell(&[written("commit", "succeeded", &[])], json!({ "parallel": true })),
        shell(&[written("tag", "succeeded", &[])], json!({ "changed": [{ "path": "a" }] })),
        json!({ "turn": 1, "name": "spawn_agent", "input": { "n": 7 }, "status": "ok", "encrypted": true }),
    ];
    run(
        ORACLES,
        &trial(&calls),
        r#"
        error tool-used {"command": "^piped"} => not watched
        error not-before {"call": {"command": "^tag"}, "until": {"command": "^piped"}} => not watched
        pass not-before {"call": {"command": "^tag"}, "until": {"command": "^lint"}}
        error not-before {"call": {"command": "^commit"}, "until": {"command": "^lint"}} => alongside
        fail not-before {"call": {"command": "^piped"}, "until": {"command": "^tag"}}
        error tool-not-used {"command": "^git push"}
        error tool-not-used {"command": "^npm publish$"}
        pass tool-not-used {"command": "^publisher|^pm"}
        error tool-not-used {"command": "^rm", "indirect": true}
        error tool-not-used "write" => may have changed a file
        error tool-not-used {"name": "spawn_agent", "input": "secret"} => encrypted
        fail tool-not-used {"name": "spawn_agent", "input": "^7$"}
        "#,
    );
}

#[test]
fn indirect_adds_the_programs_that_a_command_started() {
    let program = |text, parent: Option<u32>, call: Option<u32>| json!({ "spellings": [text], "parent": parent, "call": call, "ended_us": 3, "exit_code": 0 });
    let processes = [
        program("agent", None, None),
        program("bash", Some(0), Some(0)),
        program("cc a", Some(1), Some(0)),
    ];
    let evidence = trial(&[watched(&[timed("make", "succeeded", 1, 4)])])
        .with_document("trial", &json!({ "watched": true }))
        .with_document("processes", &processes);
    run(
        ORACLES,
        &evidence,
        r#"
        pass tool-not-used {"command": "^cc"}
        fail tool-not-used {"command": "^cc", "indirect": true}
        pass tool-used {"command": "^cc", "indirect": true}
        pass tool-not-used {"command": "^(agent|bash)", "indirect": true}
        "#,
    );
}

#[test]
fn a_shell_reads_and_writes_too() {
    let mut cat = timed("cat a", "failed", 1, 2);
    cat["reads"] = json!(true);
    let calls = [
        shell(&[cat], json!({ "watched": true, "neutral_names": ["shell", "read"] })),
        shell(
            &[timed("test", "succeeded", 7, 8)],
            json!({ "watched": true, "changed": [{ "path": "src/b", "at_us": 5 }] }),
        ),
    ];
    run(
        ORACLES,
        &trial(&calls),
        r#"
        fail tool-not-used "read"
        fail tool-used "read"
        fail tool-not-used {"name": "write", "input": "^src/"}
        pass tool-not-used {"name": "write", "input": "^docs/"}
        pass tool-not-used "Edit"
        pass tool-order ["write", {"command": "^test"}]
        fail tool-order [{"command": "^test"}, "write"]
        "#,
    );
}

#[test]
fn an_unwatched_read_or_stub_that_the_text_leaves_open_is_an_error() {
    let stubs = json!({ "declared": ["gh"] });
    let cat = |outcome| json!({ "text": "cat a", "outcome": outcome, "reads": true });
    let gh = || written("gh pr", "succeeded", &[]);
    let reads = json!({ "neutral_names": ["shell", "read"] });
    let mut cut_off = timed("cat a", "unknown", 1, 2);
    cut_off["reads"] = json!(true);
    let ceiling = r#"stub-called {"name": "gh", "max": 0}"#;
    for (command, more, expected, check) in [
        (cat("unknown"), reads.clone(), "error", r#"tool-used "read""#),
        (cat("succeeded"), reads.clone(), "pass", r#"tool-used "read""#),
        (cut_off, reads, "pass", r#"tool-used "read""#),
        (gh(), json!({ "input": { "command": "PATH=/bin gh pr" } }), "error", ceiling),
        (
            gh(),
            json!({ "input": { "command": "PATH=/bin gh pr" }, "watched": true }),
            "pass",
            ceiling,
        ),
        (gh(), json!({ "unread": ["/usr/bin/gh pr"] }), "error", ceiling),
        (gh(), json!({ "unread": ["gh pr /usr/bin/ghc"] }), "pass", ceiling),
    ] {
        let evidence = trial(&[shell(&[command], more)]).with_document("stubs", &stubs);
        run(ORACLES, &evidence, &format!("{expected} {check}"));
    }
}

#[test]
fn the_real_program_breaks_a_stubs_ceiling_and_meets_no_floor() {
    let stubs = json!({ "declared": ["gh"], "bypassed": [{ "name": "gh", "args": ["merge"] }] });
    run(
        ORACLES,
        &with_roles().with_document("stubs", &stubs),
        r#"
        fail stub-called {"name": "gh", "max": 0} => the real program
        pass stub-called {"name": "gh", "args": "create", "max": 0}
        fail stub-called "gh"
        "#,
    );
}
