//! What a review shows the judge, and which of its findings the pages bear out.

use std::fmt::Write;
use std::ops::RangeInclusive;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::grades::json_in;
use super::quotation::{Quotable, squeeze};
use super::request::excerpt;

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
    /// As the judge sees it. Every line has a mark or an indent, so no page can forge another.
    pub fn material(&self) -> String {
        let mut text = format!("File: {}\n", self.file.replace(char::is_control, " "));
        for line in &self.lines {
            let _ = writeln!(text, "{} {}", if line.is_changed { '+' } else { ' ' }, line.text);
        }
        text
    }
}

#[derive(Default, Serialize)]
pub struct Contradictions {
    pub findings: Vec<Contradiction>,
    /// How many more the judge gave, whose quotations are not in the pages.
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
struct Claim {
    changed: String,
    contradicts: String,
    why: String,
}

/// The findings, or what is wrong with the reply.
pub(super) fn read(reply: &str, pages: &[Page], material: &str) -> Result<Contradictions, String> {
    let json = json_in(reply, material, "contradicts")?;
    let claims: Vec<Claim> = serde_json::from_str(json).map_err(|error| {
        let error = excerpt(&error.to_string());
        format!("it is not a JSON array of {{changed, contradicts, why}} ({error})")
    })?;
    let quotable = |page: &Page| Quotable::of_lines(page.lines.iter().map(|line| &*line.text));
    let pages = pages.iter().map(|page| (page, quotable(page))).collect_vec();
    let mut all = Contradictions::default();
    for claim in claims.iter().unique_by(|it| [squeeze(&it.changed), squeeze(&it.contradicts)]) {
        match verify(claim, &pages) {
            Some(finding) => all.findings.push(finding),
            None => all.dropped += 1,
        }
    }
    Ok(all)
}

/// Where some words stand.
struct Spot<'a> {
    page: &'a Page,
    /// Among the page's lines.
    lines: RangeInclusive<usize>,
    quotation: String,
}

impl Spot<'_> {
    fn is_changed(&self) -> bool {
        self.page.lines[self.lines.clone()].iter().any(|line| line.is_changed)
    }

    fn passage(&self) -> Passage {
        let line = self.page.lines[*self.lines.start()].number;
        Passage { file: self.page.file.clone(), line, quotation: self.quotation.clone() }
    }
}

fn verify(claim: &Claim, pages: &[(&Page, Quotable)]) -> Option<Contradiction> {
    let changed = spots(&claim.changed, pages).into_iter().find(Spot::is_changed)?;
    let others = spots(&claim.contradicts, pages);
    // One line can hold both sides, but words do not contradict themselves.
    let is_itself = |other: &&Spot<'_>| {
        let [first, second] = [&changed, *other].map(|spot| squeeze(&spot.quotation));
        let is_same_place = other.page.file == changed.page.file
            && other.lines.clone().any(|line| changed.lines.contains(&line));
        first == second || (is_same_place && (first.contains(&second) || second.contains(&first)))
    };
    let other = others.iter().filter(|it| !is_itself(it)).min_by_key(|it| it.is_changed())?;
    let why = claim.why.clone();
    Some(Contradiction { changed: changed.passage(), contradicts: other.passage(), why })
}

/// A judge may well copy our marks along with the lines.
fn spots<'a>(quotation: &str, pages: &[(&'a Page, Quotable)]) -> Vec<Spot<'a>> {
    let unmarked = quotation.lines().map(|line| line.strip_prefix("+ ").unwrap_or(line)).join("\n");
    let mut spots = Vec::new();
    for words in [quotation, &unmarked].into_iter().dedup() {
        for (page, quotable) in pages {
            let spot = |lines| Spot { page, lines, quotation: words.trim().into() };
            spots.extend(quotable.lines_of(words).into_iter().map(spot));
        }
    }
    spots
}
