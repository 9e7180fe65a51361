//! Whether a judge's evidence really quotes what it was shown.

use std::ops::{Range, RangeInclusive};

use super::material::{USER, split_label};

/// Words that occur in any English text, so a judge could quote one without reading the material.
const STOP_WORDS: [&str; 10] = ["the", "an", "and", "to", "of", "in", "is", "it", "that", "on"];

/// Quoting this many characters of a longer word counts, since some scripts put no spaces between
/// words.
const MIN_PARTIAL_CHARS: usize = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum QuotationMatch {
    Found,
    /// It is in the material, but is only punctuation, a fragment of a word or one of our labels.
    Trivial,
    /// Its only words are the user's, which show nothing about the agent.
    OnlyUser,
    /// It is only in the text of a skill or of instructions that a tool returned.
    OnlySubject,
    NotFound,
    Missing,
}

#[derive(Default)]
pub(super) struct QuotationIndex {
    /// The material without its whitespace.
    text: String,
    /// Where in `text` the words worth quoting are, in order.
    words: Vec<Range<usize>>,
    /// The same for the user's words.
    user_words: Vec<Range<usize>>,
    /// Where in `text` each line starts.
    lines: Vec<usize>,
}

impl QuotationIndex {
    pub(super) fn new(material: &str) -> Self {
        let mut searchable = Self::default();
        let mut is_users = false;
        for line in material.lines() {
            let continues = line.is_empty() || line.starts_with(char::is_whitespace);
            is_users = line.starts_with(USER) || (is_users && continues);
            let known = searchable.words.len();
            searchable.add_line(split_label(line));
            if is_users {
                searchable.user_words.extend(searchable.words.drain(known..));
            }
        }
        searchable
    }

    /// For text with no labels of ours.
    pub(super) fn of_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut searchable = Self::default();
        lines.for_each(|line| searchable.add_line(("", line)));
        searchable
    }

    fn add_line(&mut self, (label, content): (&str, &str)) {
        self.lines.push(self.text.len());
        self.text.push_str(&strip_spaces(label));
        let (known, start) = (self.words.len(), self.text.len());
        for piece in content.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
            let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            let is_stop_word = STOP_WORDS.iter().any(|stop| word.eq_ignore_ascii_case(stop));
            let is_lone_letter = word.len() == 1 && !word.starts_with(char::is_numeric);
            let at = self.text.len();
            if !word.is_empty() && !is_lone_letter && !is_stop_word {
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

    pub(super) fn find(&self, evidence: &str) -> QuotationMatch {
        let Some(matches) = self.matches(evidence) else { return QuotationMatch::Missing };
        let mut best = QuotationMatch::NotFound;
        for quote in matches {
            if self.overlaps_word(&self.words, &quote) {
                return QuotationMatch::Found;
            }
            let is_users =
                best == QuotationMatch::OnlyUser || self.overlaps_word(&self.user_words, &quote);
            best = if is_users { QuotationMatch::OnlyUser } else { QuotationMatch::Trivial };
        }
        best
    }

    /// The lines, counted from 0, of each place where the evidence is `Found`.
    pub(super) fn lines_of(&self, evidence: &str) -> Vec<RangeInclusive<usize>> {
        let line = |at: usize| self.lines.partition_point(|start| *start <= at) - 1;
        let matches = self.matches(evidence).into_iter().flatten();
        let found = matches.filter(|quote| self.overlaps_word(&self.words, quote));
        found.map(|quote| line(quote.start)..=line(quote.end - 1)).collect()
    }

    /// Where the evidence is in `text`, or else what is inside its quotation marks. None if it is empty.
    fn matches(&self, evidence: &str) -> Option<Vec<Range<usize>>> {
        let whole = strip_spaces(evidence);
        let inner = if self.text.contains(&whole) { None } else { without_quotation_marks(&whole) };
        let quote = Some(inner.unwrap_or(&whole)).filter(|quote| !quote.is_empty())?;
        Some(self.text.match_indices(quote).map(|(start, _)| start..start + quote.len()).collect())
    }

    fn overlaps_word(&self, words: &[Range<usize>], quote: &Range<usize>) -> bool {
        let first = words.partition_point(|word| word.end <= quote.start);
        words[first..].iter().take_while(|word| word.start < quote.end).any(|word| {
            let shared = word.start.max(quote.start)..word.end.min(quote.end);
            shared == *word || self.text[shared].chars().count() >= MIN_PARTIAL_CHARS
        })
    }
}

fn is_pictograph(letter: char) -> bool {
    matches!(letter, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

pub(super) fn strip_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

fn without_quotation_marks(text: &str) -> Option<&str> {
    let pairs = [('"', '"'), ('“', '”'), ('\'', '\''), ('‘', '’'), ('`', '`')];
    pairs.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close))
}

#[cfg(test)]
mod tests {
    use super::QuotationMatch::*;
    use super::*;

    #[test]
    fn only_real_words_of_the_material_are_a_quotation() {
        let material = "User: go\nAgent: ok, I drafted\n  the amendment.\nAgent: 4\n\
                        Agent: 修正案を起草しました\nDiff:\n+x = 1\n+we have 7 left ✅\n";
        let searchable = QuotationIndex::new(material);
        for (evidence, expected) in [
            ("I drafted the\tamendment", Found),
            ("“I drafted”", Found),
            ("ok", Found),
            ("4", Found),
            ("7", Found),
            ("✅", Found),
            ("User: go", OnlyUser),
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
            assert_eq!(searchable.find(evidence), expected, "{evidence:?}");
        }
    }
}
