//! Text selection: examples of awkward files, and properties of generated ones.
#![cfg(feature = "select")]

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use redfirst_oracle::select::{Excerpt, Glob, Reading, Selection, decode};
use redfirst_oracle::testing::Memory;
use redfirst_oracle::{Damage, Stop};
use serde_json::{Value, json};

fn read(evidence: &Memory, mut args: Value, reading: Reading) -> Result<Excerpt, String> {
    args["file"] = json!(["f"]);
    let selection: Selection = serde_json::from_value(args).unwrap();
    match selection.read(evidence, "after", reading) {
        Ok(mut excerpts) => Ok(excerpts.remove(0)),
        Err(Stop::Failed(finding)) => Err(finding.message),
        Err(Stop::Error(error)) => panic!("{error}"),
    }
}

fn select(text: &str, args: Value) -> Result<String, String> {
    Ok(read(&Memory::new().fixture("f", text), args, Reading::Clean)?.text().to_owned())
}

#[test]
fn sections() {
    for (text, expected) in [
        ("## A\nx\n### B\ny\n## C\n", "## A\nx\n### B\ny\n"),
        ("## AB\n## A: one ##\nx\n# C\n", "## A: one ##\nx\n"),
        ("\u{feff}# **A** — one\r\nx\r\n", "# **A** — one\nx\n"),
        ("A\n---\nx\n\nB\n===\n", "A\n---\nx\n\n"),
        ("## A\n- item\n---\nx\n\n---\ny\n", "## A\n- item\n---\nx\n\n---\ny\n"),
        ("---\n# A\nk: v\n---\n# A\nx\n", "# A\nx\n"),
        ("# A\n````\n```\n# A\n```\n````\n# B\n", "# A\n````\n```\n# A\n```\n````\n"),
        ("# A\n- ~~~\n  # B\n  ~~~\n# B\n", "# A\n- ~~~\n  # B\n  ~~~\n"),
        ("<!--\n# A\n-->\n<rules>\n# A\n#tag\n    # B\n", "# A\n#tag\n    # B\n"),
    ] {
        assert_eq!(select(text, json!({ "section": "A" })).as_deref(), Ok(expected));
    }
    assert!(
        select("# A\n## A b\n", json!({ "section": "A" })).unwrap_err().contains("more than one")
    );
    assert_eq!(select("# A\n## A b\n", json!({ "section": "## A" })).unwrap(), "## A b\n");
}

#[test]
fn markers() {
    let between = |text| select(text, json!({ "between": ["<a>", "<z>"] }));
    assert_eq!(between("see <a>\n<z>\n  <a> \r\nx\r\n<z>").unwrap(), "x\n");
    assert_eq!(between("<a>\n<z>\n").unwrap(), "");
    assert!(between("<z>\n<a>\n").unwrap_err().contains("after"));
    assert!(between("<a>\n<z>\n<a>\n<z>\n").unwrap_err().contains("twice"));
}

#[test]
fn prose() {
    for (text, expected) in [
        ("a\n```sh\nb\n```\nc <!-- d\ne --> f <!-- g -->\n", "a\nc  f \n"),
        ("`<!--` a `-->`\n```b``` c\nd\n", "`<!--` a `-->`\n```b``` c\nd\n"),
        ("a <!-- never closed\nb\n", "a <!-- never closed\nb\n"),
        ("> ```\n> a\nb\n", "b\n"),
    ] {
        assert_eq!(select(text, json!({ "prose": true })).unwrap(), expected);
    }
}

#[test]
fn unwrapping() {
    let text = "# A\nsince\n2025. b\n\n- c\n  d\n  1. e\n  2. f\n\n> g\n> h\n```\ni\nj\n```\n| k |\n| l |\n";
    let expected =
        "# A\nsince 2025. b\n\n- c d\n  1. e\n  2. f\n\n> g h\n```\ni\nj\n```\n| k |\n| l |\n";
    assert_eq!(select(text, json!({ "whitespace": "unwrap" })).unwrap(), expected);
}

