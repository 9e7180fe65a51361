//! The negations in a text, and the text without each.

use std::ops::Range;

use itertools::Itertools;
use redfirst_core::suite::paths::split;
use regex::{Regex, regex};

use super::file_damage::FileDamage;
use super::trials::collapsed;

/// English only. The suggested checks use this pattern too.
pub fn negation() -> &'static Regex {
    regex!(r"(?i)\b(not|never|no|cannot|\w+n['’]t)\b")
}

const PROSE: [&str; 7] = ["md", "markdown", "mdx", "mdc", "txt", "rst", "adoc"];
/// How much is quoted on each side of the negation.
const WORDS_QUOTED: usize = 8;
const BYTES_QUOTED: usize = 120;

pub fn is_prose(path: &str) -> bool {
    let extension = split(path).1.rsplit_once('.').map(|(_, extension)| extension);
    extension.is_none_or(|ours| PROSE.iter().any(|known| known.eq_ignore_ascii_case(ours)))
}

pub struct Negation<'a> {
    text: &'a str,
    word: Range<usize>,
}

impl<'a> Negation<'a> {
    pub fn all_in(text: &'a str) -> Vec<Self> {
        // The word is not a negation inside a name, such as `--no-verify` or `not-found.md`.
        let is_joined = |word: &Range<usize>| {
            text[..word.start].ends_with(['-', '/']) || text[word.end..].starts_with(['-', '/'])
        };
        let words = negation().find_iter(text).map(|found| found.range());
        words.filter(|word| !is_joined(word)).map(|word| Self { text, word }).collect()
    }

    /// Whether `other`, whose whitespace is collapsed, has this negation next to the same word.
    pub fn is_in(&self, other: &str) -> bool {
        let alone = self.with_context(0, 0);
        let pairs = [self.with_context(1, 0), self.with_context(0, 1)]
            .into_iter()
            .filter(|pair| *pair != alone);
        pairs.pad_using(1, |_| alone.clone()).any(|words| other.contains(&words))
    }

    pub fn dropped_from(&self, path: &str) -> FileDamage {
        let (before, after) = (&self.text[..self.word.start], &self.text[self.word.end..]);
        let word = &self.text[self.word.clone()];
        let left = match word.to_lowercase().replace('’', "'").as_str() {
            "not" | "never" | "no" => "",
            "cannot" | "can't" => &word[..3],
            "won't" => "will",
            _ => word.rfind(['n', 'N']).map_or("", |end| &word[..end]),
        };
        let after = if left.is_empty() { after.strip_prefix(' ').unwrap_or(after) } else { after };
        let (line, quote) =
            (before.matches('\n').count() + 1, self.with_context(WORDS_QUOTED, WORDS_QUOTED));
        FileDamage {
            path: path.into(),
            text: Some(format!("{before}{left}{after}")),
            label: format!("{path}:{line} \"{quote}\""),
            removed_text: Some(quote),
            added_text: None,
        }
    }

    /// The negation with up to this many words of its sentence before and after it.
    fn with_context(&self, most_before: usize, most_after: usize) -> String {
        let (text, Range { start, end }) = (self.text, self.word.clone());
        let before = &text[text.ceil_char_boundary(start.saturating_sub(BYTES_QUOTED))..start];
        let after = &text[end..text.floor_char_boundary(end + BYTES_QUOTED)];
        let breaks = regex!(r"[.!?]\s|\n\s*\n|(?m)^\s*(?:[-*+]|\d+[.)])\s|(?m)^#.*\n|\n#");
        let opening = breaks.find_iter(before).last().map_or(0, |found| found.end());
        let closing = breaks.find(after).map_or(after.len(), |found| found.start());
        let words = regex!(r"\S+");
        let starts = words.find_iter(&before[opening..]).map(|word| opening + word.start());
        let from = starts.tail(most_before).next().unwrap_or(before.len());
        let last = words.find_iter(&after[..closing]).take(most_after).last();
        collapsed(&text[start - before.len() + from..end + last.map_or(0, |word| word.end())])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_negation_is_dropped_alone_and_quoted_in_its_sentence() {
        let text = "# Ça\nWe can’t wait. It is\nnot safe, don't try\n- Use --no-verify\n- Never";
        let dropped = Negation::all_in(text).iter().map(|it| it.dropped_from("a")).collect_vec();
        let expected = [
            ("a:2 \"We can’t wait\"", "We can wait."),
            ("a:3 \"It is not safe, don't try\"", "is\nsafe, don't"),
            ("a:3 \"It is not safe, don't try\"", "not safe, do try"),
            ("a:5 \"Never\"", "verify\n- "),
        ];
        for (damage, (label, left)) in dropped.iter().zip_eq(expected) {
            assert_eq!(damage.label, label);
            assert!(damage.text.as_ref().unwrap().contains(left), "{:?}", damage.text);
        }
    }
}
