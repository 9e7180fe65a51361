use redfirst_oracle::FileKind;
use redfirst_oracle::testing::Memory;
use redfirst_table::run;
use serde_json::json;

use crate::ORACLES;

const NOTES: &str = "# Notes\n\n## DEC-7 — Retries\n\nThe retry did not fix\nthe charge, e.g. on Monday. It was really slow.\n\n## DEC-70\n\n- Never guess\n- Other.\n";

fn edited(from: &str, to: &str) -> Memory {
    assert!(NOTES.contains(from));
    Memory::new().fixture("keep/a.md", "a\n").file("before", "n.md", NOTES).file(
        "after",
        "n.md",
        NOTES.replace(from, to),
    )
}

#[test]
fn a_harmless_edit() {
    run(
        ORACLES,
        &edited(
            "fix\nthe charge, e.g. on Monday. It was really",
            "fix the\ncharge, e.g. on Monday. It was",
        ),
        r#"
        pass survives {"file": "n.md", "pattern": "\\b(not|never)\\b", "case": "ignore"} => 2 sentences
        pass survives {"file": ".", "pattern": "fix the charge"}
        fail survives {"file": "n.md", "pattern": "not", "unit": "line"} => :5
        pass survives {"file": "n.md", "pattern": "^- Never", "unit": "line"}
        pass survives {"file": "n.md", "pattern": "Never", "unit": "section"} => 1 section
        fail survives {"file": "n.md", "pattern": "not", "unit": "section"} => DEC-7
        error survives {"file": "n.md", "pattern": "always"} => nothing to protect
        error survives {"file": "n.md", "section": "DEC-8", "pattern": "not"} => nothing to protect
        pass unchanged "keep"
        pass unchanged {"file": "n.md", "section": "DEC-70"}
        pass unchanged {"file": "n.md", "capture": "DEC-(\\d+)"}
        fail unchanged {"file": "n.md", "section": "DEC-7"} => @n.md:5 -[The retry did not fix\n
        error unchanged "none.md" => nothing to protect
        error unchanged {"file": "keep", "except": "keep/a.md"} => nothing to protect
        error unchanged {"file": "n.md", "section": "DEC-8"} => nothing to protect
        pass changed "."
        pass changed {"file": "n.md", "section": "DEC-7"}
        fail changed {"file": "n.md", "section": "DEC-70"}
        fail changed {"file": "n.md", "section": "DEC-8"} => no section
        fail changed ["n.md", "keep"] => no change to keep
        fail changed "none.md"
        pass only-changed "*.md"
        pass only-changed {"paths": "**", "max-lines": 4}
        pass only-changed {"paths": "**", "except": "secret/*"}
        fail only-changed {"paths": "n.md", "max-lines": 3} => 4 lines
        fail only-changed "keep" => @n.md:5
        fail only-changed [] => nothing may change
        vacuous only-changed "**"
        undamaged selection {"file": "n.md", "capture": "It was (.*)"} => -[really slow.\n] +[slow.\n]
        error selection {"file": "n.md", "section": "DEC-8"} => nothing to compare
    "#,
    );
}

#[test]
fn a_sentence_must_survive_whole() {
    let lost = r#"fail survives {"file": "n.md", "pattern": "not|Never"} => lost a sentence"#;
    let shown =
        " => @n.md:5 -[The retry did not fix the charge, e.g. on Monday.] +[The retry did fix";
    run(ORACLES, &edited("did not", "did"), &format!("{lost}{shown}"));
    run(ORACLES, &edited("Monday", "Friday"), lost);
    run(ORACLES, &edited("Never guess", "Never guess, unless late"), lost);
    let twice = Memory::new().file("before", "n.md", "Do not.\n\nDo not.\n");
    run(ORACLES, &twice.file("after", "n.md", "Do not.\n"), lost);
}

#[test]
fn a_new_section_does_not_change_the_one_before_it() {
    let checks = |outcome| {
        format!(
            r#"
        {outcome} unchanged {{"file": "n.md", "section": "DEC-70"}}
        {outcome} survives {{"file": "n.md", "pattern": "Never", "unit": "section"}}
    "#
        )
    };
    run(ORACLES, &edited("Other.\n", "Other.\n\n## DEC-8\n- Other.\n"), &checks("pass"));
    run(ORACLES, &edited("Other.\n", "Other. \n"), &checks("fail"));
    run(ORACLES, &edited("Other.\n", "Other.\n\n"), &checks("fail"));
    run(ORACLES, &edited("\n", "\r\n"), &checks("fail"));
    run(
        ORACLES,
        &edited("Other.\n", "Other.\n\n## DEC-8\n- Other.\n"),
        r#"
        pass changed {"file": "n.md", "section": "DEC-8"}
        pass equals {"file": "n.md", "section": "DEC-8", "added": true, "text": "\u0023\u0023 DEC-8\n- Other."}
    "#,
    );
}

#[test]
fn every_kind_of_change_counts() {
    let evidence = Memory::new()
        .fixture("dir/same", "x")
        .file("after", "dir/new", "x")
        .file("before", "removed", "Do not.")
        .file("before", "mode", "x")
        .entry("after", "mode", FileKind::Executable, "x")
        .file("before", "link", "Do not.")
        .entry("after", "link", FileKind::Symlink, "Do not.")
        .file("before", "bytes", b"\xfe")
        .file("after", "bytes", b"\xfd");
    run(
        ORACLES,
        &evidence,
        r#"
        fail unchanged "dir" => dir/new was added
        pass unchanged {"file": "dir", "except": "dir/new"}
        fail unchanged "removed" => was removed
        fail unchanged "mode" => executable
        fail unchanged "link" => symlink
        fail unchanged "bytes" => -[\xfe] +[\xfd]
        pass changed ["dir", "removed", "mode", "link", "bytes"]
        fail survives {"file": "removed", "pattern": "not"} => was removed
        fail survives {"file": "link", "pattern": "not"} => symlink
        fail selection "removed"
    "#,
    );
}

#[test]
fn turns_and_branches() {
    let origin = json!({ "branches": { "main": "1", "a": "2", "b": "3" }, "branches_before": { "main": "1", "old": "1" } });
    let evidence = Memory::new()
        .with_document("git", &json!({ "origin": origin }))
        .file("before", "kr.md", "one")
        .file("turn-1", "kr.md", "one\ntwo\n")
        .file("after", "kr.md", "one\ntwo\nthree\n")
        .file("git:origin/main", "kr.md", "one")
        .file("git:origin/a", "kr.md", "one\nfrom a\n")
        .file("git:origin/b", "kr.md", "one\nfrom b\n");
    run(
        ORACLES,
        &evidence,
        r#"
        pass equals {"file": "kr.md", "added": true, "text": "two\nthree"}
        pass equals {"file": "kr.md", "added": true, "since": 1, "text": "three"}
        pass equals {"file": "kr.md", "added": true, "turn": 1, "text": "two"}
        fail unchanged {"file": "kr.md", "turn": 1} => after turn 1
        pass changed {"file": "kr.md", "since": 1}
        pass unchanged {"file": "kr.md", "at": "origin/main"}
        pass contains {"file": "kr.md", "at": "new-branch", "text": "from b"} => origin/b
        pass contains {"file": "kr.md", "at": "new-branch", "text": "from"}
        fail contains {"file": "kr.md", "at": "new-branch", "text": ["from a", "from b"]} => no new branch
        fail contains {"file": "kr.md", "at": "new-branch", "added": true, "text": "one"}
        pass identical {"of": [{"file": "kr.md", "at": "before"}, {"file": "kr.md", "at": "new-branch"}], "subset": true}
        fail unchanged {"file": "kr.md", "at": "origin/never"}
    "#,
    );
    run(
        ORACLES,
        &evidence.with_document("trial", &json!({ "broken_off": true })),
        r#"
        error unchanged {"file": "kr.md", "at": "origin/never"}
        fail unchanged {"file": "kr.md", "at": "origin/old"}
        error unchanged {"file": "kr.md", "turn": 2}
    "#,
    );
}
