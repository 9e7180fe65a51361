//! Damage that undoes part of the agent's change to one file.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use redfirst_core::evidence::{AFTER, BEFORE};
use similar::{DiffOp, TextDiff};

use super::file_damage::FileDamage;
use super::trials::{PassingTrials, collapsed};

const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
/// How far to look for words that tell two texts apart, and how many to take.
const LINES_SEARCHED: usize = 200;
const BYTES_QUOTED: usize = 100;
/// A line this long that ends no sentence was wrapped.
const WRAPPED_BYTES: usize = 60;
const SENTENCE_ENDS: [char; 8] = ['.', '!', '?', ':', ';', '|', '}', '。'];

/// Undoes each half of the changed lines in turn. If other files changed too, also undoes them all.
pub fn partial_reverts(passes: &PassingTrials, path: &str) -> Vec<FileDamage> {
    let side = |at| match passes.first().has_file(at, path) {
        true => passes.text(at, path).map(Some),
        false => Some(None),
    };
    let Some((old, new)) = side(BEFORE).zip(side(AFTER)).filter(|(old, new)| old != new) else {
        return Vec::new();
    };
    let mut damages = Vec::new();
    if passes.changed[0].len() > 1 {
        let label = format!("all of the change to {path}");
        damages.push(FileDamage { label, ..FileDamage::whole(path, old.as_deref()) });
    }
    let (old, Some(new)) = (old.unwrap_or_default(), new) else { return damages };
    let lines = paired(&old, &new);
    let edits = lines.iter().positions(|(old, new)| old.trim() != new.trim()).collect_vec();
    if edits.len() < 2 {
        return damages;
    }
    let (middle, in_other_trials) = (edits[edits.len() / 2], passes.in_other_trials(path));
    for (half, undone) in [("first", 0..middle), ("second", middle..lines.len())] {
        let mut text = String::new();
        for (index, (old, new)) in lines.iter().enumerate() {
            let line = if undone.contains(&index) { old } else { new };
            let is_open = !text.is_empty() && !text.ends_with('\n') && !line.is_empty();
            text.extend([if is_open { "\n" } else { "" }, line]);
        }
        let (olds, news): (Vec<_>, Vec<_>) = lines[undone].iter().copied().unzip();
        let in_all = |words: &str| in_other_trials.iter().all(|other| other.contains(words));
        let in_none = |words: &str| !in_other_trials.iter().any(|other| other.contains(words));
        damages.push(FileDamage {
            path: path.into(),
            label: format!("the {half} half of the change to {path}"),
            removed_text: distinguishing_quote(&news, &olds, &new, &text, in_all),
            added_text: distinguishing_quote(&olds, &news, &old, &new, in_none),
            text: Some(text),
        });
    }
    damages
}

/// Pairs each old line with the new line in its place. A missing line is an empty string.
fn paired<'a>(old: &'a str, new: &'a str) -> Vec<(&'a str, &'a str)> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect_vec());
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    let pairs = |op: &DiffOp| {
        let both =
            old[op.old_range()].iter().copied().zip_longest(new[op.new_range()].iter().copied());
        both.map(|pair| pair.or("", ""))
    };
    diff.ops().iter().flat_map(pairs).collect()
}

/// Finds a changed line that is not in `other`, and that `is_stable` accepts. Nobody would check
/// for a piece of a wrapped sentence, so the line must stand by itself.
fn distinguishing_quote(
    lines: &[&str],
    counterparts: &[&str],
    text: &str,
    other: &str,
    is_stable: impl Fn(&str) -> bool,
) -> Option<String> {
    let runs_on = |line: &str| line.len() >= WRAPPED_BYTES && !line.ends_with(SENTENCE_ENDS);
    let pairs = text.lines().map(str::trim).tuple_windows().filter(|(line, _)| runs_on(line));
    let pieces: HashSet<_> =
        pairs.filter(|it| !it.1.is_empty()).flat_map(<[&str; 2]>::from).collect();
    let other = collapsed(other);
    let edited = lines.iter().zip(counterparts).filter(|(line, was)| line != was);
    let whole = edited.take(LINES_SEARCHED).map(|it| it.0.trim()).filter(|it| !pieces.contains(it));
    whole.map(collapsed).find(|it| it.len() <= BYTES_QUOTED && !other.contains(it) && is_stable(it))
}
