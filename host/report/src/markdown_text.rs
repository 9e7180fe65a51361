//! Escapes untrusted text for Markdown.

use crate::text::one_line;

/// The most characters that are kept of one piece of text.
const WIDTH: usize = 600;

pub fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The text on one line, escaped so that it creates no markup, link or mention, even in a table.
pub fn inline(text: &str) -> String {
    let chars: Vec<_> = entities(&one_line(text, WIDTH)).chars().collect();
    let is_word =
        |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut safe = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let is_inside_word = is_word(at.checked_sub(1)) && is_word(Some(at + 1));
        match c {
            '_' if is_inside_word => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' => safe.extend(['\\', c]),
            '@' => safe += "@<!-- -->",
            _ => safe.push(c),
        }
    }
    safe
}

/// Inside a code span, GitHub creates no markup, link or mention, even for a bare URL.
pub fn code_span(text: &str) -> String {
    let text = one_line(text, WIDTH);
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest + 1);
    format!("{ticks} {text} {ticks}")
}
