//! From a whole file or reply to the selected text, in this order: `section`, `between`, `added`,
//! `prose`, `whitespace`, `capture`. What is captured is collapsed once more.

use std::ops::Range;
use std::sync::Arc;

use super::excerpt::Source;
use super::mapped::Mapped;
use super::markdown::title;
use super::markdown::{self, bare, line_spans};
use super::pattern::dialect::needs_lines;
use super::wording::{list, quote};
use super::{Dialect, Excerpt, Pattern, Reading, Selection, Whitespace, diff};
use crate::Result;

pub(super) struct Narrowing<'a> {
    selection: &'a Selection,
    capture: Option<Arc<Pattern>>,
    /// Whether `collapse` comes before the capture too.
    collapses_first: bool,
    reading: Reading,
}

/// The stretch of a source that `section` and `between` pick.
#[derive(Clone, Debug)]
pub(super) struct Region {
    pub span: Range<usize>,
    /// Where it starts, less any heading.
    pub body: usize,
}

/// Why there is no region, and the offset to point at.
type Miss = (String, Option<usize>);

impl<'a> Narrowing<'a> {
    pub fn new(selection: &'a Selection, reading: Reading) -> Result<Self, String> {
        let is_one_line = |text: &String| !text.trim().is_empty() && !text.trim().contains('\n');
        if selection.section.as_ref().is_some_and(|section| !is_one_line(section)) {
            return Err("`section`: give the text of one heading".into());
        }
        if selection.between.as_ref().is_some_and(|it| it.len() != 2 || !it.iter().all(is_one_line))
        {
            return Err("`between`: give two markers, each a whole line, as [START, END]".into());
        }
        let compile = |dialect| {
            let regex = |it: &String| Pattern::regex_in(dialect, "capture", it, selection.case);
            selection.capture.as_ref().map(regex).transpose()
        };
        let mut capture = compile(Dialect::Lines)?;
        let mut collapses_first = selection.whitespace == Whitespace::Collapse;
        // In collapsed text `^` would match once, and `.*` would swallow all the rest.
        if collapses_first && capture.as_ref().is_some_and(|it| needs_lines(&it.hir)) {
            (capture, collapses_first) = (compile(Dialect::Wrapped)?, false);
        }
        Ok(Self { selection, capture: capture.map(Arc::new), collapses_first, reading })
    }

    /// `old` is the file at the baseline, for `added`.
    pub fn apply(&self, source: Source, old: Option<&str>) -> Result<Excerpt> {
        let selection = self.selection;
        let text = source.text.as_deref().unwrap_or_default();
        let region = self.region(text).map_err(|(problem, offset)| {
            source.fail(format!("{} {problem}", source.origin.name()), offset)
        })?;

        let mut spans = vec![region.span.clone()];
        if let Some(old) = old
            && let Ok(old_region) = self.region(old)
        {
            spans = added_lines(&old[old_region.span], text, region.span.clone());
        }
        if selection.prose {
            spans = intersect(&spans, &prose(text, &source.breaks));
        }
        // Captures are never verbatim: `(.*)$` would pick up each carriage return.
        let reading = self.capture.as_deref().map_or(self.reading, Pattern::reading);
        let mut mapped = Mapped::of(text, &spans, reading);
        if selection.whitespace == Whitespace::Unwrap {
            mapped = markdown::unwrap(&mapped, &source.breaks);
        }
        let name = source.origin.name() + &selection.qualifier();
        let mut captures = Vec::new();
        let collapses = selection.whitespace == Whitespace::Collapse;
        if let Some(pattern) = &self.capture {
            if self.collapses_first {
                mapped = markdown::collapse_mapped(&mapped);
            }
            (mapped, captures) = capture(pattern, &mapped, collapses);
            if captures.is_empty() {
                return Err(source.fail(format!("{name}: there are none"), None).into());
            }
        }
        if collapses && selection.keeps_lines {
            mapped = collapse_lines(&mapped);
        } else if collapses {
            mapped = markdown::collapse_mapped(&mapped);
        }
        let heading = selection.section.clone().filter(|_| region.body > region.span.start);
        let capture = self.capture.clone();
        Ok(Excerpt {
            source,
            name,
            region,
            heading,
            spans,
            capture,
            captures,
            mapped,
            is_collapsed: collapses,
        })
    }

    fn region(&self, text: &str) -> Result<Region, Miss> {
        let mut region = Region { span: 0..text.len(), body: 0 };
        if let Some(wanted) = &self.selection.section {
            region = self.section(text, wanted)?;
        }
        if let Some([start, end]) = self.selection.between.as_deref() {
            let span = between(text, region.span, start.trim(), end.trim())?;
            region = Region { body: span.start, span };
        }
        Ok(region)
    }

