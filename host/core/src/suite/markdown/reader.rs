//! The state that is kept while reading a `scenario.md`, and the handling of its prose.

use std::ops::Range;

use pulldown_cmark::HeadingLevel;

use super::heading::{self, HEADINGS, Section};
use super::item;
use super::trap::trap;
use crate::diagnostic::{Diagnostics, Place};
use crate::suite::read::Lines;
use crate::suite::{Limits, Node};

/// The parts of the file, as the nodes that the equivalent YAML file would give.
#[derive(Debug, Default)]
pub struct MarkdownScenario {
    pub front_matter: Option<Node>,
    pub turns: Vec<Node>,
    pub checks: Vec<Node>,
    pub criteria: Vec<Node>,
    /// The start of the prose under "Then — deterministic", which checks or a script must
    /// implement.
    pub deterministic_prose: Option<Place>,
    /// The start of the prose under a `Then (remark)` that has no block of checks. Blocks in other
    /// sections do not count as implementing it.
    pub remarked_prose: Option<Place>,
    /// Where the When heading is.
    pub when: Option<Place>,
}

#[derive(Default)]
pub struct Reader<'a> {
    pub body: &'a str,
    pub offset: usize,
    pub lines: Lines,
    pub limits: Limits,
    /// The part of `body` that is being read.
    pub block: Range<usize>,
    pub section: Section,
    /// The level of the heading that opened the section. None before the first heading.
    pub level: Option<HeadingLevel>,
    /// The section that a `### Notes` interrupts, and its level.
    pub interrupted_section: Option<(Section, Option<HeadingLevel>)>,
    /// Set inside a `Then (remark)` with no block of checks yet. Holds the start of any prose.
    pub remarked_then: Option<Option<Place>>,
    /// The level and place of a heading above that names the judge.
    pub judge_heading: Option<(HeadingLevel, Place)>,
    /// The number of the last list item.
    pub number: u64,
    /// Whether a paragraph here could continue the last item, because no closing quote ended it.
    pub is_item_open: bool,
    pub found: MarkdownScenario,
    pub mistakes: Diagnostics,
}

impl<'a> Reader<'a> {
    pub fn source(&self) -> &'a str {
        &self.body[self.block.clone()]
    }

    pub fn place(&self, at: usize) -> Place {
        self.lines.place(self.offset + at)
    }

    /// Records a mistake at the start of the current block.
    pub fn refuse(&mut self, message: &str, remedy: &str) {
        self.mistakes.add(&self.place(self.block.start), message, remedy);
    }

    /// Called for prose that the judge is not shown, which is a mistake if its heading says
    /// otherwise.
    pub fn refuse_if_for_the_judge(&mut self) {
        if let Some((_, place)) = self.judge_heading.take() {
            self.mistakes.add(
                &place,
                "this heading names the judge, but the judge would not see what is under it",
                "write `## Then — judged` for criteria, `## Then — deterministic` for what checks \
                 implement, or `## Notes` for remarks",
            );
        }
    }

    pub fn refuse_stray_keys(&mut self) {
        self.refuse(
            "these keys are outside the front matter, so they would be ignored",
            "put them at the very top of the file, between two lines of `---`",
        );
    }

    pub fn refuse_malformed_headings(&mut self, range: Range<usize>) {
        let mut at = range.start;
        for line in self.body[range].split_inclusive('\n') {
            if heading::is_malformed_heading(line) {
                self.mistakes.add(
                    &self.place(at),
                    format!("`{}` is not read as a heading", line.trim()),
                    format!("write {HEADINGS} at the start of a line, with a space after the `##`"),
                );
            }
            at += line.len();
        }
    }

    pub fn prose(&mut self) {
        let source = self.source();
        self.refuse_malformed_headings(self.block.clone());
        let keys = "id bar trials fixture agent skills rule checks requires when";
        let is_key = |line: &str| {
            line.split_once(':').is_some_and(|(key, _)| keys.split(' ').any(|it| it == key))
        };
        match self.section {
            Section::When | Section::Judged if item::is_wrongly_spaced(source) => self.refuse(
                "a no-break space, or another unusual one, follows this item's marker",
                "replace it with an ordinary space",
            ),
            Section::When | Section::Judged if self.is_remark() => {}
            Section::When => self.refuse(
                "this text under When is not a list item, so it would not be sent",
                "start each turn with `1. ` or `- `; move remarks to Given, or into \
                 parentheses in the heading",
            ),
            Section::Judged => self.refuse(
                "this text is not a list item, so the judge would not see it",
                "start each criterion with `- `; move remarks to Given, or into parentheses in \
                 the heading",
            ),
            Section::Deterministic => self.note_deterministic_prose(),
            _ if self.level.is_none() && source.lines().any(is_key) => self.refuse_stray_keys(),
            _ => {}
        }
    }

    /// Whether this only introduces the list or follows a quoted item, and so can be ignored.
    fn is_remark(&self) -> bool {
        let (text, found) = (self.source().trim(), &self.found);
        let listed = if self.section == Section::When { &found.turns } else { &found.criteria };
        let leads_up = || item::starts_an_item(self.body[self.block.end..].trim_start());
        let says_none = self.section == Section::Judged
            && text.trim_matches(|c: char| !c.is_alphabetic()).eq_ignore_ascii_case("none");
        let is_plain = text.starts_with(|c: char| c.is_alphabetic() || "(_*".contains(c))
            && !text.contains(['"', '“'])
            && trap(text).is_none();
        let is_placed = if listed.is_empty() { leads_up() } else { !self.is_item_open };
        says_none || (is_plain && is_placed)
    }

    pub fn note_deterministic_prose(&mut self) {
        let place = self.place(self.block.start);
        self.refuse_if_for_the_judge();
        if let Some(prose) = &mut self.remarked_then {
            prose.get_or_insert_with(|| place.clone());
        }
        self.found.deterministic_prose.get_or_insert(place);
    }
}
