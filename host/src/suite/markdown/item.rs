//! The text of a list item, taken from the source so that its Markdown stays as typed.

/// What follows the bullet or number, if the line has one. With `spaced`, a space must follow.
fn after_marker(line: &str, spaced: bool) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] =
        if rest.len() < line.len() { &['.', ')'] } else { &['-', '*', '+', '•', '–', '—'] };
    rest.strip_prefix(marks)
        .filter(|rest| !spaced || rest.is_empty() || rest.starts_with([' ', '\t']))
}

/// The index of a line that was meant as the next item but that Markdown joins to this one.
pub fn swallowed_item(source: &str) -> Option<usize> {
    let starts_item = |line: &str| {
        after_marker(line, false).is_some_and(|rest| {
            rest.starts_with([' ', '\u{a0}', '"', '“']) || rest.starts_with(char::is_alphabetic)
        })
    };
    source.lines().skip(1).position(starts_item).map(|index| index + 1)
}

/// Wrapped lines are joined. Paragraphs, inner lists and code fences keep their lines.
pub fn item_text(source: &str) -> String {
    let mut lines = source.lines();
    let first = lines.next().unwrap_or_default();
    let start = after_marker(first.trim_start(), false).unwrap_or(first).trim_start();
    let indent = first.len() - start.len();
    let mut text = String::new();
    let mut fence: Option<&str> = None;
    let mut joinable = false;
    for line in std::iter::once(start).chain(lines.map(|line| dedent(line, indent))) {
        let trimmed = line.trim();
        let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
        let is_fence = marks.len() >= 3 && !trimmed[marks.len()..].contains('`');
        if fence.is_some() || is_fence {
            fence = match fence {
                Some(open) if is_fence && marks.starts_with(open) && marks == trimmed => None,
                open => open.or(Some(marks)),
            };
            text.extend(["\n", line]);
            joinable = false;
        } else if joinable && !trimmed.is_empty() && after_marker(trimmed, true).is_none() {
            text.extend([" ", trimmed]);
        } else {
            text.extend(["\n", line.trim_end()]);
            joinable = !trimmed.is_empty();
        }
    }
    unquote(text.trim()).into()
}

fn dedent(line: &str, indent: usize) -> &str {
    let spaces = line.len() - line.trim_start_matches(' ').len();
    if spaces == 0 { line.strip_prefix('\t').unwrap_or(line) } else { &line[spaces.min(indent)..] }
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

/// The text after `Trap:`, in any case and emphasis.
pub fn trap(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(['*', '_']);
    let rest = text.get(4..).filter(|_| text[..4].eq_ignore_ascii_case("trap"))?;
    let rest = rest.trim_start_matches(['*', '_', ' ']);
    let rest = rest.strip_prefix([':', '—', '–']).or_else(|| rest.strip_prefix("- "))?;
    Some(unquote(rest.trim_start_matches(['*', '_']).trim()))
}
