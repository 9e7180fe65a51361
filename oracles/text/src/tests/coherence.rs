use redfirst_oracle::testing::Memory;
use redfirst_table::run;

use crate::ORACLES;

#[test]
fn identical() {
    let block = |line| format!("Prose on `<!-- a -->`.\n<!-- a -->\n{line}\n<!-- z -->\n");
    let evidence = Memory::new()
        .fixture("copy/one.md", block("y"))
        .fixture("copy/three.md", block("x") + "more")
        .fixture("copy/two.md", block("x"))
        .fixture("last.md", "# A\ntext\n")
        .fixture("first.md", "# A\ntext\n\n# B\n")
        .fixture("list", "b\r\n\r\na\r\n")
        .fixture("manifest", "a\nb\nc\n")
        .fixture("void", "")
        .fixture("empty", "");
    run(
        ORACLES,
        &evidence,
        r#"
        fail identical {"of": {"file": "copy", "between": ["<!-- a -->", "<!-- z -->"]}} => 2 copies => @copy/one.md:3 -[x] +[y]
        pass identical {"of": {"file": "copy/t*", "between": ["<!-- a -->", "<!-- z -->"]}}
        fail identical ["copy/two.md", "copy/three.md"] => copy/three.md differs from copy/two.md
        pass identical {"of": {"file": "*.md", "section": "A"}}
        fail identical ["list"] => no other copy
        fail identical ["empty", "void"] => and so is each copy
        fail identical ["list", "./list"] => no other copy
        pass identical {"of": ["list", "manifest"], "subset": true} => 2 lines
        fail identical {"of": ["manifest", "list"], "subset": true} => lacks: c @manifest:3
        fail identical {"of": ["list", "manifest", "last.md"], "subset": true}
        fail identical {"of": ["empty", "manifest"], "subset": true}
    "#,
    );
}

#[test]
fn census() {
    let evidence = Memory::new()
        .fixture("docs/a.md", "At most 5% of\r\n  PRs. Stale in 10 days.")
        .fixture("docs/b.md", "> At most (5%\n> of PRs)")
        .fixture("docs/c.md", "15% of PRs, 2.5% of PRs, 5% of PRsX, 110 days, 10.5")
        .fixture("old/d.md", "\n5% of PRs");
    run(
        ORACLES,
        &evidence,
        r#"
        pass census {"text": "5% of PRs", "files": ["docs/a.md", "docs/b.md"], "within": "docs"}
        pass census {"text": "5% of PRs", "files": "docs/[ab].md", "except": "old"}
        fail census {"text": "5% of PRs", "files": "docs/[ab].md"} => @old/d.md:2
        fail census {"text": "5% of PRs", "files": "docs", "within": "docs"} => docs/c.md does not state
        pass census {"text": "10", "files": "docs/a.md"}
        pass census {"text": "STALE IN", "files": "docs/a.md", "case": "ignore"}
        pass census {"text": "9 days", "files": []}
        fail census {"text": "10 days", "files": "docs/a.md", "within": "dosc"} => dosc
    "#,
    );
}

#[test]
fn references() {
    let evidence = Memory::new()
        .fixture("a.md", "Use /coach:plan.\nLater, /coach:undo.\n")
        .fixture("b.md", "Use /coach:plan.\n")
        .fixture("skills/plan/SKILL.md", "");
    let common =
        r#""pattern": "/coach:(?<name>\\w+)", "to": ["commands/${name}.md", "skills/$1/SKILL.md"]"#;
    run(
        ORACLES,
        &evidence,
        &r#"
        pass references {_, "file": "b.md"} => 1 mention
        fail references {_, "file": "*.md"} => skills/undo/SKILL.md @a.md:2
        pass references {_, "file": "*.md", "exempt": {"undo": "planned"}}
        pass references {_, "file": "*.md", "exempt": {"/coach:undo": "planned"}}
        fail references {_, "file": "b.md", "exempt": {"undo": "planned"}} => nothing mentions it
        fail references {_, "file": "b.md", "exempt": {"plan": "planned"}} => it resolves
        fail references {_, "file": "skills"} => no mention
    "#
        .replace('_', common),
    );
}