    fn section(&self, text: &str, written: &str) -> Result<Region, Miss> {
        // People copy the hashes along with the heading, and then they mean that level.
        let (level, wanted) = match written.trim().split_once(' ') {
            Some((hashes, rest)) if hashes.bytes().all(|it| it == b'#') => {
                (Some(hashes.len()), rest)
            }
            _ => (None, written),
        };
        let plain = |title: &str| self.selection.case.fold(&title::plain(title));
        let wanted = plain(wanted);
        let sections = markdown::sections(text);
        let mut found = sections.iter().filter(|section| {
            let title = plain(&section.title);
            let rest = title.strip_prefix(&wanted);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ':']))
                && level.is_none_or(|level| level == section.level)
        });
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(Region { span: only.span.clone(), body: only.body }),
            (Some(first), Some(second)) => {
                let titles = format!("{} and {}", quote(&first.title), quote(&second.title));
                let problem = format!("has more than one section {written}: {titles}");
                Err((problem, Some(second.span.start)))
            }
            (None, _) if sections.is_empty() => {
                Err((format!("has no section {written}, nor any heading"), None))
            }
            (None, _) => {
                let titles: Vec<_> = sections.iter().map(|it| quote(&it.title)).collect();
                Err((format!("has no section {written}; it has {}", list(&titles)), None))
            }
        }
    }
}

fn between(text: &str, within: Range<usize>, start: &str, end: &str) -> Result<Range<usize>, Miss> {
    let is = |line: &Range<usize>, marker: &str| bare(&text[line.clone()]).trim() == marker;
    let mut lines = line_spans(text, within);
    let Some(first) = lines.find(|line| is(line, start)) else {
        return Err((format!("has no line {}", quote(start)), None));
    };
    let Some(last) = lines.find(|line| is(line, end)) else {
        let problem = format!("has no line {} after {}", quote(end), quote(start));
        return Err((problem, Some(first.start)));
    };
    // A second block would go unchecked. One marker for both ends, as with `---`, means the first.
    match lines.find(|line| start != end && is(line, start)) {
        Some(again) => Err((format!("has the marker {} twice", quote(start)), Some(again.start))),
        None => Ok(first.end..last.start),
    }
}

fn added_lines(old: &str, text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let spans: Vec<_> = line_spans(text, within).collect();
    let old_lines: Vec<_> = old.split_inclusive('\n').map(bare).collect();
    let new_lines: Vec<_> = spans.iter().map(|span| bare(&text[span.clone()])).collect();
    let diff = diff::lines(&old_lines, &new_lines);
    let added = spans.into_iter().zip(0..).filter(|&(_, index)| diff.is_added(index));
    added.map(|(span, _)| span).collect()
}

/// Each message is read on its own, so that a fence left open in one does not hide the next.
fn prose(text: &str, breaks: &[usize]) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for &end in breaks.iter().chain([&text.len()]) {
        let found = markdown::prose(&text[start..end]);
        spans.extend(found.into_iter().map(|span| start + span.start..start + span.end));
        start = end;
    }
    spans
}

fn intersect(mut one: &[Range<usize>], mut other: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut shared = Vec::new();
    while let (Some(left), Some(right)) = (one.first(), other.first()) {
        let overlap = left.start.max(right.start)..left.end.min(right.end);
        shared.extend((!overlap.is_empty()).then_some(overlap));
        if left.end < right.end { one = &one[1..] } else { other = &other[1..] }
    }
    shared
}

fn collapse_lines(from: &Mapped) -> Mapped {
    let mut lines = Mapped::default();
    for line in line_spans(&from.text, 0..from.text.len()) {
        lines.copy_words(from, line.clone());
        if from.text[line.clone()].ends_with('\n') {
            lines.copy(from, line.end - 1..line.end);
        }
    }
    lines
}

/// The captures, one per line, and where each lies in the source.
fn capture(pattern: &Pattern, from: &Mapped, collapses: bool) -> (Mapped, Vec<Range<usize>>) {
    let (mut lines, mut places) = (Mapped::default(), Vec::new());
    for groups in pattern.groups(&from.text) {
        // Of `(a)|(b)`, whichever took part.
        let group = groups.iter().skip(usize::from(groups.len() > 1)).flatten().next();
        let Some(group) = group.filter(|_| groups[0].as_ref().is_some_and(|it| !it.is_empty()))
        else {
            continue;
        };
        places.push(from.source_span(group.clone()));
        let copy = if collapses { Mapped::copy_words } else { Mapped::copy };
        copy(&mut lines, from, group.clone());
        lines.separate('\n');
    }
    (lines, places)
}
