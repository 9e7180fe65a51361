//! The pages that a review shows the judge, and checking its findings against them.

use std::ops::RangeInclusive;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::grades::parse_array;
use super::quotation::{QuotationIndex, strip_spaces};

/// A Markdown file, or some of its lines.
#[derive(Clone)]
pub struct Page {
    pub file: String,
    pub lines: Vec<Line>,
}

#[derive(Clone)]
pub struct Line {
    pub number: usize,
    pub text: String,
    pub is_changed: bool,
}

impl Page {
    /// The page as the judge sees it. Every line has a mark or an indent, so no page can forge the
    /// start of another.
    pub fn material(&self) -> String {
        let marked = |it: &Line| format!("{} {}\n", if it.is_changed { '+' } else { ' ' }, it.text);
        let lines: String = self.lines.iter().map(marked).collect();
        format!("File: {}\n{lines}", self.file.replace(char::is_control, " "))
    }
}

#[derive(Default, Serialize)]
pub struct Contradictions {
    pub findings: Vec<Contradiction>,
    /// The number of findings that were dropped because their quotations are not in the pages.
    pub dropped: usize,
}

#[derive(Serialize)]
pub struct Contradiction {
    pub changed: Passage,
    pub contradicts: Passage,
    pub why: String,
}

#[derive(Serialize)]
pub struct Passage {
    pub file: String,
    /// Where the quotation starts.
    pub line: usize,
    pub quotation: String,
}

#[derive(Deserialize)]
struct RawFinding {
    changed: String,
    contradicts: String,
    why: String,
}

/// The findings, or what is wrong with the reply.
pub(super) fn read(reply: &str, pages: &[Page], material: &str) -> Result<Contradictions, String> {
    let raw: Vec<RawFinding> =
        parse_array(reply, material, "contradicts", "changed, contradicts, why")?;
    let searchable =
        |page: &Page| QuotationIndex::of_lines(page.lines.iter().map(|line| &*line.text));
    let pages = pages.iter().map(|page| (page, searchable(page))).collect_vec();
    let distinct =
        raw.iter().unique_by(|it| [strip_spaces(&it.changed), strip_spaces(&it.contradicts)]);
    let findings = distinct.clone().filter_map(|raw| verify(raw, &pages)).collect_vec();
    Ok(Contradictions { dropped: distinct.count() - findings.len(), findings })
}

/// A place where a quotation occurs.
struct Occurrence<'a> {
    page: &'a Page,
    /// Indices into the page's lines.
    lines: RangeInclusive<usize>,
    quotation: String,
}

impl Occurrence<'_> {
    fn is_changed(&self) -> bool {
        self.page.lines[self.lines.clone()].iter().any(|line| line.is_changed)
    }

    fn passage(&self) -> Passage {
        let line = self.page.lines[*self.lines.start()].number;
        Passage { file: self.page.file.clone(), line, quotation: self.quotation.clone() }
    }
}

fn verify(raw: &RawFinding, pages: &[(&Page, QuotationIndex)]) -> Option<Contradiction> {
    let changed = find_occurrences(&raw.changed, pages).into_iter().find(Occurrence::is_changed)?;
    let others = find_occurrences(&raw.contradicts, pages);
    // Both quotations may be on one line, but they must not be the same words.
    let is_itself = |other: &&Occurrence<'_>| {
        let [first, second] =
            [&changed, *other].map(|occurrence| strip_spaces(&occurrence.quotation));
        let is_same_place = other.page.file == changed.page.file
            && other.lines.clone().any(|line| changed.lines.contains(&line));
        first == second || (is_same_place && (first.contains(&second) || second.contains(&first)))
    };
    let other = others.iter().filter(|it| !is_itself(it)).min_by_key(|it| it.is_changed())?;
    let why = raw.why.clone();
    Some(Contradiction { changed: changed.passage(), contradicts: other.passage(), why })
}

/// Also tries the quotation without our `+` marks, which a judge may have copied.
fn find_occurrences<'a>(
    quotation: &str,
    pages: &[(&'a Page, QuotationIndex)],
) -> Vec<Occurrence<'a>> {
    let unmarked = quotation.lines().map(|line| line.strip_prefix("+ ").unwrap_or(line)).join("\n");
    let mut occurrences = Vec::new();
    for words in [quotation, &unmarked].into_iter().dedup() {
        for (page, searchable) in pages {
            let occurrence = |lines| Occurrence { page, lines, quotation: words.trim().into() };
            occurrences.extend(searchable.lines_of(words).into_iter().map(occurrence));
        }
    }
    occurrences
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NEW: &str = "Goals last one month.";
    const OLD: &str = "A goal lasts a quarter.";

    fn page(file: &str, lines: &[&str]) -> Page {
        let line = |(number, text): (usize, &&str)| Line {
            number,
            text: (*text).into(),
            is_changed: *text == NEW,
        };
        Page { file: file.into(), lines: (1..).zip(lines).map(line).collect() }
    }

    #[test]
    fn both_quotations_must_be_there_and_the_first_in_a_changed_line() {
        let pages =
            [page("a.md", &["# A", "Plans are short.", "", NEW]), page("b.md", &["# B", "", OLD])];
        let material: String = pages.iter().map(Page::material).collect();
        for (changed, contradicts, line) in [
            (NEW, "Invented words.", None),
            ("Invented words.", OLD, None),
            (OLD, NEW, None),
            ("Plans are short.", OLD, None),
            (NEW, NEW, None),
            (NEW, "one month", None),
            (NEW, "File: b.md", None),
            (NEW, "", None),
            (".", OLD, None),
            (NEW, "Plans are short.", Some(2)),
            ("+ Goals last", "“goal  lasts\na quarter”", Some(3)),
            ("short. Goals last", OLD, Some(3)),
        ] {
            let claim = json!({"changed": changed, "contradicts": contradicts, "why": ""});
            let found = read(&json!([claim, claim]).to_string(), &pages, &material).unwrap();
            let lines = found.findings.iter().map(|it| it.contradicts.line).collect_vec();
            assert_eq!(lines, Vec::from_iter(line), "{claim}");
            assert_eq!(found.dropped, usize::from(line.is_none()), "{claim}");
        }
    }
}