#[test]
fn diverges() {
    let evidence = Memory::new()
        .fixture("a.md", "two per\ncycle")
        .fixture("b.md", "2/cycle")
        .fixture("c.md", "at most two per cycle")
        .fixture("d.md", "at most two per cycle");
    let case = |outcome, first, second, text, words| {
        let of = format!(
            r#"[{{"file": "{first}", "text": "two per cycle"}}, {{"file": "{second}", "text": "{text}"}}]"#
        );
        run(
            ORACLES,
            &evidence,
            &format!(r#"{outcome} diverges {{"what": "ceiling", "of": {of}}} => {words}"#),
        );
    };
    case("pass", "a.md", "b.md", "2/cycle", "ceiling");
    case("pass", "a.md", "c.md", "at most two per cycle", "still differs");
    case("fail", "a.md", "c.md", "2/cycle", "graduate or delete");
    case("fail", "a.md", "gone.md", "2/cycle", "graduate or delete");
    case("fail", "d.md", "c.md", "at most two per cycle", "every file now says");
}

#[test]
fn identical_with_shared_arguments() {
    let evidence = Memory::new()
        .fixture("a.md", "# A\ntext\n\n# B\none\n")
        .fixture("b.md", "# B\ntwo\n# A\ntext");
    run(
        ORACLES,
        &evidence,
        r#"
        pass identical {"of": {"file": "*.md", "section": "A"}}
        pass identical {"of": ["a.md", "b.md"], "section": "A"}
        fail identical {"of": ["a.md", "b.md"], "section": "B"}
        fail identical {"of": ["a.md", {"file": "b.md", "section": "B"}], "section": "A"}
        fail identical {"of": [{"file": "a.md", "section": "A"}, {"file": "a.md", "section": "B"}]} => from a.md, section A
    "#,
    );
}

#[test]
fn a_token_is_not_stated_by_a_longer_one() {
    for (token, longer, stated) in [
        ("MAX_RETRIES", "MAX_RETRIES_HARD or OLD_MAX_RETRIES", "_MAX_RETRIES_"),
        ("5%", "by .5%", "so...5%"),
        ("--force", "--force-with-lease", "--force--or not"),
        ("-f", "--f", "(-f)"),
        ("10 days", "110 days", "_10 days_"),
        ("10", "10_000", "a 10-day wait"),
    ] {
        for (outcome, text) in [("fail", longer), ("pass", stated)] {
            let check = format!(r#"{outcome} census {{"text": "{token}", "files": "f"}}"#);
            run(ORACLES, &Memory::new().fixture("f", text), &check);
        }
    }
}

#[test]
fn a_file_that_a_census_names_is_checked_in_spite_of_except() {
    let evidence = Memory::new().fixture("a", "5%").fixture("old/b", "6%").fixture("old/c", "5%");
    run(
        ORACLES,
        &evidence,
        r#"
        fail census {"text": "5%", "files": ["a", "old/b"], "except": "old"} => old/b does not state
        pass census {"text": "5%", "files": ["a", "old/c"], "except": "old"} => in 2 files
    "#,
    );
}

#[test]
fn files_that_agree_do_not_diverge() {
    let evidence = Memory::new().fixture("a", "x y").fixture("b", "x y").fixture("c", "y");
    run(
        ORACLES,
        &evidence,
        r#"
        fail diverges {"what": "w", "of": [{"file": "a", "text": "x"}, {"file": "b", "text": "y"}]}
        pass diverges {"what": "w", "of": [{"file": "a", "text": "x"}, {"file": "c", "text": "y"}]}
        refused diverges {"what": "w", "of": [{"file": "a", "text": "y"}, {"file": "c", "text": "y"}]}
    "#,
    );
}

#[test]
fn a_reference_is_followed_through_symlinks_and_out_of_the_fixture() {
    let evidence = Memory::new()
        .fixture("real/a", "")
        .entry("after", "alias", redfirst_oracle::FileKind::Symlink, "real")
        .entry("after", "dangling", redfirst_oracle::FileKind::Symlink, "gone")
        .file("left-out", "scenarios/s.yaml", "");
    for (outcome, path) in [
        ("pass", "alias/a"),
        ("fail", "alias/b"),
        ("fail", "dangling"),
        ("undamaged", "scenarios/s.yaml"),
        ("fail", "scenarios/t.yaml"),
    ] {
        let check = format!(r#"{outcome} references {{"file": "f", "pattern": ".+"}}"#);
        run(ORACLES, &evidence.clone().fixture("f", path), &check);
    }
}
