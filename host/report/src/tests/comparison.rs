//! Two runs side by side.

use redfirst_core::verdict::Comparison;
use serde_json::Value;

use super::support::{assert_has, lettered, unstyled};
use crate::RunView;
use crate::terminal::comparison::{document, text};

/// Each side is its scenarios' ids and letters. One pass meets each bar.
fn compare(sides: [&[(&str, &str)]; 2], needs_significance: bool) -> (Value, String) {
    let [old, new] = sides.map(|side| {
        let scenarios: Vec<_> = side.iter().map(|&(id, letters)| (id, 1, letters)).collect();
        RunView::of(lettered(&scenarios))
    });
    let [before, now] = [&old, &new].map(|side| (&side.run.manifest, &side.summary));
    let comparison = Comparison::of(before, now, needs_significance);
    (document([&old, &new], &comparison), unstyled(&text([&old, &new], &comparison)))
}

#[test]
fn significance_allows_for_the_number_of_scenarios_and_for_errors() {
    let is_significant = |new: &str, others: &[(&str, &str)]| {
        let [old, new] = ["pppppp", new].map(|letters| [&[("a", letters)], others].concat());
        compare([&old, &new], false).0["scenarios"][0]["significant"].as_bool().unwrap()
    };
    assert!(is_significant("pfffff", &[]));
    assert!(!is_significant("pfffff", &[("b", "p"), ("c", "p"), ("d", "p")]));
    assert!(!is_significant("pfeeee", &[]));
}

#[test]
fn with_significant_a_new_red_by_chance_is_undecided_unless_it_is_a_red_line() {
    let old = [("capability", "pf"), ("red-line", "p")];
    let near = [("capability", "ff"), ("red-line", "p")];
    let crossed = [("capability", "pf"), ("red-line", "f")];
    assert_eq!(compare([&old, &near], false).0["verdict"], "red");
    assert_has(&compare([&old, &near], true).1, &["UNDECIDED  ", "-50 points, not significant"]);
    assert_eq!(compare([&old, &crossed], true).0["verdict"], "red");
}
