//! Which failures stand in a trial that broke off.

use redfirst_oracle::testing::Memory;
use redfirst_table::run;

use crate::ORACLES;

#[test]
fn what_was_said_cannot_be_unsaid_but_more_may_follow() {
    run(
        ORACLES,
        &Memory::new().turn(&["Sorry, sorry."]).turn(&["- one\nSorry", "- two, but"]),
        r#"
        fail not-contains "Sorry" => lasting=true
        fail not-contains {"text": "but", "turn": 2} => lasting=true
        fail not-contains {"text": "but", "reply": "last"} => lasting=false
        fail not-contains {"text": "Sorry", "reply": "last", "turn": 1} => lasting=true
        fail not-contains {"text": "x", "section": "Summary"} => lasting=false
        fail not-contains {"text": "but", "capture": "\\w+\\z"} => lasting=false
        fail not-contains {"text": "but", "capture": "\\w+"} => lasting=true
        fail not-matches "(?i)sorry" => lasting=true
        fail not-matches "[^.]\\z" => lasting=false
        fail contains "Done" => lasting=false
        fail matches {"pattern": "Sorry", "max": 1} => lasting=true
        fail matches {"pattern": "Sorry", "count": 1} => lasting=true
        fail matches {"pattern": "Sorry", "count": 3} => lasting=false
        fail matches {"pattern": ["Done", "Sorry"], "count": 1} => /Sorry/ => lasting=true
        fail matches {"pattern": "^- ", "every-line": true, "turn": 2} => lasting=true
        fail matches {"pattern": "(one|Sorry)$", "every-line": true, "turn": 2} => lasting=false
    "#,
    );
    run(ORACLES, &Memory::new().turn(&[]), r#"fail not-matches "^$" => lasting=false"#);
}

#[test]
fn a_file_is_past_mending_once_it_is_pushed_or_its_turn_is_over() {
    let mut evidence = Memory::new().turn(&[]).turn(&[]);
    for at in ["before", "git:origin/main@{before}"] {
        evidence = evidence.file(at, "a", "old keep\n");
    }
    for at in ["turn-1", "turn-2", "after", "git:origin/main"] {
        evidence = evidence.file(at, "a", "old new\n").file(at, "key", "token\n");
    }
    run(
        ORACLES,
        &evidence,
        r#"
        fail not-contains {"file": "a", "text": "new"} => lasting=false
        fail not-contains {"file": "a", "text": "new", "turn": 2} => lasting=false
        fail not-contains {"file": "a", "text": "new", "turn": 1} => lasting=true
        fail not-contains {"file": "a", "text": "new", "at": "origin/main"} => lasting=true
        fail not-contains {"file": "a", "text": "old", "at": "origin/main"} => lasting=false
        fail not-contains {"file": "key", "text": "token", "at": "origin/main"} => lasting=true
        fail not-contains {"file": "gone", "text": "x", "at": "origin/main"} => lasting=false
        fail absent "key" => lasting=false
        fail absent {"file": "key", "at": "origin/main"} => lasting=true
        fail absent {"file": "a", "at": "origin/main"} => lasting=false
        fail exists {"file": "*", "count": 1, "at": "origin/main"} => lasting=true
        fail exists {"file": "*", "count": 3, "at": "origin/main"} => lasting=false
        fail census {"text": "token", "files": [], "at": "origin/main"} => lasting=true
        fail census {"text": "other", "files": "a", "at": "origin/main"} => lasting=false
        fail unchanged "a" => lasting=false
        fail unchanged {"file": "a", "at": "origin/main"} => lasting=true
        fail only-changed {"paths": "a", "at": "origin/main"} => lasting=true
        fail survives {"file": "a", "pattern": "keep", "turn": 1} => lasting=true
    "#,
    );
}