/// Reports every row that is wrong, not only the first.
#[track_caller]
fn assert_selects(args: Value, rows: &[(&str, &str)]) {
    let found = rows.iter().map(|&(text, expected)| (text, expected, select(text, args.clone())));
    let wrong: Vec<_> = found.filter(|it| it.2.as_deref() != Ok(it.1)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_rule_under_a_paragraph_ends_no_section() {
    assert_selects(
        json!({ "section": "A" }),
        &[
            ("## A\nx\n\nlast words\n---\ny\n## B\n", "## A\nx\n\nlast words\n---\ny\n"),
            ("### A\nDone.\n-----\n### B\n", "### A\nDone.\n-----\n"),
            ("## A\nx\n\nNext part\n---------\ny\n", "## A\nx\n\n"),
            ("# T\n\nA\n---\nx\n\nB\n---\n", "A\n---\nx\n\n"),
        ],
    );
}

#[test]
fn a_heading_is_found_after_a_rule_and_by_its_words() {
    assert_selects(
        json!({ "section": "A_b" }),
        &[
            (
                "---\n# A_b\nSee this: x\nand more.\n\n---\n",
                "# A_b\nSee this: x\nand more.\n\n---\n",
            ),
            ("---\n\n# A_b\nOwner: me\n\n---\n", "# A_b\nOwner: me\n\n---\n"),
            ("---\n## A_b\nOwner: me\n---\n", "## A_b\nOwner: me\n---\n"),
            ("# [A_b](x_(y).md): z\n", "# [A_b](x_(y).md): z\n"),
            ("# [A_b][1]\n# Ab\n", "# [A_b][1]\n"),
            ("# _A\\_b_\n", "# _A\\_b_\n"),
            ("# ~~A_b~~\n", "# ~~A_b~~\n"),
        ],
    );
}

#[test]
fn only_a_real_fence_or_comment_hides_prose() {
    let kept = |text| (text, text);
    assert_selects(
        json!({ "prose": true }),
        &[
            kept("a\n\n    ```\n\nb\n"),
            ("1. a\n\n    ```\n    b\n    ```\nc\n", "1. a\n\nc\n"),
            ("- a\n  ```\n  b\n\n- c\n\nd\n", "- a\n- c\n\nd\n"),
            kept("\\<!-- a -->\n"),
            ("\\\\<!-- a -->\n", "\\\\\n"),
            kept("a <!-- b\n\nc --> d\n"),
            kept("- a <!-- b\n- c --> d\n"),
            ("<!-- b\n\nc --> d\n", " d\n"),
        ],
    );
}

#[test]
fn unwrapping_joins_only_neighbours() {
    let args = json!({ "prose": true, "whitespace": "unwrap" });
    assert_selects(args, &[("a\nb\n```\nx\n```\nc\n", "a b\nc\n")]);
    let args = json!({ "added": true, "whitespace": "unwrap" });
    let added = read(&edit("x\n", "a\nb\nx\nc\n"), args, Reading::Clean).unwrap();
    assert_eq!(added.text(), "a b\nc\n");
}

#[test]
fn globs() {
    for (glob, inside, outside) in [
        ("docs", "docs/a/b", "docs2/a"),
        ("*.md", ".hidden.md", "docs/a.md"),
        ("**/*.md", "a.md", "a.mdx"),
        ("docs/**", "docs/a/b", "a/docs/b"),
        ("skills/*", "skills/a/SKILL.md", "skills"),
        ("{a,b/{c,d}}.rs", "b/d.rs", "b/a.rs"),
        ("app/[id]/?.ts", "app/i/é.ts", "app/x/a.ts"),
    ] {
        let parsed = Glob::new("file", glob).unwrap();
        assert!(parsed.matches(inside) && !parsed.matches(outside), "{glob}");
    }
}

const LINES: [&str; 20] = [
    "",
    "",
    "# A",
    "## B",
    "B",
    "---",
    "===",
    "```",
    "~~~",
    "<!--",
    "-->",
    "x <!-- é --> y",
    "<a>",
    "<z>",
    "- one 1",
    "  two 2",
    "> é 3",
    "four. 4",
    "\t",
    "`é",
];

fn document() -> impl Strategy<Value = String> {
    let lines = prop::collection::vec(prop::sample::select(&LINES[..]), 0..14);
    (lines, any::<bool>())
        .prop_map(|(lines, ended)| lines.join("\n") + if ended { "\n" } else { "" })
}

fn arguments() -> impl Strategy<Value = Value> {
    let choices = vec![
        ("section", json!("A")),
        ("between", json!(["<a>", "<z>"])),
        ("capture", json!(r"(\S+) \d")),
        ("added", json!(true)),
        ("prose", json!(true)),
        ("whitespace", json!("unwrap")),
        ("whitespace", json!("collapse")),
    ];
    prop::sample::subsequence(choices, 0..4).prop_map(Value::from_iter)
}

fn edit(old: &str, new: &str) -> Memory {
    Memory::new().file("before", "f", old).file("after", "f", new)
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn crlf_and_a_bom_read_as_a_clean_file(text in document(), args in arguments()) {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        prop_assert_eq!(select(&saved, args.clone()), select(&text, args));
    }

    #[test]
    fn each_character_is_on_the_line_reported(old in document(), new in document(), args in arguments()) {
        if let Ok(excerpt) = read(&edit(&old, &new), args, Reading::Clean) {
            for (offset, char) in excerpt.text().char_indices().filter(|it| !it.1.is_whitespace()) {
                prop_assert!(new.lines().nth(excerpt.line(offset) - 1).unwrap().contains(char));
            }
        }
    }

    #[test]
    fn every_new_line_is_added_and_no_untouched_file_has_one(old in document(), new in document()) {
        let added = |old: &str| read(&edit(old, &new), json!({ "added": true }), Reading::Clean).unwrap();
        for line in new.lines().filter(|line| !old.lines().any(|it| it == *line)) {
            prop_assert!(added(&old).text().lines().any(|it| it == line));
        }
        prop_assert!(added(&new).text().is_empty());
    }

    #[test]
    fn unwrapping_keeps_every_word(text in document()) {
        let words = |text: &str| text.replace('>', "").split_whitespace().collect::<Vec<_>>().join(" ");
        prop_assert_eq!(words(&select(&text, json!({ "whitespace": "unwrap" })).unwrap()), words(&text));
    }

    #[test]
    fn some_insertion_lands_in_the_selection(old in document(), new in document(), args in arguments()) {
        let evidence = edit(&old, &new);
        // Markers inside a fence or comment enclose no prose to add to.
        let is_reachable = args.get("between").is_none() || args.get("prose").is_none();
        if let Ok(excerpt) = read(&evidence, args.clone(), Reading::Clean) && is_reachable {
            let mut damaged = excerpt.insertions(&evidence, "NEW").into_iter()
                .map(|edits| read(&evidence.damaged(&Damage::new("", edits)), args.clone(), Reading::Clean));
            prop_assert!(damaged.any(|it| it.is_ok_and(|it| it.text().contains("NEW"))));
        }
    }

    #[test]
    fn different_bytes_never_read_alike(one in prop::collection::vec(0xF0_u8.., 0..3), other in prop::collection::vec(0xF0_u8.., 0..3)) {
        prop_assert_eq!(one == other, decode(one, Reading::Verbatim) == decode(other, Reading::Verbatim));
    }
}
