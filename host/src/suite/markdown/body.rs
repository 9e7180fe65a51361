//! Walks a `scenario.md`. Whatever looks like a turn, check or criterion is read or refused.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use super::heading::{self, HEADINGS, Section};
use super::item;
use crate::diagnostic::{Diagnostic, Diagnostics, Place};
use crate::suite::read::{Lines, front_matter};
use crate::suite::{Limits, Node, parse_yaml};

/// The parts of the file, each as the YAML spelling would give it.
#[derive(Debug, Default)]
pub struct MarkdownScenario {
    pub front_matter: Option<Node>,
    pub turns: Vec<Node>,
    pub checks: Vec<Node>,
    pub criteria: Vec<Node>,
    /// Where the prose under "Then — deterministic" starts, which something has to implement.
    pub promises: Option<Place>,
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
        Diagnostic::new("the front matter never ends")
            .at(&lines.place(0))
            .remedy("close it with a line of `---`")
    })?;
    let mut walk = Walk {
        body,
        offset: text.len() - body.len(),
        lines,
        limits,
        section: Section::Prose,
        level: None,
        found: MarkdownScenario::default(),
        mistakes: Diagnostics::default(),
    };
    let front = walk.mistakes.take(parse_yaml(front, &Place::file(file), limits));
    walk.found.front_matter = front.filter(|node| !node.is_blank());
    walk.blocks();
    walk.mistakes.or(walk.found)
}

