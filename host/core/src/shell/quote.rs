//! Text as one word of a shell command.

use std::borrow::Cow;

/// One word of a shell command that the user is invited to paste.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:@+=,".contains(c)) {
        return word.into();
    }
    quoted(word).into()
}

/// In quotes whatever it holds. Scenarios' hashes depend on this very spelling.
pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
