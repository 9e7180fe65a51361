//! Parses a `scenario.md`. Anything that looks like a turn, check or criterion is read or refused.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use super::heading::{self, HEADINGS, Section};
use super::item;
use super::trap::trap;
use crate::diagnostic::{Diagnostics, Place, mistake};
use crate::suite::read::{Lines, front_matter};
use crate::suite::{Limits, Node, parse_yaml};

/// The parts of the file, as the nodes that the equivalent YAML file would give.
#[derive(Debug, Default)]
pub struct MarkdownScenario {
    pub front_matter: Option<Node>,
    pub turns: Vec<Node>,
    pub checks: Vec<Node>,
    pub criteria: Vec<Node>,
    /// The start of the prose under "Then — deterministic", which checks or a script must
    /// implement.
    pub promises: Option<Place>,
    /// The start of the prose under a `Then (remark)` that has no block of checks. Blocks in other
    /// sections do not count as implementing it.
    pub apart: Option<Place>,
    /// Where the When heading is.
    pub when: Option<Place>,
}

pub fn parse_markdown(
    text: &str,
    file: &str,
    limits: &Limits,
) -> Result<MarkdownScenario, Diagnostics> {
    let lines = Lines::new(text, file);
    let (front, body) = front_matter(text).ok_or_else(|| {
        mistake!("the front matter never ends")
            .at(&lines.place(0))
            .remedy("close it with a line of `---`")
    })?;
    let offset = text.len() - body.len();
    let mut walk = Walk { body, offset, lines, limits: *limits, ..Walk::default() };
    let front = walk.mistakes.take(parse_yaml(front, &Place::file(file), limits));
    walk.found.front_matter = front.filter(|node| !node.is_blank());
    walk.blocks();
    walk.end_section();
    walk.mistakes.or(walk.found)
}

#[derive(Default)]
pub(super) struct Walk<'a> {
    pub body: &'a str,
    offset: usize,
    lines: Lines,
    pub limits: Limits,
    pub section: Section,
    /// The level of the heading that opened the section. None before the first heading.
    pub level: Option<HeadingLevel>,
    /// The section that a `### Notes` interrupts, and its level.
    aside: Option<(Section, Option<HeadingLevel>)>,
    /// Some while in a `Then (remark)` with no block of checks yet. Holds the start of its prose.
    pub remarked: Option<Option<Place>>,
    /// The level and start of a heading above that names the judge.
    names_judge: Option<(HeadingLevel, usize)>,
    /// The number of the last list item.
    pub number: u64,
    /// Whether a paragraph here could continue the last item, because no closing quote ended it.
    pub is_item_open: bool,
    pub found: MarkdownScenario,
    pub mistakes: Diagnostics,
}

