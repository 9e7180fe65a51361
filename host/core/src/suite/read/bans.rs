//! YAML can add a character that the author does not see. A check that requires the text then fails
//! and gets fixed, but a ban on it passes for ever. This is checked while parsing, because only the
//! parser knows how a value was quoted.

use saphyr_parser::ScalarStyle;

use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, PartialEq)]
pub enum Ban {
    Text,
    Regex,
}

impl Ban {
    pub fn under(key: &str) -> Option<Self> {
        match &*key.replace('_', "-") {
            "not-contains" => Some(Self::Text),
            "not-matches" | "tool-not-used" | "skill-not-used" | "stub-called" => Some(Self::Regex),
            _ => None,
        }
    }

    pub fn refuse_invisible_characters(
        self,
        text: &str,
        style: ScalarStyle,
    ) -> Result<(), Diagnostic> {
        let is_regex = self == Self::Regex;
        let is_one_line = text.strip_suffix('\n').is_some_and(|line| !line.contains('\n'));
        let ignores_spaces = is_regex && text.starts_with("(?x");
        let (cause, remedy) = match style {
            ScalarStyle::DoubleQuoted if is_regex && text.contains('\u{8}') => (
                "in double quotes, YAML reads `\\b` as a backspace, not as a word's edge",
                "put the regex in 'single quotes'; there, `\\x08` is a backspace",
            ),
            ScalarStyle::Literal | ScalarStyle::Folded if is_one_line && !ignores_spaces => (
                "YAML ends this block with a line break, so it would match only at a line's end",
                "start it with `>-` or `|-`; if the break is meant, write \"text\\n\"",
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::new(cause).remedy(remedy))
    }
}
