//! CLAUDE.md, AGENTS.md and GEMINI.md, and the files that they import.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeWithOffset};
use redfirst_oracle::select::resolve_path;

use super::mentions::{self, is_plain_path};
use super::report::Page;
use super::tree::split;

/// Codex's default `project_doc_max_bytes`.
const CODEX_READS: usize = 32 * 1024;

pub fn check(page: &mut Page) {
    mentions::links(page);
    if split(page.path).1 == "AGENTS.md" && page.text.len() > CODEX_READS {
        let message = format!(
            "it has {} bytes, and by default Codex stops reading here, at 32 KiB",
            page.text.len()
        );
        page.warn(page.line_at(CODEX_READS), message);
    }
    let (mut pending, mut seen) = (imports(page), BTreeSet::from([page.real.clone()]));
    while let Some(path) = pending.pop() {
        if seen.insert(path.clone()) {
            pending.extend(page.other(&path).into_iter().flat_map(|mut it| imports(&mut it)));
        }
    }
}

/// Reports each `@path` that names no file, and returns the Markdown files among the rest.
fn imports(page: &mut Page) -> Vec<String> {
    let mut found = Vec::new();
    for (offset, word) in at_words(&page.text) {
        let path = word.split('#').next().unwrap_or_default();
        let path = path.trim_end_matches(|it: char| !it.is_alphanumeric() && !"/*>}]".contains(it));
        // Anything else may be a package or a person. A `.local.md` is each user's own.
        let is_import = path.ends_with(".md") || path.starts_with("./") || path.starts_with("../");
        if !is_import || !is_plain_path(path) || path.ends_with(".local.md") {
            continue;
        }
        if page.tree.lacks(page.folder(), path) && page.tree.lacks(split(&page.real).0, path) {
            page.fault(page.line_at(offset), format!("it imports {path}, which does not exist"));
        } else if path.ends_with(".md") {
            found.extend(resolve_path(page.folder(), path));
        }
    }
    found
}

/// The words that start with `@`, outside code and HTML, each with its offset.
fn at_words(text: &str) -> Vec<(usize, String)> {
    let (mut words, mut is_code) = (Vec::new(), false);
    for (event, span) in TextMergeWithOffset::new(Parser::new(text).into_offset_iter()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(prose) if !is_code => {
                let marked = prose.split_whitespace().filter_map(|word| word.strip_prefix('@'));
                words.extend(marked.map(|word| (span.start, word.to_owned())));
            }
            _ => {}
        }
    }
    words
}
