//! A comparison at a git ref starts from where that ref stood, not from the work tree.

use redfirst_oracle::testing::Memory;
use redfirst_table::run;
use serde_json::json;

use crate::ORACLES;

const OLD: &str = "Do not.\n";
const NEW: &str = "Do.\n";

/// A step has committed `NEW` without pushing it, beside a file that git ignores.
fn stepped() -> Memory {
    let origin =
        json!({ "branches": { "main": "1", "a": "2" }, "branches_before": { "main": "1" } });
    Memory::new()
        .with_document("git", &json!({ "origin": origin }))
        .fixture("n.md", NEW)
        .fixture(".env", "x")
        .file("git:HEAD@{before}", "n.md", NEW)
        .file("git:origin/main@{before}", "n.md", OLD)
        .file("git:origin/a", "n.md", NEW)
}

#[test]
fn pushing_what_a_step_committed_changes_origin() {
    run(
        ORACLES,
        &stepped().file("git:origin/main", "n.md", NEW),
        r#"
        fail unchanged {"file": "n.md", "at": "origin/main"}
        fail only-changed {"paths": ".env", "at": "origin/main"}
        fail survives {"file": "n.md", "at": "origin/main", "pattern": "Do"}
        fail not-contains {"file": "n.md", "at": "origin/main", "added": true, "text": "Do."}
        pass changed {"file": "n.md", "at": "origin/main"}
        undamaged selection {"file": "n.md", "at": "origin/main"} => -[Do not.
    "#,
    );
}

#[test]
fn what_was_never_in_the_ref_is_no_change_to_it() {
    run(
        ORACLES,
        &stepped().file("git:origin/main", "n.md", OLD),
        r#"
        pass unchanged {"file": ".", "at": "origin/main"}
        fail changed {"file": "n.md", "at": "origin/main"}
        pass only-changed {"paths": [], "at": "new-branch"}
        error unchanged {"file": ".env", "at": "new-branch"} => at HEAD before the trial
    "#,
    );
}

#[test]
fn since_means_the_ref_after_that_turn() {
    let evidence = (stepped().file("turn-1", "n.md", OLD))
        .file("git:HEAD@{turn-1}", "n.md", OLD)
        .file("git:origin/a@{turn-1}", "n.md", NEW);
    run(
        ORACLES,
        &evidence,
        r#"
        fail changed {"file": "n.md", "at": "new-branch", "since": 1}
        pass changed {"file": "n.md", "since": 1}
    "#,
    );
}

#[test]
fn the_plan_says_what_the_scenario_must_have() {
    run(
        ORACLES,
        &stepped().file("git:HEAD~1", "n.md", OLD),
        r#"
        plans exists {"file": "a", "at": "HEAD"} => needs-git
        plans exists {"file": "a", "at": "origin/main"} => needs-origin
        plans changed {"file": "a", "at": "new-branch"} => needs-origin
        plans absent ["./out.log", "*.{a,b}"] => "paths":["out.log","*.a","*.b"]
        plans unchanged "." => "paths":["**"]
        plans unchanged "build" => "paths":["build","build/**"]
        plans identical ["a.md", "b.md"] => "paths":["a.md","b.md"]
        plans census {"text": "x", "files": "a.md", "within": "*.md"} => "paths":["a.md","*.md"]
        plans only-changed {"paths": "a.md", "except": "b.md"} => "paths":["b.md"]
        pass contains {"file": "n.md", "at": "HEAD~1", "text": "not"}
        refused contains {"file": "n.md", "at": "HEAD^2", "text": "not"} => HEAD~2
        refused unchanged {"file": "n.md", "at": "HEAD~1"} => `identical`
    "#,
    );
}
