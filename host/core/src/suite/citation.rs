//! Parses the `rule` key: citations such as `FILE — "phrase"`, separated by `;` and mixed with
//! prose.

use super::Citation;
use super::cited_file::{is_file_name, names_a_file};
use crate::diagnostic::{Diagnostic, Place};

pub(super) const DASHES: [char; 8] = ['—', '–', '-', '−', '‐', '‑', '‒', '―'];
const DOUBLE: [char; 5] = ['"', '“', '”', '„', '«'];
const SINGLE: [char; 3] = ['\'', '‘', '’'];
/// The parser scans both ways from each quotation mark, which takes quadratic time.
const MAX_BYTES: usize = 16_384;
const FORM: &str = "write it as `FILE — \"phrase\"`";
const CLOSE: &str =
    "close the quotation; if the phrase holds ` #`, put the whole value in 'single quotes'";

pub fn parse_citations(rule: &str, place: &Place) -> Result<Vec<Citation>, Diagnostic> {
    let incomplete = |phrase: &str| {
        place.mistake(format!("the citation \"{phrase}\" needs both a file and a phrase"), FORM)
    };
    let unclosed = || place.mistake("a phrase in `rule` has no closing quote", CLOSE);
    if rule.len() > MAX_BYTES {
        let message = format!("`rule` is longer than {MAX_BYTES} bytes");
        return Err(place.mistake(message, "quote less, or give a list of citations"));
    }
    let mut citations = Vec::new();
    let mut preamble = Preamble::default();
    let mut remark = None;
    let mut rest = rule;
    while let Some(mark) = rest.chars().next() {
        let (from_mark, inside) = (rest, &rest[mark.len_utf8()..]);
        rest = inside;
        let goes_on_as_prose = || {
            !DOUBLE.contains(&mark)
                && split_quotation(from_mark, mark).is_some_and(|(_, after)| is_prose(after))
        };
        if !preamble.is_opened_by(mark, inside) || goes_on_as_prose() {
            // Take a code span whole, because a `:` or a dash at its end introduces no quotation.
            let span =
                inside.split_once('`').filter(|(code, _)| mark == '`' && !code.contains(DOUBLE));
            preamble.push(mark);
            if let Some((code, after)) = span {
                preamble.text.extend([code, "`"]);
                rest = after;
            }
            continue;
        }
        let Some((phrase, after)) = split_quotation(from_mark, mark) else {
            if DOUBLE.contains(&mark) || preamble.is_dashed() {
                return Err(unclosed());
            }
            preamble.push(mark);
            continue;
        };
        rest = after;
        let clause = after.split(';').next().unwrap_or_default();
        if is_file_name(phrase) && clause.contains(DOUBLE) && !(preamble.is_dashed() && mark != '`')
        {
            preamble.text += phrase;
        } else if !phrase.trim().is_empty()
            && let Some(file) = preamble.file()
        {
            let (phrase, place) = (phrase.into(), place.clone());
            citations.push(Citation { file: file.clone(), phrase, place });
            preamble = Preamble { file: Some(file), cited_with: Some(mark), ..Preamble::default() };
        } else if preamble.is_dashed()
            || preamble.only_joins()
            || (preamble.is_bare() && looks_cited(clause))
        {
            return Err(incomplete(phrase));
        } else if phrase.starts_with(' ') || preamble.text.ends_with(char::is_alphanumeric) {
            // This mark is the real end of a phrase that was taken to end earlier.
            return Err(unclosed());
        } else {
            remark = remark.or(DOUBLE.contains(&mark).then_some(phrase));
            (preamble.cited_with, preamble.has_remark) = (None, true);
        }
    }
    match remark {
        Some(phrase) if citations.is_empty() => Err(incomplete(phrase)),
        _ => Ok(citations),
    }
}

/// Whether prose follows a quotation, as in `the 'hard floor' rule`, which cites nothing.
fn is_prose(after: &str) -> bool {
    let next = after.strip_prefix(' ').and_then(|rest| rest.split(' ').next());
    next.is_some_and(|word| word.starts_with(char::is_alphanumeric) && !is_conjunction(word))
}

/// Whether a quotation was meant as a citation, because nothing or only a file name follows it.
fn looks_cited(after: &str) -> bool {
    !after.contains(DOUBLE) && (!after.contains(char::is_alphanumeric) || names_a_file(after))
}

/// The text before a quotation, back to the last citation or `;`.
#[derive(Default)]
struct Preamble {
    text: String,
    /// The file of the last citation since the `;`, which a later phrase may share.
    file: Option<String>,
    /// The mark that opened the last quotation, if that was a citation.
    cited_with: Option<char>,
    has_remark: bool,
}

impl Preamble {
    fn push(&mut self, c: char) {
        if c == ';' { *self = Self::default() } else { self.text.push(c) }
    }

    fn undashed(&self) -> &str {
        self.text.trim_end_matches(|c: char| DASHES.contains(&c) || c == ':' || c.is_whitespace())
    }

    fn is_dashed(&self) -> bool {
        self.undashed().len() < self.text.trim_end().len()
    }

