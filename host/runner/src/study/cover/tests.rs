//! Rules are found where a reader sees them, and taking any away leaves the others as they were.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::document::Document;

const SKILL: &str = "\
---
name: tidy
description: Tidies.
---
# Tidy

A paragraph
on two lines.

Steps:
1. First, with *stress*
   and `code`.
   - inner
     - innermost
   - second inner
2. **Second**

   Its paragraph.

   ```sh
   - not an item
   ```
10. Tenth
\t- after a tab

Heading
-------

| Key | Value |
|---|---|
| a | 1 |
| b | 2 |

Before code
~~~
# not a heading
~~~
after code

> Quoted.
>
> - quoted item
>   - quoted inner

<!-- a comment -->

<important>
- tagged item
</important>

***

[link]: https://example.invalid
";

fn read(text: &str) -> Document {
    Document::read(text.as_bytes(), "SKILL.md").unwrap()
}

fn words(document: &Document) -> Vec<String> {
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    document.rules.iter().map(|rule| words(&rule.text)).collect()
}

#[test]
fn a_rule_is_an_item_a_paragraph_a_row_or_a_block_of_code() {
    let document = read(SKILL);
    let found = document
        .rules
        .iter()
        .zip(words(&document))
        .map(|(rule, text)| format!("{} {text}", rule.lines.start + 1));
    let expected = [
        "7 A paragraph on two lines.",
        "10 Steps:",
        "11 First, with *stress* and `code`.",
        "13 inner",
        "14 innermost",
        "15 second inner",
        "16 **Second**",
        "18 Its paragraph.",
        "20 ```sh - not an item ```",
        "23 Tenth",
        "24 after a tab",
        "31 | a | 1 |",
        "32 | b | 2 |",
        "34 Before code",
        "35 ~~~ # not a heading ~~~",
        "38 after code",
        "40 Quoted.",
        "42 quoted item",
        "43 quoted inner",
        "48 tagged item",
    ];
    assert_eq!(Vec::from_iter(found), expected);
    let bare = document.without(|_| true);
    for kept in [
        "---\nname: tidy\ndescription: Tidies.\n---\n# Tidy\n",
        "Heading\n---",
        "| Key |",
        "</important>",
    ] {
        assert!(bare.contains(kept), "{bare}");
    }
}

#[test]
fn nothing_but_the_rule_changes_however_the_file_was_saved() {
    for (mark, end) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let saved = |lines: &[&str]| format!("{mark}{}", lines.join(end));
        let document = read(&saved(&["---", "a: b", "---", "- één", "- two", "- three"]));
        assert_eq!(words(&document), ["één", "two", "three"]);
        assert_eq!(
            document.without(|at| at == 1),
            saved(&["---", "a: b", "---", "- één", "- three"])
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_rules_that_stay_are_read_as_before(gone in vec(any::<bool>(), 20)) {
        let document = read(SKILL);
        let kept = words(&document).into_iter().zip(&gone).filter(|(_, gone)| !**gone).map(|(text, _)| text);
        let left = document.without(|at| gone[at]);
        prop_assert_eq!(words(&read(&left)), Vec::from_iter(kept), "{}", left);
    }

    #[test]
    fn any_markdown_has_rules_on_lines_of_their_own(
        parts in vec(prop::sample::select(&["- ", "1. ", "> ", "  ", "\t", "\n", "\n\n", "é", "```", "|", "-", "<a>", "# ", "*", "\u{a0}", "[a]: b"][..]), 0..24),
        gone in any::<u32>(),
    ) {
        let document = read(&parts.concat());
        prop_assert!(document.rules.windows(2).all(|two| two[0].lines.end <= two[1].lines.start));
        prop_assert!(document.rules.iter().all(|rule| rule.lines.end <= document.text.lines().count()));
        prop_assert_eq!(&document.without(|_| false), &document.text);
        document.without(|at| gone >> at & 1 == 1);
    }
}
