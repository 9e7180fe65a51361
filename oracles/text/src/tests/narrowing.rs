//! Selections whose parts work against each other: lines, wraps, headings and captures.

use redfirst_oracle::testing::Memory;
use redfirst_table::run;

use crate::ORACLES;

fn file(text: &str, table: &str) {
    run(ORACLES, &Memory::new().fixture("f", text), &table.replace("{_", r#"{"file": "f""#));
}

#[test]
fn collapse_keeps_the_lines_of_a_check_on_lines() {
    let evidence = Memory::new()
        .fixture("a", "-  one\n two\n")
        .fixture("b", "two \nthree\n- one\n")
        .fixture("c", "- one two\n");
    run(
        ORACLES,
        &evidence,
        &r#"
        fail matches {"file": "a", "pattern": "^- ", "every-line": true, _} => two
        pass matches {"file": "a", "pattern": "^(- one|two)$", "every-line": true, _}
        pass identical {"of": [{"file": "a", _}, {"file": "b", _}], "subset": true}
        fail identical {"of": [{"file": "a", _}, {"file": "c", _}], "subset": true}
    "#
        .replace('_', r#""whitespace": "collapse""#),
    );
}

#[test]
fn a_collapsed_capture_finds_what_is_wrapped() {
    file(
        "Stale in 10 days.\nStale\n  in 21 days. \"a\nb\"\nStatus: open\nStatus:  late\nDone.\n",
        r#"
        fail not-contains {_, "whitespace": "collapse", "capture": "Stale in (\\d+)", "text": "21"}
        fail not-contains {_, "whitespace": "collapse", "capture": "^Stale in (.*) days", "text": "21"}
        pass not-contains {_, "whitespace": "collapse", "capture": "Stale in (\\d+)", "text": "30"}
        pass equals {_, "whitespace": "collapse", "capture": "\"(.*?)\"", "text": "a b"}
        pass equals {_, "whitespace": "collapse", "capture": "Status: (.*)", "text": "open late"}
        fail matches {_, "whitespace": "collapse", "capture": "Stale in (\\d+)", "pattern": "10", "every-line": true}
    "#,
    );
}

#[test]
fn a_sound_check_has_damage_that_turns_it_red() {
    file(
        "## A\nDue 2025-11-03.\nDue 2025-12-01.\n\n## B\n",
        r###"
        pass not-contains {_, "section": "A", "text": "## Secret"}
        pass not-matches {_, "section": "A", "pattern": "^## Secret"}
        pass not-matches {_, "section": "A", "prose": true, "pattern": "^#+ Secret"}
        pass not-matches {_, "section": "A", "pattern": "\\A.*DRAFT"}
        pass not-matches {_, "section": "A", "pattern": "\\A## A \\(draft\\)"}
        pass matches {_, "section": "A", "pattern": "^## "}
        pass not-matches {_, "section": "A", "pattern": "\\A.*\\s*\\z"}
        pass not-contains {_, "capture": "Due (\\d{4}-\\d\\d-\\d\\d)", "text": "-13-"}
        vacuous not-contains {_, "capture": "Due (\\d{4}-\\d\\d-\\d\\d)", "text": "x"}
        undamaged matches {_, "pattern": "Due", "max": 20000}
        undamaged exists {_, "max": 20000}
        undamaged only-changed {"max-lines": 2000000}
        undamaged absent {"file": "g", "except": "g"}
    "###,
    );
}

#[test]
fn a_list_of_regexes() {
    file(
        "one 1\r\ntwo\r\n",
        r#"
        pass matches {_, "pattern": ["^one", "two$"]}
        fail matches {_, "pattern": ["^one", "three"]} => three
        pass not-matches {_, "pattern": ["three", "four"]}
        fail not-matches {_, "pattern": ["x\\r", "two$"]} => two
        refused not-matches {_, "pattern": []}
        refused not-matches {_, "pattern": ["0-9"]} => '[0-9]'
    "#,
    );
}

#[test]
fn sentences_end_where_a_reader_would_end_them() {
    for (outcome, old, from, to) in [
        ("fail", "Do not run `a. b` here.", "here", "there"),
        ("fail", "Do not ask \"why?\" twice.", "twice", "once"),
        ("fail", "Do not use no. 5 today.", "5", "6"),
        ("fail", "Do not ask Ms. Lee.", "Lee", "Kim"),
        ("pass", "It took 200 ms. We did not wait.", "200", "300"),
        ("pass", "Run `a`. Do not ask \"why?\" Then `b`.", "Then", "Next"),
        ("pass", "A lone ` is fine. Do not say no. Stop.", "Stop", "Go"),
    ] {
        let evidence =
            Memory::new().file("before", "f", old).file("after", "f", old.replace(from, to));
        run(
            ORACLES,
            &evidence,
            &format!(r#"{outcome} survives {{"file": "f", "pattern": "not"}}"#),
        );
    }
}
