//! The code fences of a Markdown scenario, and the HTML that can hide one.

use pulldown_cmark::{CodeBlockKind, HeadingLevel};

use super::block;
use super::heading::Section;
use super::reader::Reader;
use crate::suite::parse_yaml;

const MOVE: &str =
    "move them under `## Then — deterministic`; or, if they are prose, tag the fence `text`";

impl Reader<'_> {
    pub(super) fn code(&mut self, kind: &CodeBlockKind, code: &str, in_item: bool) {
        let mut start = self.place(self.block.start);
        let language = match kind {
            CodeBlockKind::Fenced(info) => {
                info.split_whitespace().next().unwrap_or_default().to_lowercase()
            }
            CodeBlockKind::Indented => {
                start.line -= 1;
                self.refuse_malformed_headings(self.block.clone());
                String::new()
            }
        };
        let closed = self.source().trim().lines().count() > code.lines().count() + 1;
        if kind.is_fenced() && !closed {
            return self.refuse(
                "this code fence is never closed",
                "close it with a line of the same backticks",
            );
        }
        let is_yaml = matches!(&*language, "yaml" | "yml");
        let is_data = is_yaml || matches!(&*language, "" | "json" | "jsonc" | "json5");
        let lists_keys = block::lists_keys(code);
        let is_text = matches!(&*language, "text" | "txt");
        let holds_checks =
            (is_data || (lists_keys && !is_text)) && block::holds_checks(code, &self.limits);
        let is_sample = || match parse_yaml(code, &start, &self.limits) {
            Ok(node) => !block::reads_as_checks(&node),
            Err(_) => !is_yaml || !lists_keys,
        };
        match self.section {
            Section::Judged if in_item && holds_checks => {
                self.refuse("these checks would be shown to the judge, and not run", MOVE)
            }
            Section::When | Section::Judged if in_item => {}
            Section::Deterministic | Section::Judged if is_yaml || lists_keys || holds_checks => {
                let Some(node) = self.mistakes.ok_or_record(parse_yaml(code, &start, &self.limits))
                else {
                    return;
                };
                let (list, key) = if self.section == Section::Judged {
                    (&mut self.found.criteria, "judge")
                } else {
                    (&mut self.found.checks, "checks")
                };
                list.extend_from_slice(block::items(&node, key));
                self.remarked_then = None;
            }
            Section::Deterministic if is_data && !language.is_empty() => self.refuse(
                "this block would not be run",
                "fence it as `yaml` if it holds checks, or as `text` if it is for the reader",
            ),
            Section::Deterministic => self.note_deterministic_prose(),
            Section::When | Section::Judged => self.refuse(
                "this block belongs to no list item, so it would be ignored",
                "indent it under its item; checks go under `## Then — deterministic`",
            ),
            Section::Prose if self.level > Some(HeadingLevel::H1) && is_sample() => {}
            section if holds_checks || (section == Section::Unknown && lists_keys && !is_text) => {
                self.refuse(
                    "these look like checks, but their heading is not one that is run",
                    MOVE,
                )
            }
            Section::Prose | Section::Unknown => {}
        }
    }

    /// An HTML block runs to the next blank line, and swallows any Markdown written before that.
    pub(super) fn html(&mut self, in_item: bool) {
        if in_item && matches!(self.section, Section::When | Section::Judged) {
            return;
        }
        let source = self.source();
        let Some(shown) = without_comments(source) else {
            return self.refuse(
                "this comment never ends, so it hides the rest of the file",
                "close it with `-->`",
            );
        };
        let is_fence = |line: &&str| ["```", "~~~"].iter().any(|fence| line.contains(fence));
        if let Some(line) = shown.lines().find(is_fence) {
            self.mistakes.add(
                &self.place(self.block.start + source.find(line).unwrap_or_default()),
                "this code fence is taken for part of the HTML before it, so it would be ignored",
                "put a blank line before it",
            );
        } else if shown.lines().any(block::starts_a_check) {
            self.refuse(
                "checks inside HTML would not be run",
                "put them in a ```yaml block under `## Then — deterministic`, after a blank line",
            );
        } else if !shown.trim().is_empty() && !in_item {
            self.prose();
        }
    }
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
