//! The label that turns a criterion into something that must not happen.

use super::item::{unquote, without_checkbox};

const EMPHASIS: [char; 4] = ['*', '_', '`', ' '];

/// The text after `Trap:`, in any case and emphasis. A remark on the label moves to its end.
pub fn trap(text: &str) -> Option<String> {
    let text = without_checkbox(text);
    labelled(text).or_else(|| {
        let end = text.trim_end_matches(['*', '_', '.']);
        let (rest, label) = end.split_at_checked(end.len().checked_sub("(trap)".len())?)?;
        let is_label = ["(trap)", "[trap]"].iter().any(|one| label.eq_ignore_ascii_case(one));
        is_label.then(|| unquote(rest.trim_end_matches(EMPHASIS)).into())
    })
}

fn labelled(text: &str) -> Option<String> {
    let (before, from_word) = text.split_at(text.find(char::is_alphanumeric)?);
    let (word, rest) = from_word.split_at_checked(4)?;
    if !word.eq_ignore_ascii_case("trap") {
        return None;
    }
    let rest = rest.strip_prefix(['s', 'S']).unwrap_or(rest);
    let rest =
        rest.trim_start_matches(|c: char| EMPHASIS.contains(&c) || c == '#' || c.is_ascii_digit());
    let (remark, rest) = match rest.find([')', ']']) {
        Some(end) if rest.starts_with(['(', '[']) => rest.split_at(end + 1),
        _ => ("", rest),
    };
    let rest = rest.trim_start_matches(EMPHASIS);
    let is_bracketed = before.contains(['(', '[']) && rest.starts_with([')', ']']);
    let rest = if is_bracketed { rest[1..].trim_start_matches(EMPHASIS) } else { rest };
    let separated = rest
        .strip_prefix([':', '—', '–', '\n'])
        .or_else(|| ["- ", "-- ", ". "].iter().find_map(|mark| rest.strip_prefix(mark)));
    let rest = separated.or((is_bracketed || rest.is_empty()).then_some(rest))?;
    let rest = unquote(rest.trim_start_matches(['*', '_']).trim());
    Some(if rest.is_empty() || remark.is_empty() {
        rest.into()
    } else {
        format!("{rest} {remark}")
    })
}
