//! Line differences.

use imara_diff::{Algorithm, Diff, InternedInput};

use super::wording::clip;

const SHOWN_LINES: usize = 8;
const SHOWN_CHARS: usize = 300;

pub(super) fn lines(old: &[&str], new: &[&str]) -> Diff {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    diff
}

fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// Lines added plus lines removed.
pub fn changed_lines(old: &str, new: &str) -> usize {
    let diff = lines(&split(old), &split(new));
    diff.count_additions() as usize + diff.count_removals() as usize
}

/// The first place where two texts differ, short enough to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// In the new text.
    pub offset: usize,
    pub old: String,
    pub new: String,
    /// What to add to the message when the difference cannot be seen.
    pub remark: &'static str,
}

pub fn difference(old: &str, new: &str) -> Difference {
    let (old_lines, new_lines) = (split(old), split(new));
    let hunk = lines(&old_lines, &new_lines).hunks().next().unwrap_or_default();
    let removed = &old_lines[hunk.before.start as usize..hunk.before.end as usize];
    let added = &new_lines[hunk.after.start as usize..hunk.after.end as usize];
    let offset = new_lines[..hunk.after.start as usize].iter().map(|line| line.len()).sum();

    // Two long lines may agree for longer than can be shown.
    let first = |lines: &[&str]| lines.first().copied().unwrap_or_default().chars().collect();
    let (one, other): (Vec<_>, Vec<_>) = (first(removed), first(added));
    let shared = one.iter().zip(&other).take_while(|(one, other)| one == other).count();
    let skipped = if shared > SHOWN_CHARS / 2 { shared - SHOWN_CHARS / 4 } else { 0 };

    let remark = if old.replace("\r\n", "\n") == new.replace("\r\n", "\n") {
        " (only in line endings)"
    } else if old.trim_start_matches('\u{feff}') == new.trim_start_matches('\u{feff}') {
        " (only in a byte-order mark)"
    } else if old.trim_end_matches('\n') == new.trim_end_matches('\n') {
        " (only in newlines at the end)"
    } else if old.split_whitespace().eq(new.split_whitespace()) {
        " (only in whitespace)"
    } else {
        ""
    };
    Difference { offset, old: show(removed, skipped), new: show(added, skipped), remark }
}

fn show(lines: &[&str], skipped: usize) -> String {
    let mut shown = Vec::new();
    for line in lines.iter().take(SHOWN_LINES).map(|line| line.trim_end_matches(['\n', '\r'])) {
        shown.push(if shown.is_empty() && skipped > 0 {
            format!("…{}", clip(&line.chars().skip(skipped).collect::<String>(), SHOWN_CHARS))
        } else {
            clip(line, SHOWN_CHARS)
        });
    }
    if lines.len() > SHOWN_LINES {
        shown.push(format!("… {} more", lines.len() - SHOWN_LINES));
    }
    shown.join("\n")
}
