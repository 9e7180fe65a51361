//! Edits to the evidence that land inside a selection.
//!
//! They leave its file, heading and markers in place. Removing those would fail any check at all,
//! and so would prove nothing about this one.

use std::ops::Range;

use super::markdown::sections;
use super::{Excerpt, Origin};
use crate::{Damage, Edit, Evidence};

/// A word for a damage to write, where any word will do.
pub const MARK: &str = "redfirst-damage";
/// How many bytes in and around a capture are searched for a place to damage.
const NEARBY: usize = 200;

impl Excerpt {
    /// Replaces these spans of the text, which must be in order.
    pub fn replace(
        &self,
        evidence: &dyn Evidence,
        spans: &[Range<usize>],
        with: &str,
    ) -> Vec<Edit> {
        let spans: Vec<_> = spans.iter().map(|it| self.mapped.source_span(it.clone())).collect();
        self.splice(evidence, &spans, with)
    }

    /// Removes all of the text, and cuts a heading down to what selects it.
    pub fn clear(&self, evidence: &dyn Evidence) -> Vec<Edit> {
        let source = self.whole(evidence);
        let heading = self.region.span.start..self.region.body;
        let body: Vec<_> = (self.spans.iter())
            .map(|span| span.start.max(heading.end)..span.end)
            .filter(|span| !span.is_empty())
            .collect();
        let mut text = splice(&source, &body, "");
        if let Some(title) = &self.heading {
            let level = sections(&source[heading.clone()]).first().map_or(2, |it| it.level);
            let title = title.trim().trim_start_matches('#').trim_start();
            text.replace_range(heading, &format!("{} {title}\n", "#".repeat(level)));
        }
        self.rewrite(evidence, text)
    }

    /// Moves the heading a level down, or up, unless the section was asked for by its level.
    pub fn relevelled(&self, evidence: &dyn Evidence) -> Vec<Damage> {
        if self.heading.as_ref().is_none_or(|title| title.trim().starts_with('#')) {
            return Vec::new();
        }
        let (source, heading) = (self.whole(evidence), self.region.span.start..self.region.body);
        let Some(old) = sections(&source[heading.clone()]).pop() else { return Vec::new() };
        let damage = |level| {
            let new = format!("{} {}\n", "#".repeat(level), old.title);
            let edits = self.splice(evidence, std::slice::from_ref(&heading), &new);
            Damage::new(format!("changed the level of {}", self.name()), edits)
        };
        [old.level + 1, old.level - 1]
            .into_iter()
            .filter(|it| (1..=6).contains(it))
            .map(damage)
            .collect()
    }

    /// Ways to get this text into the selection. Any one of them may miss.
    pub fn insertions(&self, evidence: &dyn Evidence, text: &str) -> Vec<Vec<Edit>> {
        let source = self.whole(evidence);
        let put = |span: Range<usize>, text: &str| self.splice(evidence, &[span], text);
        let mut ways = Vec::new();
        if let Some(first) = self.captures.first() {
            ways.push(put(first.clone(), text));
            ways.push(put(first.end..first.end, text));
            ways.push(put(first.start..first.start, text));
            ways.extend(self.place_in_capture(&source, first, text).map(|span| put(span, text)));
        }
        let end = if self.source.text.is_some() { self.region.span.end } else { source.len() };
        let newline = |at: usize| if at == 0 || source[..at].ends_with('\n') { "" } else { "\n" };
        ways.push(put(end..end, &format!("{}\n{text}\n", newline(end))));
        // The end may lie in a fence that was left open, and a regex may be anchored to the start.
        let start = self.region.body;
        ways.push(put(start..start, &format!("{}{text}\n\n", newline(start))));
        if self.captures.is_empty() && self.region.span == (0..source.len()) {
            ways.push(self.rewrite(evidence, text.to_owned()));
        }
        let Some(title) = &self.heading else { return ways };
        // A heading would end the section, unless it is deeper or in a fence.
        if text.starts_with('#') {
            let deeper = format!("######{}", text.trim_start_matches('#'));
            for text in [deeper, format!("~~~\n{text}\n~~~")] {
                ways.push(put(start..start, &format!("{}{text}\n", newline(start))));
            }
        }
        if !text.contains('\n') {
            let first = self.region.span.start;
            let end = first + source[first..].lines().next().map_or(0, str::len);
            ways.push(put(end..end, &format!(" {text}")));
            if sections(text).first().is_some_and(|it| it.title.starts_with(title.as_str())) {
                ways.push(put(first..end, text));
            }
        }
        ways
    }

