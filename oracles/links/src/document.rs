//! The links that a Markdown file holds, and the anchors that it offers.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use redfirst_oracle::select::markdown::body_start;

pub struct Link {
    pub target: String,
    pub line: usize,
    /// Whether it is a Markdown link, and not an image or HTML.
    pub is_plain: bool,
}

#[derive(Default)]
pub struct Document {
    pub links: Vec<Link>,
    /// In lower case.
    pub anchors: BTreeSet<String>,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let start = body_start(text);
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS;
        let mut events = Parser::new_ext(&text[start..], options).into_offset_iter();
        let (mut document, mut found) = (Self::default(), Vec::new());
        let mut title: Option<String> = None;
        for (event, span) in events.by_ref() {
            match event {
                Event::Start(Tag::Heading { .. }) => title = Some(String::new()),
                Event::End(TagEnd::Heading(_)) => {
                    document.add_heading(&title.take().unwrap_or_default())
                }
                Event::Text(words) | Event::Code(words) => {
                    title.iter_mut().for_each(|it| *it += &words)
                }
                Event::SoftBreak => title.iter_mut().for_each(|it| it.push(' ')),
                Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, .. }) => {
                    found.push((span.start, dest_url.into_string(), true));
                }
                Event::Start(Tag::Image { link_type: LinkType::Inline, dest_url, .. }) => {
                    found.push((span.start, dest_url.into_string(), false));
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    for (offset, name, value) in attributes(&text[start..][span.clone()]) {
                        match name {
                            "href" | "src" => {
                                found.push((span.start + offset, value.to_owned(), false))
                            }
                            "id" | "name" => drop(document.anchors.insert(value.to_lowercase())),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        let definitions = events.reference_definitions().iter();
        found.extend(definitions.map(|(_, it)| (it.span.start, it.dest.to_string(), true)));
        found.sort_unstable();
        let (mut line, mut counted) = (1, 0);
        for (offset, target, is_plain) in found {
            line += text[counted..start + offset].matches('\n').count();
            counted = start + offset;
            document.links.push(Link { target, line, is_plain });
        }
        document
    }

    /// Names it as GitHub does: a repeated title gets `-1`, `-2` and so on.
    fn add_heading(&mut self, title: &str) {
        if let Some((_, id)) = title.strip_suffix('}').and_then(|rest| rest.rsplit_once("{#")) {
            self.anchors.insert(id.to_lowercase());
        }
        let slug: String = (title.trim().to_lowercase().chars())
            .filter(|&it| {
                it.is_alphanumeric() || matches!(it, ' ' | '-' | '_' | '\u{300}'..='\u{36f}')
            })
            .map(|it| if it == ' ' { '-' } else { it })
            .collect();
        let (mut anchor, mut repeats) = (slug.clone(), 0);
        while !self.anchors.insert(anchor) {
            repeats += 1;
            anchor = format!("{slug}-{repeats}");
        }
    }
}

/// The offset, name and value of each attribute of the tags that can link or be linked to.
fn attributes(html: &str) -> Vec<(usize, &str, &str)> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(open) = html[from..].find('<').map(|open| from + open) {
        let is_comment = html[open..].starts_with("<!--");
        let Some(length) = html[open..].find(if is_comment { "-->" } else { ">" }) else { break };
        from = open + length;
        let mut rest = if is_comment { "" } else { &html[open + 1..from] };
        let tag = rest.split_whitespace().next().unwrap_or_default();
        while let Some((before, after)) = rest.split_once('=') {
            let name = before.split_whitespace().next_back().unwrap_or_default();
            let value;
            (value, rest) = match after.chars().next() {
                Some(quote @ ('"' | '\'')) => after[1..].split_once(quote),
                _ => after.split_once(char::is_whitespace),
            }
            .unwrap_or((after, ""));
            if name == "id" || matches!(tag, "a" | "img") {
                found.push((open, name, value));
            }
        }
    }
    found
}
