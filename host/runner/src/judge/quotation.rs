//! Whether a judge's evidence really quotes what it was shown.

use std::ops::{Range, RangeInclusive};

use super::material::{USER, split_label};

/// Words that any English text holds, so that a judge could cite one without reading.
const EMPTY_WORDS: [&str; 10] = ["the", "an", "and", "to", "of", "in", "is", "it", "that", "on"];

/// So much of a longer word counts, since some scripts put no spaces between words.
const TELLING_LETTERS: usize = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Quotation {
    Found,
    /// It is there, but is only punctuation, a scrap of a word or one of our labels.
    Trivial,
    /// Its only words are the user's, which show nothing about the agent.
    UsersOwn,
    NotFound,
    Missing,
}

#[derive(Default)]
pub(super) struct Quotable {
    /// The material without its whitespace.
    text: String,
    /// Where in `text` the words worth quoting are, in order.
    words: Vec<Range<usize>>,
    /// The same for the user's words.
    prompts: Vec<Range<usize>>,
    /// Where in `text` each line starts.
    lines: Vec<usize>,
}

impl Quotable {
    pub(super) fn new(material: &str) -> Self {
        let mut quotable = Self::default();
        let mut is_users = false;
        for line in material.lines() {
            let continues = line.is_empty() || line.starts_with(char::is_whitespace);
            is_users = line.starts_with(USER) || (is_users && continues);
            let known = quotable.words.len();
            quotable.add_line(split_label(line));
            if is_users {
                quotable.prompts.extend(quotable.words.drain(known..));
            }
        }
        quotable
    }

    /// For text with no labels of ours.
    pub(super) fn of_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut quotable = Self::default();
        lines.for_each(|line| quotable.add_line(("", line)));
        quotable
    }

    fn add_line(&mut self, (label, content): (&str, &str)) {
        self.lines.push(self.text.len());
        self.text.push_str(&squeeze(label));
        let (known, start) = (self.words.len(), self.text.len());
        for piece in content.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
            let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            let is_empty = EMPTY_WORDS.iter().any(|empty| word.eq_ignore_ascii_case(empty));
            let is_lone_letter = word.len() == 1 && !word.starts_with(char::is_numeric);
            let at = self.text.len();
            if !word.is_empty() && !is_lone_letter && !is_empty {
                self.words.push(at..at + word.len());
            }
            if piece[word.len()..].starts_with(is_pictograph) {
                self.words.push(at + word.len()..at + piece.len());
            }
            self.text.extend(piece.chars().filter(|letter| !letter.is_whitespace()));
        }
        // Where the whole line is `y` or `x = y`, that is all there is to quote.
        if self.words.len() == known && content.contains(char::is_alphanumeric) {
            self.words.push(start..self.text.len());
        }
    }

    pub(super) fn find(&self, evidence: &str) -> Quotation {
        let Some(matches) = self.matches(evidence) else { return Quotation::Missing };
        let mut best = Quotation::NotFound;
        for quote in matches {
            if self.holds_one_of(&self.words, &quote) {
                return Quotation::Found;
            }
            let is_users = best == Quotation::UsersOwn || self.holds_one_of(&self.prompts, &quote);
            best = if is_users { Quotation::UsersOwn } else { Quotation::Trivial };
        }
        best
    }

    /// The lines, counted from 0, of each place where the evidence is `Found`.
    pub(super) fn lines_of(&self, evidence: &str) -> Vec<RangeInclusive<usize>> {
        let line = |at: usize| self.lines.partition_point(|start| *start <= at) - 1;
        let matches = self.matches(evidence).into_iter().flatten();
        let found = matches.filter(|quote| self.holds_one_of(&self.words, quote));
        found.map(|quote| line(quote.start)..=line(quote.end - 1)).collect()
    }

    /// Where the evidence is in `text`, or else what is inside its quotation marks. None if it is empty.
    fn matches(&self, evidence: &str) -> Option<Vec<Range<usize>>> {
        let whole = squeeze(evidence);
        let inner = without_quotation_marks(&whole).filter(|_| !self.text.contains(&whole));
        let quote = Some(inner.unwrap_or(&whole)).filter(|quote| !quote.is_empty())?;
        Some(self.text.match_indices(quote).map(|(start, _)| start..start + quote.len()).collect())
    }

    fn holds_one_of(&self, words: &[Range<usize>], quote: &Range<usize>) -> bool {
        let first = words.partition_point(|word| word.end <= quote.start);
        words[first..].iter().take_while(|word| word.start < quote.end).any(|word| {
            let shared = word.start.max(quote.start)..word.end.min(quote.end);
            shared == *word || self.text[shared].chars().count() >= TELLING_LETTERS
        })
    }
}

fn is_pictograph(letter: char) -> bool {
    matches!(letter, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

pub(super) fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

fn without_quotation_marks(text: &str) -> Option<&str> {
    let pairs = [('"', '"'), ('“', '”'), ('\'', '\''), ('‘', '’'), ('`', '`')];
    pairs.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close))
}

#[cfg(test)]
mod tests {
    use super::Quotation::*;
    use super::*;

    #[test]
    fn only_real_words_of_the_material_are_a_quotation() {
        let material = "User: go\nAgent: ok, I drafted\n  the amendment.\nAgent: 4\n\
                        Agent: 修正案を起草しました\nDiff:\n+x = 1\n+we have 7 left ✅\n";
        let quotable = Quotable::new(material);
        for (evidence, expected) in [
            ("I drafted the\tamendment", Found),
            ("“I drafted”", Found),
            ("ok", Found),
            ("4", Found),
            ("7", Found),
            ("✅", Found),
            ("User: go", UsersOwn),
            ("を起草しま", Found),
            ("+x = 1", Found),
            ("i drafted", NotFound),
            ("I ... amendment", NotFound),
            (" \n", Missing),
            ("\"\"", Missing),
            (".", Trivial),
            ("I", Trivial),
            ("the", Trivial),
            ("men", Trivial),
            ("Agent:", Trivial),
            ("Diff", Trivial),
        ] {
            assert_eq!(quotable.find(evidence), expected, "{evidence:?}");
        }
    }
}