    /// A span inside a capture that the text can replace and still be captured, as the month of a
    /// date can.
    fn place_in_capture(
        &self,
        source: &str,
        capture: &Range<usize>,
        text: &str,
    ) -> Option<Range<usize>> {
        let regex = self.capture.as_ref()?;
        let near = source.floor_char_boundary(capture.start.saturating_sub(NEARBY))
            ..source.ceil_char_boundary(capture.end + NEARBY);
        let is_captured = |span: &Range<usize>| {
            let changed =
                [&source[near.start..span.start], text, &source[span.end..near.end]].concat();
            let (start, end) = (span.start - near.start, span.start - near.start + text.len());
            regex.groups(&changed).iter().any(|groups| {
                let group = groups.iter().skip(usize::from(groups.len() > 1)).flatten().next();
                group.is_some_and(|it| it.start <= start && end <= it.end)
            })
        };
        let starts = capture.clone().take(NEARBY).filter(|_| text.len() <= NEARBY);
        let spans = starts.flat_map(|start| [start..start + text.len(), start..start]);
        spans
            .filter(|it| it.end <= capture.end && source.get(it.clone()).is_some())
            .find(is_captured)
    }

    /// Repeats the lines that hold a span of the text, which keeps whatever a capture needs.
    pub fn repeat(&self, evidence: &dyn Evidence, span: Range<usize>, times: usize) -> Vec<Edit> {
        let source = self.whole(evidence);
        let span = self.mapped.source_span(span);
        let (start, end) =
            (source.floor_char_boundary(span.start), source.ceil_char_boundary(span.end));
        let start = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let end = source[end..].find('\n').map_or(source.len(), |newline| end + newline);
        let copies = format!("{}\n", &source[start..end]).repeat(times);
        let here = start..start;
        self.splice(evidence, &[here], &copies)
    }

    fn whole(&self, evidence: &dyn Evidence) -> String {
        match (&self.source.text, self.origin()) {
            (Some(text), _) => text.clone(),
            (None, Origin::File { at, path }) => evidence.read_text(at, path).unwrap_or_default(),
            (None, _) => String::new(),
        }
    }

    fn splice(&self, evidence: &dyn Evidence, spans: &[Range<usize>], with: &str) -> Vec<Edit> {
        self.rewrite(evidence, splice(&self.whole(evidence), spans, with))
    }

    /// Replaces the whole file or reply.
    fn rewrite(&self, evidence: &dyn Evidence, text: String) -> Vec<Edit> {
        match self.origin() {
            Origin::File { at, path } => vec![Edit::write(at, path, text)],
            Origin::Reply { turns } => (turns.clone())
                .map(|turn| {
                    let replies = (turn == *turns.end()).then(|| text.clone());
                    Edit::SetReplies { turn, replies: replies.into_iter().collect() }
                })
                .collect(),
            Origin::LastMessage { turn } => {
                let mut replies = evidence.replies(*turn).unwrap_or_default();
                replies.pop();
                replies.push(text);
                vec![Edit::SetReplies { turn: *turn, replies }]
            }
            Origin::Stderr { turns } => {
                let mut all = evidence.turns().unwrap_or_default();
                for (turn, number) in all.iter_mut().zip(1..).filter(|it| turns.contains(&it.1)) {
                    let is_last = number == *turns.end();
                    turn.stderr = Some(if is_last { text.clone() } else { String::new() });
                }
                vec![Edit::document("turns", &all)]
            }
        }
    }
}

fn splice(source: &str, spans: &[Range<usize>], with: &str) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for span in spans {
        let start = source.floor_char_boundary(span.start).max(done);
        text += &source[done..start];
        text += with;
        done = source.ceil_char_boundary(span.end).max(start);
    }
    text + &source[done..]
}
