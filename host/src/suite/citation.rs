//! The `rule` key: `FILE — "phrase"`, split by `;`, with prose in between.

use super::Citation;
use crate::diagnostic::{Diagnostic, Place};

pub(super) const DASHES: [char; 8] = ['—', '–', '-', '−', '‐', '‑', '‒', '―'];

pub fn parse_citations(rule: &str, place: &Place) -> Result<Vec<Citation>, Diagnostic> {
    let mistake = |message: String, remedy: &str| Diagnostic::new(message).at(place).remedy(remedy);
    let mut citations = Vec::new();
    let mut file = None;
    let mut rest = rule;
    while let Some((at, open)) = opening(rest) {
        let mut lead = &rest[..at];
        if let Some((_, after)) = lead.rsplit_once(';') {
            (file, lead) = (None, after);
        }
        file = cited_file(lead, file.is_none()).or(file);
        let Some((phrase, after)) = closed(&rest[at + open.len_utf8()..], open) else {
            let remedy = "close the quotation; if the phrase holds ` #`, put the whole value in 'single quotes'";
            return Err(mistake("a phrase in `rule` has no closing quote".into(), remedy));
        };
        let (Some(file), false) = (file, phrase.trim().is_empty()) else {
            let message = format!("the citation \"{phrase}\" needs both a file and a phrase");
            return Err(mistake(message, "write it as `FILE — \"phrase\"`"));
        };
        citations.push(Citation { file: file.into(), phrase: phrase.into(), place: place.clone() });
        rest = after;
    }
    Ok(citations)
}

/// A single quote is mostly an apostrophe, so it opens a phrase only after a dash and a space.
fn opening(text: &str) -> Option<(usize, char)> {
    text.char_indices().find(|&(at, c)| match c {
        '"' | '“' | '”' | '„' | '«' => true,
        '\'' | '‘' => text[..at].strip_suffix(' ').is_some_and(|lead| lead.ends_with(DASHES)),
        _ => false,
    })
}

/// The phrase, and what follows its closing quote. It may hold quotations of its own.
fn closed(text: &str, open: char) -> Option<(&str, &str)> {
    let marks: &[char] = match open {
        '\'' | '‘' => &['\'', '‘', '’'],
        '«' => &['»'],
        _ => &['"', '“', '”'],
    };
    let mut depth = 0;
    for (at, mark) in text.match_indices(marks) {
        let after = &text[at + mark.len()..];
        if !after.starts_with(char::is_alphanumeric) {
            if depth == 0 {
                return Some((&text[..at], after));
            }
            depth -= 1;
        } else if !text[..at].ends_with(char::is_alphanumeric) {
            depth += 1;
        }
    }
    None
}

/// The file that the text before a phrase names. A later phrase may share the first one's.
fn cited_file(lead: &str, first: bool) -> Option<&str> {
    let lead = lead
        .trim_start_matches([',', '.'])
        .strip_prefix(' ')
        .filter(|_| !first)
        .unwrap_or(lead)
        .trim();
    let lead = lead.strip_prefix("and ").unwrap_or(lead);
    let bare =
        lead.trim_end_matches(|c: char| DASHES.contains(&c) || c == ':' || c.is_whitespace());
    let dashed = bare.len() < lead.len();
    let file = if dashed {
        bare
    } else {
        [" — ", " – ", " - ", " -- "]
            .iter()
            .find_map(|dash| bare.split_once(dash))
            .map_or(bare, |(file, _)| file)
    };
    let file = file.trim().trim_matches('`');
    (file.contains(char::is_alphanumeric) && (first || dashed || file.contains('.')))
        .then_some(file)
}
