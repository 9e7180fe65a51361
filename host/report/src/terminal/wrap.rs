//! Fits text to the terminal. What goes to a pipe or a file is left whole, for `grep`.

use itertools::Itertools;
use regex::regex;
use textwrap::{Options, WordSplitter};

const NARROWEST: usize = 40;

/// None unless the stream is a terminal.
pub fn width_of(stream: impl std::os::fd::AsFd) -> Option<usize> {
    terminal_size::terminal_size_of(stream).map(|(width, _)| usize::from(width.0).max(NARROWEST))
}

/// Wraps each long line under its own start. A command, a check or a row of Markdown is meant to be
/// copied, and a diff to be compared, so the terminal is left to fold those.
pub fn wrap(text: &str, width: Option<usize>) -> String {
    let Some(width) = width else { return text.into() };
    let is_copied = regex!(r"^\s*([-+|]|\d+ \||add: |redfirst |\S+( \S+){0,2}: redfirst )");
    let wrap_line = |line: &str| {
        let plain = anstream::adapter::strip_str(line).to_string();
        if is_copied.is_match(&plain) {
            return line.to_owned();
        }
        let indent = " ".repeat((plain.len() - plain.trim_start().len() + 2).min(width / 2));
        let options = Options::new(width).subsequent_indent(&indent).break_words(false);
        textwrap::fill(line, options.word_splitter(WordSplitter::NoHyphenation))
    };
    text.split('\n').map(wrap_line).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_wrapped_under_its_start_and_a_command_is_not() {
        assert_eq!(
            wrap("  \x1b[1mone\x1b[0m two-three four", Some(15)),
            "  \x1b[1mone\x1b[0m two-three\n    four"
        );
        for whole in
            ["  more: redfirst show a b c", "- a line that was lost", "   add: exists: a b c"]
        {
            assert_eq!(wrap(whole, Some(15)), whole);
        }
        assert_eq!(wrap("one two three four five", None), "one two three four five");
    }
}
