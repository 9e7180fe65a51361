//! Keeps messages short, whatever the size of the evidence.

const QUOTE_CHARS: usize = 120;
const LISTED: usize = 8;
const TAIL_LINES: usize = 15;

/// At most `limit` characters, with an ellipsis if that is not all.
pub fn clip(text: &str, limit: usize) -> String {
    let mut chars = text.chars();
    let mut kept = String::new();
    for char in chars.by_ref().take(limit) {
        match super::mapped::bad_byte(char) {
            Some(byte) => kept += &format!("\\x{byte:02x}"),
            None => kept.push(char),
        }
    }
    if chars.next().is_some() {
        kept.push('…');
    }
    kept
}

/// On one line, in double quotes.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", clip(text, QUOTE_CHARS).replace('\n', "\\n").replace('\r', "\\r"))
}

/// The first few, and how many more there are.
pub fn list<T: AsRef<str>>(items: &[T]) -> String {
    let shown: Vec<_> = items.iter().take(LISTED).map(|it| clip(it.as_ref(), 200)).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// As in `1 file` and `2 files`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The end of a program's output, under its name, to follow a message. Nothing if it is blank.
pub fn tail(name: &str, output: &str) -> String {
    let mut lines: Vec<_> = output.trim_end().lines().rev().take(TAIL_LINES + 1).collect();
    if let Some(earlier) = lines.get_mut(TAIL_LINES) {
        *earlier = "…";
    }
    let shown: String = lines.iter().rev().map(|it| format!("\n  {}", clip(it, 300))).collect();
    if lines.is_empty() { shown } else { format!("\n{name}:{shown}") }
}
