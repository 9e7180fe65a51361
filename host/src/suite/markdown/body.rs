//! Walks a `scenario.md`. Whatever looks like a turn, check or criterion is read or refused.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use super::heading::{self, HEADINGS, Section};
use super::item::{self, Line};
use super::{block, trap::trap};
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
        aside: None,
        number: 0,
        is_item_open: false,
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
    /// The section that a `### Notes` interrupts, and its level.
    aside: Option<(Section, Option<HeadingLevel>)>,
    /// Of the last list item.
    number: u64,
    /// Whether a paragraph here could be more of the last item, which no closing quote has ended.
    is_item_open: bool,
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

    fn place(&self, at: usize) -> Place {
        self.lines.place(self.offset + at)
    }

    fn refuse(&mut self, at: usize, message: impl Into<String>, remedy: impl Into<String>) {
        self.mistakes.push(Diagnostic::new(message).at(&self.place(at)).remedy(remedy));
    }

    fn heading(&mut self, level: HeadingLevel, range: Range<usize>) {
        let source = &self.body[range.clone()];
        let name = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
        if self.level.is_some_and(|open| level <= open)
            && let Some(interrupted) = self.aside.take()
        {
            (self.section, self.level) = interrupted;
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
                    format!("`{name}` may head remarks, or items that are to be run"),
                    "name it `Notes` if they are remarks; otherwise remove it",
                );
            }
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

    /// HTML goes on to the next blank line, and takes whatever is written there for its own.
    fn html(&mut self, range: Range<usize>, in_item: bool) {
        if in_item && matches!(self.section, Section::When | Section::Judged) {
            return;
        }
        let source = &self.body[range.clone()];
        let Some(shown) = without_comments(source) else {
            return self.refuse(
                range.start,
                "this comment never ends, so it hides the rest of the file",
                "close it with `-->`",
            );
        };
        let is_fence = |line: &&str| ["```", "~~~"].iter().any(|fence| line.contains(fence));
        if let Some(line) = shown.lines().find(is_fence) {
            self.refuse(
                range.start + source.find(line).unwrap_or_default(),
                "this code fence is taken for part of the HTML before it, so it would be ignored",
                "put a blank line before it",
            );
        } else if shown.lines().any(block::starts_a_check) {
            self.refuse(
                range.start,
                "checks inside HTML would not be run",
                "put them in a ```yaml block under `## Then — deterministic`, after a blank line",
            );
        } else if !shown.trim().is_empty() && !in_item {
            self.prose(range);
        }
    }

    fn prose(&mut self, range: Range<usize>) {
        let (at, end, source) = (range.start, range.end, &self.body[range.clone()]);
        self.failed_headings(range);
        let is_key = |line: &str| {
            let keys = [
                "id", "bar", "trials", "fixture", "agent", "skills", "rule", "checks", "requires",
                "when",
            ];
            line.split_once(':').is_some_and(|(key, _)| keys.contains(&key))
        };
        match self.section {
            Section::When | Section::Judged if item::is_wrongly_spaced(source) => self.refuse(at, "a no-break space, or another unusual one, follows this item's marker", "replace it with an ordinary space"),
            Section::When | Section::Judged if self.is_remark(source, end) => {}
            Section::When => self.refuse(at, "this text under When is not a list item, so it would not be sent", "start each turn with `1. ` or `- `; move remarks to Given, or into parentheses in the heading"),
            Section::Judged => self.refuse(at, "this text is not a list item, so the judge would not see it", "start each criterion with `- `; move remarks to Given, or into parentheses in the heading"),
            Section::Deterministic => self.promise(at),
            _ if self.level.is_none() && source.lines().any(is_key) => self.stray_keys(at),
            _ => {}
        }
    }

    /// A sentence that leads up to the list, or follows a quoted item, is neither turn nor criterion.
    fn is_remark(&self, text: &str, end: usize) -> bool {
        let (text, listed) = (
            text.trim(),
            match self.section {
                Section::When => &self.found.turns,
                _ => &self.found.criteria,
            },
        );
        let leads_up = || item::starts_an_item(self.body[end..].trim_start());
        let says_none = self.section == Section::Judged
            && text.trim_matches(|c: char| !c.is_alphabetic()).eq_ignore_ascii_case("none");
        let is_plain = text.starts_with(|c: char| c.is_alphabetic() || "(_*".contains(c))
            && !text.contains(['"', '“'])
            && trap(text).is_none();
        let is_placed = if listed.is_empty() { leads_up() } else { !self.is_item_open };
        says_none || (is_plain && is_placed)
    }

    fn promise(&mut self, at: usize) {
        let place = self.place(at);
        self.found.promises.get_or_insert(place);
    }

    fn item(&mut self, range: Range<usize>) {
        let (at, source) = (range.start, &self.body[range.clone()]);
        let (lines, place) = (item::lines(source), self.place(at));
        let number = item::number(source).unwrap_or(0);
        let follows = number.abs_diff(std::mem::replace(&mut self.number, number)) <= 1;
        if matches!(self.section, Section::When | Section::Judged) && number >= 100 && !follows {
            self.refuse(
                at,
                format!("`{number}` would start a new item, and be lost from the text"),
                "if this is a wrapped line, indent it; otherwise number the items in order",
            );
        }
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
        let quoted = source.split_once(' ').is_some_and(|(_, rest)| rest.starts_with(['"', '“']));
        let text = item::joined(&lines);
        self.is_item_open = item::unquote(&text).len() == text.len();
        let text = item::unquote(&text);
        let own_trap = trap(text).map(|_| 0);
        let any_trap = own_trap.or_else(|| inner_trap(&lines).map(|line| line.index));
        match (self.section, any_trap) {
            (Section::When, _) => {
                if let Some(line) = item::unannounced(&lines) {
                    self.refuse_line(&place, line.index, "this item is indented, so it would be sent as part of the turn above", "unindent it to make it a turn; to send both as one, end the line above with `:` or put them in one pair of quotes");
                }
                self.found.turns.push(Node::text(text, &place));
            }
            (Section::Judged, _) => self.criteria(&lines, &place),
            (Section::Deterministic, None) => self.promise(at),
            (Section::Deterministic | Section::Unknown, Some(index)) => self.refuse_line(
                &place,
                index,
                "the judge would not see this trap",
                "move it under `## Then — judged`",
            ),
            (Section::Unknown, None) if quoted => self.refuse(
                at,
                "this looks like a turn or a criterion, but its heading is not one that is run",
                format!("move it directly under {HEADINGS}; or, if it is prose, do not start it with a quotation"),
            ),
            (Section::Prose | Section::Unknown, _) => {}
        }
    }

    fn refuse_line(&mut self, item: &Place, index: usize, message: &str, remedy: &str) {
        self.mistakes.push(Diagnostic::new(message).at(&below(item, index)).remedy(remedy));
    }

    /// One criterion, or a trap for each item under a bare `Traps:`.
    fn criteria(&mut self, lines: &[Line], place: &Place) {
        let plain = |text: &str| item::unquote(item::without_checkbox(text)).to_owned();
        let mut filled = lines.iter().filter(|line| !line.text.is_empty());
        let label =
            filled.next().filter(|line| trap(&line.text).is_some_and(|rest| rest.is_empty()));
        let depth = |line: &Line| line.text.len() - line.text.trim_start().len();
        if let Some((label, first)) = label.zip(filled.next().filter(|line| line.item().is_some()))
        {
            let continues =
                |_: &Line, line: &Line| line.item().is_none() || depth(line) > depth(first);
            for group in lines.chunk_by(continues).filter(|group| group[0].item().is_some()) {
                let text = format!(
                    "{}\n{}",
                    group[0].item().unwrap_or_default(),
                    item::joined(&group[1..])
                );
                let text = plain(text.trim());
                let text =
                    if trap(&text).is_some() { text } else { format!("{}\n{text}", label.text) };
                self.found.criteria.push(Node::text(text, &below(place, group[0].index)));
            }
        } else if let Some(line) = inner_trap(lines) {
            self.refuse_line(
                place,
                line.index,
                "this trap is inside another criterion, so the judge would take it as wanted",
                "unindent it, to make it an item of its own",
            );
        } else {
            self.found.criteria.push(Node::text(plain(&item::joined(lines)), place));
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
        let is_data = is_yaml || matches!(&*language, "" | "json" | "jsonc" | "json5");
        let lists_keys = block::lists_keys(code);
        let is_text = matches!(&*language, "text" | "txt");
        let holds_checks =
            (is_data || (lists_keys && !is_text)) && block::holds_checks(code, self.limits);
        match self.section {
            Section::Judged if in_item && holds_checks => self.refuse(at, "these checks would be shown to the judge, and not run", "move them under `## Then — deterministic`; or, if they are prose, tag the fence `text`"),
            Section::When | Section::Judged if in_item => {}
            Section::Deterministic | Section::Judged if is_yaml || lists_keys || holds_checks => {
                let Some(node) = self.mistakes.take(parse_yaml(code, &start, self.limits)) else { return };
                let (list, key) = if self.section == Section::Judged { (&mut self.found.criteria, "judge") } else { (&mut self.found.checks, "checks") };
                list.extend_from_slice(block::items(&node, key));
            }
            Section::Deterministic if is_data && !language.is_empty() => self.refuse(at, "this block would not be run", "fence it as `yaml` if it holds checks, or as `text` if it is for the reader"),
            Section::Deterministic => self.promise(at),
            Section::When | Section::Judged => self.refuse(at, "this block belongs to no list item, so it would be ignored", "indent it under its item; checks go under `## Then — deterministic`"),
            Section::Prose if self.level.is_some_and(|level| level > HeadingLevel::H1) => {}
            section if holds_checks || (section == Section::Unknown && lists_keys && !is_text) => self.refuse(at, "these look like checks, but their heading is not one that is run", "move them under `## Then — deterministic`; or, if they are prose, tag the fence `text`"),
            Section::Prose | Section::Unknown => {}
        }
    }
}

fn below(place: &Place, lines: usize) -> Place {
    Place { line: place.line + lines as u32, ..place.clone() }
}

fn inner_trap(lines: &[Line]) -> Option<&Line> {
    lines.iter().find(|line| line.item().is_some_and(|text| trap(item::unquote(text)).is_some()))
}

/// None if a comment never ends.
fn without_comments(mut html: &str) -> Option<String> {
    let mut shown = String::new();
    while let Some((before, rest)) = html.split_once("<!--") {
        shown += before;
        html = rest.split_once("-->")?.1;
    }
    Some(shown + html)
}