struct Walk<'a> {
    body: &'a str,
    offset: usize,
    lines: Lines,
    limits: &'a Limits,
    section: Section,
    /// Of the heading that opened the section. None before the first.
    level: Option<HeadingLevel>,
    found: MarkdownScenario,
    mistakes: Diagnostics,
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
                        Tag::HtmlBlock if depth == 0 => self.html(range),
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

    fn place(&self, at: usize) -> Place {
        self.lines.place(self.offset + at)
    }

    fn refuse(&mut self, at: usize, message: impl Into<String>, remedy: impl Into<String>) {
        self.mistakes.push(Diagnostic::new(message).at(&self.place(at)).remedy(remedy));
    }

    fn heading(&mut self, level: HeadingLevel, range: Range<usize>) {
        let source = &self.body[range.clone()];
        let name = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
        let nested = self.level.is_some_and(|open| open < level && open > HeadingLevel::H1);
        let is_title = self.level.is_none() && level == HeadingLevel::H1;
        let section = match heading::section(name, self.section) {
            Some(section) => section,
            // Front matter that is not at the top reads as a heading, underlined by its `---`.
            None if !source.starts_with('#') && name.contains(": ") => {
                return self.stray_keys(range.start);
            }
            None if matches!(self.section, Section::When | Section::Judged)
                && name.contains(['"', '“']) =>
            {
                return self.refuse(
                    range.start,
                    "a quotation in a heading is neither sent nor judged",
                    "make it a list item",
                );
            }
            None if is_title => Section::Prose,
            None if nested && heading::only_groups(name, self.section) => return,
            None if nested && self.section == Section::Judged && heading::negates(name) => {
                return self.refuse(range.start, format!("the judge would not see `{name}`, and would take what is under it as wanted"), "remove the heading, and start each item with `Trap:`");
            }
            None if heading::is_near_miss(name) => {
                self.refuse(
                    range.start,
                    format!("nothing under the heading `{name}` would be run"),
                    format!("write {HEADINGS}; a remark goes in parentheses"),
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
        (self.section, self.level) = (section, Some(level));
    }

    fn stray_keys(&mut self, at: usize) {
        self.refuse(
            at,
            "these keys are outside the front matter, so they would be ignored",
            "put them at the very top of the file, between two lines of `---`",
        );
    }

    fn failed_headings(&mut self, range: Range<usize>) {
        let mut at = range.start;
        for line in self.body[range].split_inclusive('\n') {
            if heading::is_failed_heading(line) {
                self.refuse(
                    at,
                    format!("`{}` is not read as a heading", line.trim()),
                    format!("write {HEADINGS} at the start of a line, with a space after the `##`"),
                );
            }
            at += line.len();
        }
    }

    fn html(&mut self, range: Range<usize>) {
        let source = self.body[range.clone()].trim();
        if source.starts_with("<!--") && !source.contains("-->") {
            self.refuse(
                range.start,
                "this comment never ends, so it hides the rest of the file",
                "close it with `-->`",
            );
        } else if !(source.starts_with("<!--") && source.ends_with("-->")) {
            self.prose(range);
        }
    }

    fn prose(&mut self, range: Range<usize>) {
        let (at, source) = (range.start, &self.body[range.clone()]);
        self.failed_headings(range);
        let is_key = |line: &str| {
            let keys = [
                "id", "bar", "trials", "fixture", "agent", "skills", "rule", "checks", "requires",
                "when",
            ];
            line.split_once(':').is_some_and(|(key, _)| keys.contains(&key))
        };
        match self.section {
            Section::When => self.refuse(at, "this text under When is not a list item, so it would not be sent", "start each turn with `1. ` or `- `; move remarks to Given, or into parentheses in the heading"),
            Section::Judged => self.refuse(at, "this text is not a list item, so the judge would not see it", "start each criterion with `- `; move remarks to Given, or into parentheses in the heading"),
            Section::Deterministic => self.promise(at),
            _ if self.level.is_none() && source.lines().any(is_key) => self.stray_keys(at),
            _ => {}
        }
    }

    fn promise(&mut self, at: usize) {
        let place = self.place(at);
        self.found.promises.get_or_insert(place);
    }

    fn item(&mut self, range: Range<usize>) {
        let (at, source) = (range.start, &self.body[range.clone()]);
        let (text, place) = (item::item_text(source), self.place(at));
        if matches!(self.section, Section::When | Section::Judged)
            && let Some(index) = item::swallowed_item(source)
        {
            let place = Place { line: place.line + index as u32, ..place.clone() };
            let mistake =
                Diagnostic::new("this line would be joined to the item above it").at(&place);
            self.mistakes.push(mistake.remedy(
                "start an item with `1. ` or `- ` and an ordinary space; indent a wrapped line",
            ));
        }
        if let Some(lazy) = source
            .lines()
            .skip(1)
            .find(|line| !line.starts_with(' ') && heading::is_failed_heading(line))
        {
            let start = at + source.find(lazy).unwrap_or_default();
            self.failed_headings(start..start + lazy.len());
        }
        let trap = item::trap(&text);
        let quoted = source.split_once(' ').is_some_and(|(_, rest)| rest.starts_with(['"', '“']));
        match (self.section, trap) {
            (Section::When, _) => self.found.turns.push(Node::text(text, &place)),
            (Section::Judged, _) => self.found.criteria.push(Node::text(text, &place)),
            (Section::Deterministic, None) => self.promise(at),
            (Section::Deterministic | Section::Unknown, Some(_)) => self.refuse(
                at,
                "the judge would not see this trap",
                "move it under `## Then — judged`",
            ),
            (Section::Unknown, None) if quoted => self.refuse(
                at,
                "this looks like a turn or a criterion, but its heading is not one that is run",
                format!("move it under {HEADINGS}; or, if it is prose, under `## Notes`"),
            ),
            (Section::Prose | Section::Unknown, _) => {}
        }
    }

    fn code(&mut self, kind: &CodeBlockKind, code: &str, range: Range<usize>, in_item: bool) {
        let (at, source) = (range.start, self.body[range.clone()].trim());
        let mut start = self.place(at);
        let language = match kind {
            CodeBlockKind::Fenced(info) => {
                info.split_whitespace().next().unwrap_or_default().to_lowercase()
            }
            CodeBlockKind::Indented => {
                start.line -= 1;
                self.failed_headings(range);
                String::new()
            }
        };
        let closed = source.lines().count() > code.lines().count() + 1;
        if kind.is_fenced() && !closed {
            return self.refuse(
                at,
                "this code fence is never closed",
                "close it with a line of the same backticks",
            );
        }
        let is_yaml = matches!(&*language, "yaml" | "yml");
        let lists_checks = lists_checks(code);
        match self.section {
            Section::When | Section::Judged if in_item => {}
            Section::Deterministic | Section::Judged if is_yaml || lists_checks => {
                let Some(node) = self.mistakes.take(parse_yaml(code, &start, self.limits)) else { return };
                let list = if self.section == Section::Judged { &mut self.found.criteria } else { &mut self.found.checks };
                list.extend(node.items().iter().filter(|_| !node.is_blank()).cloned());
            }
            Section::Deterministic => self.promise(at),
            Section::When | Section::Judged => self.refuse(at, "this block belongs to no list item, so it would be ignored", "indent it under its item; checks go under `## Then — deterministic`"),
            Section::Unknown if lists_checks => self.refuse(at, "these look like checks, but their heading is not one that is run", "move them under `## Then — deterministic`; or, if they are prose, under `## Notes`"),
            Section::Prose | Section::Unknown => {}
        }
    }
}

/// Whether a block starts as `- name:` does.
fn lists_checks(code: &str) -> bool {
    let first = code.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let name = first.and_then(|line| line.strip_prefix("- ")?.split_once(':'));
    name.is_some_and(|(name, _)| !name.contains(' '))
}
