//! Reads text files, whatever their encoding and line ends.

use std::io::ErrorKind;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Place, mistake};
use crate::files::{decode, read_prefix};

pub const FENCE_REMEDY: &str =
    "remove the lines of backticks: they belong to Markdown, not to this file";

pub fn read_text(root: &Path, file: &str, most_bytes: u64) -> Result<String, Diagnostic> {
    decode_text(&read_bytes(root, file, most_bytes)?, file)
}

pub fn read_bytes(root: &Path, file: &str, most_bytes: u64) -> Result<Vec<u8>, Diagnostic> {
    let mistake = match read_prefix(&root.join(file), most_bytes.saturating_add(1)) {
        Ok(bytes) if bytes.len() as u64 <= most_bytes => return Ok(bytes),
        Ok(_) => mistake!("{file} is larger than the limit of {most_bytes} bytes")
            .remedy("split it, or raise `file-bytes` under `[limits]` in redfirst.toml"),
        Err(error) if error.kind() == ErrorKind::Other => {
            mistake!("{file} is not a regular file")
        }
        Err(error) => mistake!("cannot read {file}: {error}"),
    };
    Err(mistake.at(&Place::file(file)))
}

/// Decodes a file, removes its byte-order mark and converts its line ends to `\n`.
pub fn decode_text(bytes: &[u8], file: &str) -> Result<String, Diagnostic> {
    let (text, has_invalid_bytes) = decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // The YAML parser would take a NUL for the end of the file, and lose what follows.
    let (at, cause) = if let Some(at) = text.find('\0') {
        (at, "holds a NUL byte, as UTF-16 with no byte-order mark does")
    } else if has_invalid_bytes && let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        (at, "is not UTF-8; it may be Windows-1252 or Latin-1")
    } else {
        return Ok(text);
    };
    let place = Lines::new(&text, file).place(at);
    Err(mistake!("{file} {cause}").at(&place).remedy("save it with the UTF-8 encoding"))
}

/// Splits Markdown into front matter and body. The front matter keeps its opening `---`, to
/// preserve line numbers, and is empty if there is none. None if it is never closed.
pub fn front_matter(text: &str) -> Option<(&str, &str)> {
    let is_rule =
        |line: &str| line.starts_with("---") && line.trim_end().bytes().all(|byte| byte == b'-');
    let mut offset = 0;
    let mut opened = false;
    for line in text.split_inclusive('\n') {
        if opened && (is_rule(line) || line.trim_end() == "...") {
            return Some((&text[..offset], &text[offset + line.len()..]));
        }
        if !opened && !line.trim().is_empty() {
            if line.trim_end() != "---" {
                break;
            }
            opened = true;
        }
        offset += line.len();
    }
    (!opened).then_some(("", text))
}

/// Turns byte offsets into places.
#[derive(Default)]
pub struct Lines {
    file: Place,
    starts: Vec<usize>,
}

impl Lines {
    pub fn new(text: &str, file: &str) -> Self {
        let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        Self { file: Place::file(file), starts: starts.collect() }
    }

    pub fn place(&self, offset: usize) -> Place {
        let line = self.starts.partition_point(|start| *start <= offset) as u32;
        Place { line, ..self.file.clone() }
    }
}
