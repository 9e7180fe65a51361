//! The text of a list item, taken from the source so that its Markdown stays as typed.

/// What follows the bullet or number, if the line has one. With `spaced`, a space must follow.
fn after_marker(line: &str, spaced: bool) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] =
        if rest.len() < line.len() { &['.', ')'] } else { &['-', '*', '+', '•', '–', '—'] };
    rest.strip_prefix(marks)
        .filter(|rest| !spaced || rest.is_empty() || rest.starts_with([' ', '\t']))
}

/// Whether a leading dash is part of a wrapped sentence. A word processor's bullet may be a long
/// dash too, but a quotation or a capital follows that.
fn is_wrapped_at_a_dash(line: &str) -> bool {
    line.strip_prefix(['–', '—'])
        .is_some_and(|rest| rest.trim_start().starts_with(char::is_lowercase))
}

/// The index of a line that was meant as the next item but that Markdown joins to this one.
pub fn swallowed_item(source: &str) -> Option<usize> {
    let starts_item = |line: &str| {
        !is_wrapped_at_a_dash(line)
            && after_marker(line, false).is_some_and(|rest| {
                rest.starts_with([' ', '\u{a0}', '"', '“']) || rest.starts_with(char::is_alphabetic)
            })
    };
    source.lines().skip(1).position(starts_item).map(|index| index + 1)
}

/// Whether a line was meant as an item, but has the wrong kind of space after its marker.
pub fn is_wrongly_spaced(line: &str) -> bool {
    after_marker(line.trim_start(), false)
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_whitespace() && !c.is_ascii()))
}

pub fn starts_an_item(text: &str) -> bool {
    after_marker(text, true).is_some()
}

pub fn number(line: &str) -> Option<u64> {
    line.trim_start().split(['.', ')']).next()?.parse().ok()
}

/// A line of an item's text: a paragraph, an inner item, or a line of a code fence.
pub struct Line {
    /// The index of its first line in the item's source.
    pub index: usize,
    pub text: String,
    pub kind: LineKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    Text,
    Item,
    Code,
}

impl Line {
    /// What follows the marker of an inner item.
    pub fn item(&self) -> Option<&str> {
        let rest = after_marker(self.text.trim_start(), true)?;
        (self.kind == LineKind::Item).then(|| rest.trim())
    }
}

/// Wrapped lines are joined. Paragraphs, inner lists and code fences keep their lines.
pub fn lines(source: &str) -> Vec<Line> {
    let mut rest = without_last_comments(source).lines();
    let first = rest.next().unwrap_or_default();
    let start = after_marker(first.trim_start(), false).unwrap_or(first).trim_start();
    let indent = first.len() - start.len();
    let comment = start.strip_prefix("<!--").and_then(|rest| rest.split_once("-->"));
    let start = comment.map_or(start, |(_, rest)| rest.trim_start());
    let mut lines: Vec<Line> = Vec::new();
    let mut fence: Option<&str> = None;
    let mut numbers: Vec<u64> = number(first).into_iter().collect();
    let rest = rest.map(|line| match line.len() - line.trim_start_matches(' ').len() {
        0 => line.strip_prefix('\t').unwrap_or(line),
        spaces => &line[spaces.min(indent)..],
    });
    for (index, line) in std::iter::once(start).chain(rest).enumerate() {
        let trimmed = line.trim();
        let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
        let is_fence = marks.len() >= 3 && !trimmed[marks.len()..].contains('`');
        if fence.is_some() || is_fence {
            fence = match fence {
                Some(open) if is_fence && marks.starts_with(open) && marks == trimmed => None,
                open => open.or(Some(marks)),
            };
            lines.push(Line { index, text: line.into(), kind: LineKind::Code });
            continue;
        }
        let open =
            lines.last_mut().filter(|last| last.kind != LineKind::Code && !last.text.is_empty());
        // A wrapped sentence may start with a year, but a list counts from 1 or goes on counting.
        let counts = |number: u64| {
            open.as_ref().is_none_or(|last| last.text.ends_with(':'))
                || number <= 1
                || numbers.iter().rev().take(8).any(|last| *last == number - 1)
        };
        let is_item = index > 0
            && after_marker(trimmed, true).is_some()
            && (!is_wrapped_at_a_dash(trimmed)
                || open
                    .as_ref()
                    .is_none_or(|last| last.kind == LineKind::Item || last.text.ends_with(':')))
            && number(trimmed).is_none_or(counts);
        if is_item {
            numbers.extend(number(trimmed));
        }
        match open {
            Some(last) if !is_item && !trimmed.is_empty() => last.text.extend([" ", trimmed]),
            _ => {
                let kind = if is_item { LineKind::Item } else { LineKind::Text };
                lines.push(Line { index, text: line.trim_end().into(), kind });
            }
        }
    }
    lines
}

pub fn joined(lines: &[Line]) -> String {
    lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n").trim().into()
}

/// An inner item that may have been meant as the next turn, since no `:` or quotes tie it to this.
pub fn ambiguous_inner_item(lines: &[Line]) -> Option<&Line> {
    let at = lines.iter().position(|line| line.kind == LineKind::Item)?;
    let (before, whole) = (joined(&lines[..at]), joined(lines));
    let is_quoted = |text: &str| unquote(text).len() < text.len();
    let is_announced =
        before.ends_with([':', '`', '~']) || (is_quoted(&whole) && !is_quoted(&before));
    (!is_announced).then(|| &lines[at])
}

/// Strips trailing HTML comments. A comment inside quotes or code is not trailing, so it stays.
fn without_last_comments(mut text: &str) -> &str {
    while let Some((before, comment)) =
        text.trim_end().strip_suffix("-->").and_then(|rest| rest.rsplit_once("<!--"))
        && !comment.contains("-->")
    {
        text = before;
    }
    text
}

pub fn without_checkbox(text: &str) -> &str {
    ["[ ] ", "[x] ", "[X] "].iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text)
}

/// Drops the outer quotes, unless they belong to two quotations, as in `"a" or "b"`.
pub fn unquote(text: &str) -> &str {
    for marks in [&['"', '“', '”', '„'][..], &['\'', '‘', '’'], &['«', '»']] {
        let Some(inner) = text.strip_prefix(marks).and_then(|rest| rest.strip_suffix(marks)) else {
            continue;
        };
        let mut quotes = inner.match_indices(marks).map(|(at, mark)| {
            let spaced_before = inner[..at].ends_with(char::is_whitespace);
            (spaced_before, inner[at + mark.len()..].starts_with([' ', ',']))
        });
        let two = quotes.next() == Some((false, true)) && quotes.next_back() == Some((true, false));
        return if two { text } else { inner };
    }
    text
}
