//! Parses a `scenario.md`. Anything that looks like a turn, check or criterion is read or refused.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use super::heading::{self, HEADINGS, Section};
use super::reader::{MarkdownScenario, Reader};
use crate::diagnostic::{Diagnostics, Place, mistake};
use crate::suite::read::{Lines, front_matter};
use crate::suite::{Limits, parse_yaml};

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
    let mut reader = Reader { body, offset, lines, limits: *limits, ..Reader::default() };
    let front = reader.mistakes.ok_or_record(parse_yaml(front, &Place::file(file), limits));
    reader.found.front_matter = front.filter(|node| !node.is_blank());
    reader.blocks();
    reader.end_section();
    reader.mistakes.into_result(reader.found)
}

impl Reader<'_> {
    fn blocks(&mut self) {
        let mut depth = 0;
        let mut code = String::new();
        let mut language = None;
        for (event, range) in Parser::new(self.body).into_offset_iter() {
            self.block = range.clone();
            match event {
                Event::Start(tag) => {
                    match tag {
                        Tag::CodeBlock(kind) => {
                            code.clear();
                            language = Some(kind);
                        }
                        Tag::Heading { level, .. } if depth == 0 => self.heading(level),
                        Tag::Heading { .. } => self.refuse_malformed_headings(range),
                        Tag::Item if depth == 1 => self.item(),
                        Tag::HtmlBlock => self.html(depth > 0),
                        Tag::Paragraph | Tag::BlockQuote(_) if depth == 0 => self.prose(),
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
                        self.code(&kind, &code, depth > 0);
                    }
                }
                _ => {}
            }
        }
    }

    fn heading(&mut self, level: HeadingLevel) {
        let (source, place) = (self.source(), self.place(self.block.start));
        let name = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
        if self.level.is_some_and(|open| level <= open)
            && let Some(interrupted) = self.interrupted_section.take()
        {
            (self.section, self.level) = interrupted;
        }
        self.judge_heading.take_if(|(open, _)| level <= *open);
        if heading::names_the_judge(name) && (self.level.is_some() || level > HeadingLevel::H1) {
            self.judge_heading = Some((level, place.clone()));
        }
        let is_run = !matches!(self.section, Section::Prose | Section::Unknown);
        let takes_items = matches!(self.section, Section::When | Section::Judged);
        let nested =
            self.level.is_some_and(|open| open < level && (is_run || open > HeadingLevel::H1));
        let is_title = self.level.is_none() && level == HeadingLevel::H1;
        let section = match heading::section(name, self.section) {
            Some(section) => {
                self.interrupted_section = None;
                section
            }
            // Front matter that is not at the top reads as a heading, underlined by its `---`.
            None if !source.starts_with('#') && name.contains(": ") => {
                return self.refuse_stray_keys();
            }
            None if takes_items && name.contains(['"', '“']) => {
                return self.refuse(
                    "a quotation in a heading is neither sent nor judged",
                    "make it a list item",
                );
            }
            None if is_title => Section::Prose,
            None if nested && takes_items && heading::is_notes(name) => {
                self.interrupted_section = Some((self.section, self.level));
                Section::Unknown
            }
            None if nested && takes_items && heading::is_for_the_reader(name) => {
                return self.refuse(
                    &format!("`{name}` may head remarks, or items that are to be run"),
                    "name it `Notes` if they are remarks; otherwise remove it",
                );
            }
            None if nested && heading::only_groups(name, self.section) => return,
            None if nested && self.section == Section::Judged && heading::negates(name) => {
                return self.refuse(
                    &format!(
                        "the judge would not see `{name}`, and would take what is under it as \
                     wanted"
                    ),
                    "remove the heading, and start each item with `Trap:`",
                );
            }
            None if heading::is_near_miss(name) => {
                self.refuse(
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
            self.found.when = Some(place);
        }
        self.end_section();
        if section == Section::Deterministic && heading::is_remarked_then(name) {
            self.remarked_then = Some(None);
        }
        if section == Section::Judged || !heading::names_the_judge(name) {
            self.judge_heading = None;
        }
        (self.section, self.level) = (section, Some(level));
    }

    fn end_section(&mut self) {
        let prose = self.remarked_then.take().flatten();
        self.found.remarked_prose = self.found.remarked_prose.take().or(prose);
    }
}