impl Walk<'_> {
    fn blocks(&mut self) {
        let mut depth = 0;
        let mut code = String::new();
        let mut language = None;
        for (event, range) in Parser::new(self.body).into_offset_iter() {
            match event {
                Event::Start(tag) => {
                    match tag {
                        Tag::CodeBlock(kind) => {
                            code.clear();
                            language = Some(kind);
                        }
                        Tag::Heading { level, .. } if depth == 0 => self.heading(level, range),
                        Tag::Heading { .. } => self.failed_headings(range),
                        Tag::Item if depth == 1 => self.item(range),
                        Tag::HtmlBlock => self.html(range, depth > 0),
                        Tag::Paragraph | Tag::BlockQuote(_) if depth == 0 => self.prose(range),
                        _ => {}
                    }
                    depth += 1;
                }
                Event::Text(text) if language.is_some() => code += &text,
                Event::End(tag) => {
                    depth -= 1;
                    if tag == TagEnd::CodeBlock
                        && let Some(kind) = language.take()
                    {
                        self.code(&kind, &code, range, depth > 0);
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn place(&self, at: usize) -> Place {
        self.lines.place(self.offset + at)
    }

    pub(super) fn refuse(&mut self, at: usize, message: &str, remedy: &str) {
        self.mistakes.push(self.place(at).mistake(message, remedy));
    }

    fn heading(&mut self, level: HeadingLevel, range: Range<usize>) {
        let source = &self.body[range.clone()];
        let name = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
        if self.level.is_some_and(|open| level <= open)
            && let Some(interrupted) = self.aside.take()
        {
            (self.section, self.level) = interrupted;
        }
        self.names_judge.take_if(|(open, _)| level <= *open);
        if heading::names_the_judge(name) && (self.level.is_some() || level > HeadingLevel::H1) {
            self.names_judge = Some((level, range.start));
        }
        let is_run = !matches!(self.section, Section::Prose | Section::Unknown);
        let takes_items = matches!(self.section, Section::When | Section::Judged);
        let nested =
            self.level.is_some_and(|open| open < level && (is_run || open > HeadingLevel::H1));
        let is_title = self.level.is_none() && level == HeadingLevel::H1;
        let section = match heading::section(name, self.section) {
            Some(section) => {
                self.aside = None;
                section
            }
            // Front matter that is not at the top reads as a heading, underlined by its `---`.
            None if !source.starts_with('#') && name.contains(": ") => {
                return self.stray_keys(range.start);
            }
            None if takes_items && name.contains(['"', '“']) => {
                return self.refuse(
                    range.start,
                    "a quotation in a heading is neither sent nor judged",
                    "make it a list item",
                );
            }
            None if is_title => Section::Prose,
            None if nested && takes_items && heading::is_notes(name) => {
                self.aside = Some((self.section, self.level));
                Section::Unknown
            }
            None if nested && takes_items && heading::is_for_the_reader(name) => {
                return self.refuse(
                    range.start,
                    &format!("`{name}` may head remarks, or items that are to be run"),
                    "name it `Notes` if they are remarks; otherwise remove it",
                );
            }
            None if nested && heading::only_groups(name, self.section) => return,
            None if nested && self.section == Section::Judged && heading::negates(name) => {
                return self.refuse(
                    range.start,
                    &format!(
                        "the judge would not see `{name}`, and would take what is under it as \
                     wanted"
                    ),
                    "remove the heading, and start each item with `Trap:`",
                );
            }
            None if heading::is_near_miss(name) => {
                self.refuse(
                    range.start,
                    &format!("nothing under the heading `{name}` would be run"),
                    &format!("write {HEADINGS}; a remark goes in parentheses"),
                );
                Section::Prose
            }
            None if nested => return,
            None if heading::is_for_the_reader(name) => Section::Prose,
            None => Section::Unknown,
        };
        if section == Section::When {
            self.found.when = Some(self.place(range.start));
        }
        self.end_section();
        if section == Section::Deterministic && heading::is_remarked_then(name) {
            self.remarked = Some(None);
        }
        if section == Section::Judged || !heading::names_the_judge(name) {
            self.names_judge = None;
        }
        (self.section, self.level) = (section, Some(level));
    }

    fn end_section(&mut self) {
        let prose = self.remarked.take().flatten();
        self.found.apart = self.found.apart.take().or(prose);
    }

    /// Called for prose that the judge is not shown, which is a mistake if its heading says
    /// otherwise.
    pub(super) fn refuse_if_for_the_judge(&mut self) {
        if let Some((_, at)) = self.names_judge.take() {
            self.refuse(
                at,
                "this heading names the judge, but the judge would not see what is under it",
                "write `## Then — judged` for criteria, `## Then — deterministic` for what checks \
                 implement, or `## Notes` for remarks",
            );
        }
    }

    fn stray_keys(&mut self, at: usize) {
        self.refuse(
            at,
            "these keys are outside the front matter, so they would be ignored",
            "put them at the very top of the file, between two lines of `---`",
        );
    }

    pub(super) fn failed_headings(&mut self, range: Range<usize>) {
        let mut at = range.start;
        for line in self.body[range].split_inclusive('\n') {
            if heading::is_failed_heading(line) {
                self.refuse(
                    at,
                    &format!("`{}` is not read as a heading", line.trim()),
                    &format!(
                        "write {HEADINGS} at the start of a line, with a space after the `##`"
                    ),
                );
            }
            at += line.len();
        }
    }

    pub(super) fn prose(&mut self, range: Range<usize>) {
        let (at, end, source) = (range.start, range.end, &self.body[range.clone()]);
        self.failed_headings(range);
        let keys = "id bar trials fixture agent skills rule checks requires when";
        let is_key = |line: &str| {
            line.split_once(':').is_some_and(|(key, _)| keys.split(' ').any(|it| it == key))
        };
        match self.section {
            Section::When | Section::Judged if item::is_wrongly_spaced(source) => self.refuse(
                at,
                "a no-break space, or another unusual one, follows this item's marker",
                "replace it with an ordinary space",
            ),
            Section::When | Section::Judged if self.is_remark(source, end) => {}
            Section::When => self.refuse(
                at,
                "this text under When is not a list item, so it would not be sent",
                "start each turn with `1. ` or `- `; move remarks to Given, or into \
                 parentheses in the heading",
            ),
            Section::Judged => self.refuse(
                at,
                "this text is not a list item, so the judge would not see it",
                "start each criterion with `- `; move remarks to Given, or into parentheses in \
                 the heading",
            ),
            Section::Deterministic => self.promise(at),
            _ if self.level.is_none() && source.lines().any(is_key) => self.stray_keys(at),
            _ => {}
        }
    }

    /// Whether this only introduces the list or follows a quoted item, and so can be ignored.
    fn is_remark(&self, text: &str, end: usize) -> bool {
        let (text, found) = (text.trim(), &self.found);
        let listed = if self.section == Section::When { &found.turns } else { &found.criteria };
        let leads_up = || item::starts_an_item(self.body[end..].trim_start());
        let says_none = self.section == Section::Judged
            && text.trim_matches(|c: char| !c.is_alphabetic()).eq_ignore_ascii_case("none");
        let is_plain = text.starts_with(|c: char| c.is_alphabetic() || "(_*".contains(c))
            && !text.contains(['"', '“'])
            && trap(text).is_none();
        let is_placed = if listed.is_empty() { leads_up() } else { !self.is_item_open };
        says_none || (is_plain && is_placed)
    }

    pub(super) fn promise(&mut self, at: usize) {
        let place = self.place(at);
        self.refuse_if_for_the_judge();
        if let Some(prose) = &mut self.remarked {
            prose.get_or_insert_with(|| place.clone());
        }
        self.found.promises.get_or_insert(place);
    }
}
