//! Paths as text.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Write;
use std::path::Path;

/// In a name that is not UTF-8, each bad byte and each `%` is written `%XX`.
pub fn escape_name(name: &OsStr) -> Cow<'_, str> {
    if let Some(text) = name.to_str() {
        return text.into();
    }
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text.push_str(&chunk.valid().replace('%', "%25"));
        for byte in chunk.invalid() {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text.into()
}

pub fn escape_path(path: &Path) -> String {
    path.iter().map(escape_name).collect::<Vec<_>>().join("/")
}

/// `path` relative to `folder`, or empty if they are equal. An empty `folder` is the root.
pub fn strip_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

pub fn join(folder: &str, name: &str) -> String {
    match (folder, name) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{folder}/{name}"),
    }
}

/// The entries of a sorted map whose paths are at or below `folder`.
pub fn entries_under<'a, T>(
    map: &'a std::collections::BTreeMap<String, T>,
    folder: &'a str,
) -> impl Iterator<Item = (&'a String, &'a T)> {
    use std::ops::Bound::{Included, Unbounded};
    map.range::<str, _>((Included(folder), Unbounded))
        .take_while(move |(path, _)| path.starts_with(folder))
        .filter(move |(path, _)| strip_folder(path, folder).is_some())
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn only_names_that_are_not_utf8_are_escaped() {
        assert_eq!(escape_path(Path::new(OsStr::from_bytes(b"5%/caf\xe9 5%"))), "5%/caf%E9 5%25");
    }

    #[test]
    fn a_folder_does_not_hold_its_longer_named_sibling() {
        assert_eq!(strip_folder("docs/a", "docs"), Some("a"));
        assert_eq!(strip_folder("docs", "docs"), Some(""));
        assert_eq!(strip_folder("docs2/a", "docs"), None);
        assert_eq!(strip_folder("docs/a", ""), Some("docs/a"));
    }
}
