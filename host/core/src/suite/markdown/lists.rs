//! The list items of a Markdown scenario: turns, criteria and traps.

use super::heading::{self, HEADINGS, Section};
use super::item::{self, Line};
use super::reader::Reader;
use super::trap::trap;
use crate::diagnostic::Place;
use crate::suite::Node;

impl Reader<'_> {
    pub(super) fn item(&mut self) {
        let (at, source) = (self.block.start, self.source());
        let (lines, place) = (item::lines(source), self.place(at));
        let number = item::number(source).unwrap_or(0);
        let follows = number.abs_diff(std::mem::replace(&mut self.number, number)) <= 1;
        if matches!(self.section, Section::When | Section::Judged) && number >= 100 && !follows {
            self.refuse(
                &format!("`{number}` would start a new item, and be lost from the text"),
                "if this is a wrapped line, indent it; otherwise number the items in order",
            );
        }
        if matches!(self.section, Section::When | Section::Judged)
            && let Some(index) = item::swallowed_item(source)
        {
            self.mistakes.add(
                &below(&place, index),
                "this line would be joined to the item above it",
                "start an item with `1. ` or `- ` and an ordinary space; indent a wrapped line",
            );
        }
        if let Some(lazy) = source
            .lines()
            .skip(1)
            .find(|line| !line.starts_with(' ') && heading::is_malformed_heading(line))
        {
            let start = at + source.find(lazy).unwrap_or_default();
            self.refuse_malformed_headings(start..start + lazy.len());
        }
        let quoted = source.split_once(' ').is_some_and(|(_, rest)| rest.starts_with(['"', '“']));
        let text = item::joined(&lines);
        self.is_item_open = item::unquote(&text).len() == text.len();
        let text = item::unquote(&text);
        let own_trap = trap(text).map(|_| 0);
        let any_trap = own_trap.or_else(|| inner_trap(&lines).map(|line| line.index));
        match (self.section, any_trap) {
            (Section::When, _) => {
                if let Some(line) = item::ambiguous_inner_item(&lines) {
                    self.mistakes.add(
                        &below(&place, line.index),
                        "this item is indented, so it would be sent as part of the turn above",
                        "unindent it to make it a turn; to send both as one, end the line \
                         above with `:` or put them in one pair of quotes",
                    );
                }
                self.found.turns.push(Node::text(text, &place));
            }
            (Section::Judged, _) => self.criteria(&lines, &place),
            (Section::Deterministic, None) => self.note_deterministic_prose(),
            (Section::Deterministic | Section::Unknown, Some(index)) => self.mistakes.add(
                &below(&place, index),
                "the judge would not see this trap",
                "move it under `## Then — judged`",
            ),
            (Section::Unknown, None) if quoted => self.refuse(
                "this looks like a turn or a criterion, but its heading is not one that is run",
                &format!(
                    "move it directly under {HEADINGS}; or, if it is prose, do not start it \
                     with a quotation"
                ),
            ),
            (Section::Unknown, None) => self.refuse_if_for_the_judge(),
            (Section::Prose, _) => {}
        }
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
            self.mistakes.add(
                &below(place, line.index),
                "this trap is inside another criterion, so the judge would take it as wanted",
                "unindent it, to make it an item of its own",
            );
        } else {
            self.found.criteria.push(Node::text(plain(&item::joined(lines)), place));
        }
    }
}

fn below(place: &Place, lines: usize) -> Place {
    Place { line: place.line + lines as u32, ..place.clone() }
}

fn inner_trap(lines: &[Line]) -> Option<&Line> {
    lines.iter().find(|line| line.item().is_some_and(|text| trap(item::unquote(text)).is_some()))
}
