//! Selected text, and where it came from.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::mapped::Mapped;
use super::markdown::scan::scan;
use super::narrow::Region;
use super::wording::clip;
use super::{Moment, Pattern, Visible, difference};
use crate::Finding;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    File { at: String, path: String },
    Reply { turns: RangeInclusive<u32> },
    LastMessage { turn: u32 },
    Stderr { turns: RangeInclusive<u32> },
}

impl Origin {
    pub fn name(&self) -> String {
        let during = |what: &str, turns: &RangeInclusive<u32>| match *turns.start() {
            1 => what.to_owned(),
            turn => format!("{what} in turn {turn}"),
        };
        match self {
            Self::File { at, path } => Moment::label(at, path),
            Self::Reply { turns } => during("the reply", turns),
            Self::LastMessage { .. } => "the last message".to_owned(),
            Self::Stderr { turns } => during("stderr", turns),
        }
    }
}

/// A whole file or reply.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub origin: Origin,
    /// None for a file that was not read, because it has no added lines.
    pub text: Option<String>,
    /// Where each message but the first begins.
    pub breaks: Vec<usize>,
    /// The offsets of the newlines where a sentence runs on from one reply into the next.
    pub seams: Vec<usize>,
    /// The replies that run on into the selected one.
    pub lead: Vec<String>,
}

impl Source {
    pub fn file(at: &str, path: &str, text: Option<String>) -> Self {
        let origin = Origin::File { at: at.to_owned(), path: path.to_owned() };
        Self { origin, text, breaks: Vec::new(), seams: Vec::new(), lead: Vec::new() }
    }

    pub fn fail(&self, message: String, offset: Option<usize>) -> Finding {
        let Origin::File { path, .. } = &self.origin else { return Finding::fail(message) };
        let finding = Finding::fail(message).path(path);
        match offset {
            Some(offset) => finding.line(self.line(offset)),
            None => finding,
        }
    }

    fn line(&self, offset: usize) -> usize {
        let bytes = self.text.as_deref().unwrap_or_default().as_bytes();
        let above = &bytes[..offset.min(bytes.len().saturating_sub(1))];
        above.iter().filter(|&&byte| byte == b'\n').count() + 1
    }
}

/// What a selection picked from one file, or from the reply. Offsets are into [`text`](Self::text).
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub(super) source: Source,
    pub(super) name: String,
    pub(super) region: Region,
    /// What the section was asked for by, if the region starts with its heading.
    pub(super) heading: Option<String>,
    /// The parts of the source that were read, before any capture.
    pub(super) spans: Vec<Range<usize>>,
    pub(super) capture: Option<Arc<Pattern>>,
    pub(super) captures: Vec<Range<usize>>,
    pub(super) mapped: Mapped,
    pub(super) is_collapsed: bool,
}

impl Excerpt {
    pub fn text(&self) -> &str {
        &self.mapped.text
    }

    /// Each way in which a reader may see the text, for a [`Ban`](super::Ban) to search.
    pub fn readings(&self) -> Vec<Visible<'_>> {
        let (text, Source { seams, lead, .. }) = (self.text(), &self.source);
        let mut readings = vec![Visible::of(text)];
        if self.captures.is_empty() && seams.len() + lead.len() > 0 {
            let is_seam = |at: usize| seams.contains(&self.mapped.source_offset(at));
            let lead = if self.mapped.source_offset(0) == 0 { &lead[..] } else { &[] };
            readings.extend(["", " "].map(|gap| Visible::joined(lead, text, &is_seam, gap)));
        }
        if self.is_collapsed {
            readings.into_iter().map(Visible::collapsed).collect()
        } else {
            readings
        }
    }

    pub fn origin(&self) -> &Origin {
        &self.source.origin
    }

    /// Such as `notes.md, section DEC-7`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn path(&self) -> Option<&str> {
        match self.origin() {
            Origin::File { path, .. } => Some(path),
            _ => None,
        }
    }

    /// The line of the file, from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.source.line(self.mapped.source_offset(offset))
    }

    /// Whether this offset is in the heading of the selected section.
    pub fn is_heading(&self, offset: usize) -> bool {
        self.captures.is_empty() && self.mapped.source_offset(offset) < self.region.body
    }

    /// A test of whether an offset lies inside an HTML comment of the whole file.
    pub fn commented(&self) -> impl Fn(usize) -> bool {
        let source = self.source.text.as_deref().filter(|text| text.contains("<!--"));
        let comments = source.map(|text| scan(text).comments).unwrap_or_default();
        move |offset| {
            let offset = self.mapped.source_offset(offset);
            let next = comments.partition_point(|comment| comment.end <= offset);
            comments.get(next).is_some_and(|comment| comment.start < offset)
        }
    }

    /// Whether nothing follows the selected section or block.
    pub fn ends_file(&self) -> bool {
        self.region.span.end == self.source.text.as_ref().map_or(0, String::len)
    }

    /// The line that holds this offset, cut down to what is near it.
    pub fn context(&self, offset: usize) -> String {
        let text = self.text();
        let line = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let start = text.ceil_char_boundary(line.max(offset.saturating_sub(40)));
        let near = clip(text[start..].lines().next().unwrap_or_default().trim(), 110);
        if start > line { format!("…{near}") } else { near }
    }

    /// A failure of the excerpt as a whole. The message follows its name.
    pub fn fail(&self, problem: &str) -> Finding {
        let start = self.region.span.start;
        self.source.fail(self.sentence(problem), (start > 0).then_some(start))
    }

    /// A failure at one place in the text. The message follows its name.
    pub fn fail_at(&self, offset: usize, problem: &str) -> Finding {
        let place = self.mapped.source_offset(offset).max(self.region.span.start);
        self.source.fail(self.sentence(problem), Some(place))
    }

    /// A failure that shows the first place where the text is not as expected.
    pub fn fail_against(&self, expected: &str, problem: &str) -> Finding {
        let found = difference(expected, self.text());
        self.fail_at(found.offset, &format!("{problem}{}", found.remark)).diff(found.old, found.new)
    }

    fn sentence(&self, problem: &str) -> String {
        let is_qualified = self.name != self.origin().name();
        format!("{}{} {problem}", self.name, if is_qualified { "," } else { "" })
    }
}
