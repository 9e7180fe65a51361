//! Splits unwrapped text into sentences.

use std::ops::Range;

use redfirst_oracle::select::markdown::{bare, line_spans, strip_markers};

/// A full stop after one of these ends nothing. Splitting there would leave half of a sentence
/// unprotected.
const ABBREVIATIONS: [&str; 14] = [
    "e.g", "i.e", "cf", "vs", "viz", "approx", "incl", "fig", "mr", "mrs", "ms", "dr", "prof", "st",
];
const CLOSERS: [char; 10] = ['"', '\'', ')', ']', '*', '_', '`', '”', '’', '»'];

/// Each line's sentences, without its indent, list marker or quote marks.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for line in line_spans(text, 0..text.len()) {
        let mut rest = strip_markers(bare(&text[line])).trim();
        while !rest.is_empty() {
            let (start, length) = (rest.as_ptr().addr() - text.as_ptr().addr(), first_length(rest));
            found.push(start..start + length);
            rest = rest[length..].trim_start();
        }
    }
    found
}

fn first_length(text: &str) -> usize {
    for (stop, mark) in text.match_indices(['.', '!', '?', '。', '！', '？']) {
        let rest = text[stop + mark.len()..].trim_start_matches(CLOSERS);
        let is_spaced = rest.starts_with(char::is_whitespace);
        if !mark.is_ascii() || is_spaced && (mark != "." || !is_abbreviated(&text[..stop], rest)) {
            return text.len() - rest.len();
        }
    }
    text.len()
}

fn is_abbreviated(before: &str, after: &str) -> bool {
    let word = before.rsplit([' ', '\t', '(']).next().unwrap_or_default();
    let might_be = word == "etc" || word.contains('.') && word.len() <= 5 || word.ends_with("..");
    ABBREVIATIONS.iter().any(|known| word.eq_ignore_ascii_case(known))
        || might_be && after.trim_start().starts_with(char::is_lowercase)
}