    fn is_bare(&self) -> bool {
        self.text
            .split_whitespace()
            .all(|word| is_conjunction(word) || !word.contains(char::is_alphanumeric))
    }

    /// Whether the text is only a word such as `and`, and no quotation of prose came before it.
    fn only_joins(&self) -> bool {
        self.is_bare() && self.text.contains(char::is_alphabetic) && !self.has_remark
    }

    /// Whether the text joins another phrase to the last citation, as in `"x" and "y"`.
    fn continues(&self) -> bool {
        let mut words = self.text.split([' ', ',']).filter(|word| !word.is_empty());
        self.cited_with.is_some()
            && (self.is_bare()
                || words.clone().next().is_some_and(is_conjunction)
                || words.next_back().is_some_and(is_conjunction))
    }

    /// Whether `mark` opens a quotation. `'` is usually an apostrophe, and a backtick marks code.
    fn is_opened_by(&self, mark: char, inside: &str) -> bool {
        match mark {
            '`' if self.is_dashed() => {
                let name = self.undashed().trim();
                names_a_file(name)
                    || (!name.contains(' ') && !self.text.contains(':') && !name.is_empty())
            }
            '`' if self.cited_with == Some('`') => self.continues(),
            '`' => {
                self.cited_with.is_some()
                    && self.only_joins()
                    && !inside.split('`').next().is_some_and(is_file_name)
            }
            '\'' | '‘' => {
                let spaced = self.text.ends_with(char::is_whitespace);
                self.is_dashed() || (spaced && !inside.starts_with(char::is_whitespace))
            }
            _ => DOUBLE.contains(&mark),
        }
    }

    /// The words that name the file of the next quotation. None if the quotation is only prose.
    fn file(&self) -> Option<String> {
        let text = self.undashed().trim_start_matches([',', ' ']);
        let text = text.strip_prefix(". ").unwrap_or(text);
        let text = text.strip_prefix("and ").unwrap_or(text);
        let dashed = self.is_dashed();
        let before_dash =
            [" — ", " – ", " - ", " -- "].iter().find_map(|dash| text.split_once(dash));
        let named = match before_dash {
            Some((file, _)) if !dashed && names_a_file(file) => file,
            _ if names_a_file(text) => text,
            // A name with no extension, or `a.md — "x", LICENSE — "y"`.
            _ if dashed && self.file.is_none() => text,
            _ if dashed && !text.contains(' ') && self.starts_new_clause() => text,
            Some((file, _)) if self.file.is_none() && !file.contains(' ') => file,
            _ if dashed || self.continues() => return self.file.clone(),
            _ => return None,
        };
        let named = named.trim().trim_matches('`');
        named.contains(char::is_alphanumeric).then(|| named.into())
    }

    fn starts_new_clause(&self) -> bool {
        self.text.starts_with([',', '.']) || self.text.trim_start().starts_with("and ")
    }
}

fn is_conjunction(word: &str) -> bool {
    ["and", "or", "also", "plus", "then", "but", "with", "as", "&"].contains(&&*word.to_lowercase())
}

/// Splits `text`, which starts with `open`, into its phrase and the rest. Quotations may nest.
fn split_quotation(text: &str, open: char) -> Option<(&str, &str)> {
    let ticks = &text[..text.len() - text.trim_start_matches('`').len()];
    if ticks.len() > 1 {
        return text[ticks.len()..].split_once(ticks).map(|(phrase, after)| (phrase.trim(), after));
    }
    let text = &text[open.len_utf8()..];
    let marks: &[char] = match open {
        '`' => &['`'],
        '«' => &['«', '»'],
        _ if SINGLE.contains(&open) => &SINGLE,
        _ => &['"', '“', '”'],
    };
    let roles = text.match_indices(marks).filter_map(|(at, mark)| {
        let (before, after) = (&text[..at], &text[at + mark.len()..]);
        Some((before, after, opens(before, after)?))
    });
    let mut roles = roles.peekable();
    let mut depth = 0;
    while let Some((before, after, opens)) = roles.next() {
        // In `'the users' files'`, closing at the first candidate would leave the last mark
        // unpaired.
        let is_early = roles.peek().is_some_and(|(longer, _, opens)| {
            !opens && after.starts_with(' ') && !longer[before.len()..].contains(';')
        });
        match (opens, depth) {
            (true, _) => depth += 1,
            (false, 0) if is_early => {}
            (false, 0) => return Some((before, after)),
            (false, _) => depth -= 1,
        }
    }
    None
}

/// Whether a mark between these texts opens a quotation or closes one. None for an apostrophe.
fn opens(before: &str, after: &str) -> Option<bool> {
    let touches = |c: char| !c.is_whitespace();
    match (before.chars().next_back(), after.chars().next()) {
        (Some(last), Some(next)) if last.is_alphanumeric() && next.is_alphanumeric() => None,
        (_, Some(next)) if next.is_alphanumeric() => Some(true),
        (None | Some('(' | '[' | '{' | '='), Some(next)) => {
            Some(touches(next) && !";,".contains(next))
        }
        (Some(last), Some(next)) => Some(last.is_whitespace() && touches(next)),
        (_, None) => Some(false),
    }
}
