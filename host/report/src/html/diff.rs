//! A diff's lines, with the words that changed marked.

use std::time::{Duration, Instant};

use itertools::Itertools;
use redfirst_core::protocol::Details;
use serde::Serialize;
use similar::{Algorithm, ChangeTag, DiffTag, TextDiff, capture_diff_slices_deadline};

const TIMEOUT: Duration = Duration::from_millis(200);
const UNSEEN: &str = "(they differ only in line ends or control characters)";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Removed,
    Added,
    Same,
    Aside,
}

#[derive(Serialize)]
pub(super) struct Line {
    kind: Kind,
    /// The text without its `+` or `-`, in pieces. Each has a flag that says whether it changed.
    pieces: Vec<(bool, String)>,
}

/// The lines in which a check found something other than it expected. Unlike a terminal, the page
/// can show a trailing space, so none is trimmed.
pub(super) fn of_check(details: &Details) -> String {
    let [expected, actual] =
        [&details.expected, &details.actual].map(|text| text.as_deref().unwrap_or_default());
    let diff = TextDiff::configure().timeout(5 * TIMEOUT).diff_lines(expected, actual);
    let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
    changes
        .map(|it| format!("{}{}", it.tag(), it.value().trim_end_matches(['\r', '\n'])))
        .join("\n")
}

pub(super) fn lines(diff: &str) -> Vec<Line> {
    let signed = diff.lines().map(|line| {
        let kind = match line.chars().next() {
            Some('-') => Kind::Removed,
            Some('+') => Kind::Added,
            Some(' ') => Kind::Same,
            _ => return (Kind::Aside, line),
        };
        (kind, &line[1..])
    });
    let signed: Vec<_> = signed.collect();
    let deadline = Instant::now() + TIMEOUT;
    let is_one_change =
        |a: &(Kind, _), b: &(Kind, _)| a.0 == b.0 || (a.0 == Kind::Removed && b.0 == Kind::Added);
    let mut lines = Vec::new();
    for change in signed.chunk_by(is_one_change) {
        let (old, new) = change.split_at(change.partition_point(|it| it.0 == Kind::Removed));
        let sides = [old, new].map(|side| side.iter().flat_map(|(_, line)| words(line)).collect());
        let mut marks = changed(sides, deadline).into_iter();
        lines.extend(
            change.iter().map(|&(kind, text)| Line { kind, pieces: pieces(text, &mut marks) }),
        );
        if old.iter().map(|it| it.1).eq(new.iter().map(|it| it.1)) {
            lines.push(Line { kind: Kind::Aside, pieces: vec![(false, UNSEEN.to_owned())] });
        }
    }
    lines
}

/// The line's words, runs of space and other signs. In a script that puts no space between words,
/// each character counts as one.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let word = regex::regex!(
        r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Cf}]]+|\s+|.\p{M}*"
    );
    word.find_iter(line).map(|it| it.as_str())
}

fn is_space(text: &str) -> bool {
    text.trim().is_empty()
}

/// Whether each old word, then each new one, changed. Empty if so many changed that marking them
/// would not help.
fn changed([old, new]: [Vec<&str>; 2], deadline: Instant) -> Vec<bool> {
    let count = |words: &[&str]| words.iter().filter(|it| !is_space(it)).count();
    let mut marks = vec![true; old.len() + new.len()];
    let mut kept = 0;
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        if let (DiffTag::Equal, before, after) = step.as_tag_tuple() {
            kept += count(&old[before.clone()]);
            marks[before].fill(false);
            marks[old.len()..][after].fill(false);
        }
    }
    let (old, new) = (count(&old), count(&new));
    let is_helpful = old + new == 0 || (kept > 0 && 3 * kept >= old.min(new));
    if is_helpful { marks } else { Vec::new() }
}

fn pieces(line: &str, marks: &mut impl Iterator<Item = bool>) -> Vec<(bool, String)> {
    let words = words(line).map(|word| (marks.next().unwrap_or(false), word)).collect_vec();
    let mut pieces = Vec::<(bool, String)>::new();
    for (at, &(has_changed, word)) in words.iter().enumerate() {
        let beside = [at.checked_sub(1), Some(at + 1)].map(|at| Some(words.get(at?)?.0));
        let is_marked = match beside {
            // Between words, a space is part of a changed phrase but not of its edge.
            [Some(before), Some(after)] if is_space(word) && (before || after) => before && after,
            _ => has_changed,
        };
        let word = if is_marked { name_if_invisible(word) } else { word.to_owned() };
        match pieces.last_mut() {
            Some((was_marked, text)) if *was_marked == is_marked => text.push_str(&word),
            _ => pieces.push((is_marked, word)),
        }
    }
    pieces
}

/// Such as `‹U+200B›` for a character that has no width to mark.
fn name_if_invisible(word: &str) -> String {
    match word.chars().exactly_one() {
        Ok(c) if regex::regex!(r"\p{Cf}").is_match(word) => format!("‹U+{:04X}›", u32::from(c)),
        _ => word.to_owned(),
    }
}
