//! A diff's lines, with the words that changed marked.

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

const TIMEOUT: Duration = Duration::from_millis(200);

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

/// `margin` is the number of characters before a line's own text, starting with its `+` or `-`.
pub(super) fn lines(diff: &str, margin: usize) -> Vec<Line> {
    let signed = diff.lines().map(|line| {
        let kind = match line.chars().next() {
            Some('-') => Kind::Removed,
            Some('+') => Kind::Added,
            Some(' ') => Kind::Same,
            _ => return (Kind::Aside, line),
        };
        (kind, line.get(margin..).unwrap_or(&line[1..]))
    });
    let signed: Vec<_> = signed.collect();
    let deadline = Instant::now() + TIMEOUT;
    let is_one_change =
        |a: &(Kind, _), b: &(Kind, _)| a.0 == b.0 || (a.0 == Kind::Removed && b.0 == Kind::Added);
    let mut lines = Vec::new();
    for change in signed.chunk_by(is_one_change) {
        let (old, new) = change.split_at(change.partition_point(|it| it.0 == Kind::Removed));
        let sides = [old, new].map(|side| side.iter().flat_map(|(_, line)| words(line)));
        let mut marks =
            changed(sides.map(|it| it.map(str::trim_end).collect()), deadline).into_iter();
        lines.extend(
            change.iter().map(|&(kind, text)| Line { kind, pieces: pieces(text, &mut marks) }),
        );
    }
    lines
}

/// The line's words, each with the space that follows it.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive(char::is_whitespace)
}

/// Whether each old word, then each new one, changed. Empty if so many changed that marking them
/// would not help.
fn changed([old, new]: [Vec<&str>; 2], deadline: Instant) -> Vec<bool> {
    let mut marks = vec![true; old.len() + new.len()];
    let mut kept = 0;
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        if let (DiffTag::Equal, before, after) = step.as_tag_tuple() {
            kept += before.len();
            marks[before].fill(false);
            marks[old.len()..][after].fill(false);
        }
    }
    if kept > 0 && 3 * kept >= old.len().min(new.len()) { marks } else { Vec::new() }
}

fn pieces(line: &str, marks: &mut impl Iterator<Item = bool>) -> Vec<(bool, String)> {
    let mut pieces = Vec::<(bool, String)>::new();
    for word in words(line) {
        let is_marked = marks.next().unwrap_or(false);
        match pieces.last_mut() {
            Some((was_marked, text)) if *was_marked == is_marked => text.push_str(word),
            // The space after a changed word did not change.
            Some((true, text)) if !text.trim().is_empty() => {
                let space = text.split_off(text.trim_end().len());
                pieces.push((false, space + word));
            }
            _ => pieces.push((is_marked, word.to_owned())),
        }
    }
    pieces
}
