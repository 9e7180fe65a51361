//! Escapes untrusted text for display, and formats numbers, lists and tables.

use itertools::Itertools;
use serde::Serialize;

/// Control characters, bidi marks, and the two code points that XML forbids.
pub(super) fn is_unsafe(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{fffe}' | '\u{ffff}')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text without terminal escapes, control characters or bidi marks.
pub(super) fn strip_controls(text: &str) -> String {
    // A string sequence (such as OSC) must end on its line, so that an unclosed one hides no text.
    let sequence = regex::regex!(
        r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
    );
    sequence.replace_all(text, "").replace(is_unsafe, "")
}

/// Turns CR and CRLF into LF. `strip_controls` would drop a lone CR, and so join two lines.
pub(super) fn normalize_newlines(text: &str) -> String {
    regex::regex!(r"\r+\n?").replace_all(text, "\n").into()
}

/// Escapes text so that it can neither control a terminal nor send commands to a CI runner that
/// reads the log. Runners obey `::name::` at the start of a line, and `##[name]` or `##vso[name]`
/// anywhere.
pub fn escape(text: &str) -> String {
    let mut safe = String::new();
    for line in strip_controls(text).split_inclusive('\n') {
        // Some runners skip invisible characters when they look for a command.
        let (indent, rest) = line.split_at(line.find(|c: char| c.is_ascii_graphic()).unwrap_or(0));
        let is_command = rest.starts_with("::") && !indent.contains(char::is_alphanumeric);
        safe.extend([indent, if is_command { "\\" } else { "" }, rest]);
    }
    safe.replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}

/// At most `limit` characters, and a note of how many more there were.
pub(super) fn truncate(text: &str, limit: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(limit) else { return text.into() };
    format!("{}… ({})", &text[..end], plural(text[end..].chars().count(), "more character"))
}

/// The text on one line of at most `limit` characters, for a heading or a table cell.
pub(super) fn one_line(text: &str, limit: usize) -> String {
    truncate(&strip_controls(&text.split_whitespace().join(" ")), limit)
}

/// Such as `1 trial` or `2 breaches`.
pub fn plural(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// Such as `… 3 more lines`. None if nothing was left out.
pub(super) fn more(left_out: usize, noun: &str) -> Option<String> {
    (left_out > 0).then(|| format!("… {}", plural(left_out, &format!("more {noun}"))))
}

/// The first few items, and how many more there are.
pub fn short_list(items: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let first = items.by_ref().take(SHOWN).map(|item| item.to_string()).join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// The name that a unit variant has in JSON, so that every format uses the same word.
pub(super) fn serde_name(variant: impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

/// A share as a whole percentage.
pub(super) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub(super) fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis} ms"),
        1..10 => format!("{:.1} s", millis as f64 / 1000.0),
        10..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}

/// Blocks of lines, with a blank line between blocks. Empty blocks are skipped.
pub(super) fn paragraphs(blocks: impl IntoIterator<Item = Vec<String>>) -> String {
    blocks.into_iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).join("\n\n")
}

/// Rows of styled cells, with each column as wide as its widest cell. Empty columns vanish.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let rows = Vec::from_iter(rows);
    let width = |cell: &String| -> usize {
        anstream::adapter::strip_str(cell).map(|piece| piece.chars().count()).sum()
    };
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(width).max();
    let widths: Vec<_> = (0..columns).filter_map(widest).collect();
    let lay_out = |row: &Vec<String>| {
        let used = row.iter().rposition(|cell| width(cell) > 0).map_or(0, |last| last + 1);
        let cells = row[..used].iter().zip(&widths).filter(|(_, wide)| **wide > 0);
        let padded = cells.map(|(cell, wide)| cell.clone() + &" ".repeat(wide - width(cell) + 2));
        padded.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(lay_out).collect()
}

#[cfg(test)]
mod tests {
    use redfirst_core::shell::shell_word;

    use super::*;

    #[test]
    fn escapes_and_bidi_marks_are_removed_and_the_words_stay() {
        for (text, shown) in [
            ("a\x1b[31mb\x1b[2J\x1b[0m", "ab"),
            ("a\x1b]0;title\x07b\x1b]8;;x\x1b\\c", "abc"),
            ("\x1b]never closed\nnext", "never closed\nnext"),
            ("ok\rno\x08\u{9b}\u{202e}\0", "okno"),
            ("tab\tline\ncafé ✓ a::b ## h", "tab\tline\ncafé ✓ a::b ## h"),
        ] {
            assert_eq!(escape(text), shown);
        }
    }

    #[test]
    fn no_line_reads_as_a_workflow_command() {
        assert_eq!(escape("x\n  ::error::y\n::stop::"), "x\n  \\::error::y\n\\::stop::");
        assert_eq!(escape("\u{200b}:\x1b[0m:error::y"), "\u{200b}\\::error::y");
        assert_eq!(escape("see ##[error]y ##vso[task]"), "see ##\\[error]y ##vso\\[task]");
    }

    #[test]
    fn long_text_is_cut_between_characters_and_says_so() {
        assert_eq!(truncate("ééé", 2), "éé… (1 more character)");
        assert_eq!(truncate("ééé", 3), "ééé");
        assert_eq!(short_list(1..=10), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
    }

    #[test]
    fn numbers_are_written_at_a_useful_scale() {
        let times = [999, 1_500, 119_000, 120_000, 7_200_000, 172_800_000].map(duration);
        assert_eq!(times, ["999 ms", "1.5 s", "119 s", "2 min", "2 h", "2 days"]);
        assert_eq!([0.0, 0.004, 1.239].map(dollars), ["$0.00", "$0.0040", "$1.24"]);
        assert_eq!([plural(1, "trial"), plural(2, "breach")], ["1 trial", "2 breaches"]);
    }

    #[test]
    fn a_table_ignores_styles_and_drops_empty_columns() {
        let rows = [["\x1b[1ma\x1b[0m", "", "x"], ["bcd", "", "y"]];
        let rows = rows.map(|row| row.map(String::from).to_vec());
        assert_eq!(table(rows), ["\x1b[1ma\x1b[0m    x", "bcd  y"]);
    }

    #[test]
    fn a_hint_can_be_pasted_into_a_shell() {
        assert_eq!(shell_word("a/b-c:3"), "a/b-c:3");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
    }
}
