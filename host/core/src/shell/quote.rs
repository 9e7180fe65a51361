//! Quotes text as one word of a shell command.

use std::borrow::Cow;

/// Quotes only where needed, for commands that the user is invited to paste.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:@+=,".contains(c)) {
        return word.into();
    }
    quoted(word).into()
}

/// Always quotes. The exact output is part of scenarios' hashes, so it must not change.
pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
