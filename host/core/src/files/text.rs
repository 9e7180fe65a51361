//! Bytes as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The first bytes of a regular file. Links are followed.
pub fn read_prefix(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    // Opening a FIFO would block for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. The flag is true if any bytes were invalid.
pub fn decode(bytes: &[u8]) -> (String, bool) {
    let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(bytes);
    (strip_bom(&text).into(), has_invalid_bytes)
}

pub fn strip_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The text between `<tag>` and `</tag>`.
pub fn between_tags<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
}

/// Collapses whitespace. Longer text is cut to `most` characters, and `mark` is appended.
pub fn truncate_line(text: &str, most: usize, mark: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    words.char_indices().nth(most).map_or(words.clone(), |(end, _)| words[..end].to_owned() + mark)
}
