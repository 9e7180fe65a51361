//! Extracting JSON objects from a body as it streams, in bounded memory.

use memchr::{memchr, memchr2};
use serde_json::Value;

use super::digest::TextDigest;

/// An object that is larger even without its long strings cannot be read.
const MAX_KEPT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct ScannedObject {
    kept: Vec<u8>,
    /// Its size in the body, and how much of that was in omitted strings.
    pub size: usize,
    pub omitted_bytes: usize,
}

impl ScannedObject {
    pub fn parse(&self) -> Option<Value> {
        serde_json::from_slice(&self.kept).ok()
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.kept.len() < MAX_KEPT_BYTES {
            self.kept.extend_from_slice(bytes);
        }
    }
}

/// Finds the outermost objects, whether they come alone, in an array or one after another. A long
/// string is replaced by its digest.
pub struct ObjectScanner {
    max_string_bytes: usize,
    object: ScannedObject,
    depth: usize,
    string: Option<OpenString>,
}

struct OpenString {
    start: usize,
    length: usize,
    is_escaped: bool,
    /// None while the string is short enough to keep.
    digest: Option<TextDigest>,
}

impl ObjectScanner {
    pub fn new(max_string_bytes: usize) -> Self {
        Self { max_string_bytes, object: ScannedObject::default(), depth: 0, string: None }
    }

    /// The size so far of an object that has not ended.
    pub fn unfinished(&self) -> usize {
        self.object.size
    }

    pub fn feed(&mut self, mut bytes: &[u8], found: &mut impl FnMut(ScannedObject)) {
        while !bytes.is_empty() {
            if self.depth == 0 {
                let Some(start) = memchr(b'{', bytes) else { return };
                bytes = &bytes[start..];
            }
            let used = self.step(bytes);
            self.object.size += used;
            bytes = &bytes[used..];
            if self.depth == 0 {
                self.flush(found);
            }
        }
    }

    fn flush(&mut self, found: &mut impl FnMut(ScannedObject)) {
        let object = std::mem::replace(self, Self::new(self.max_string_bytes)).object;
        if object.size > 0 {
            found(object);
        }
    }

    /// Returns how many bytes it used.
    fn step(&mut self, bytes: &[u8]) -> usize {
        let (object, first) = (&mut self.object, bytes[0]);
        match &mut self.string {
            Some(string) if string.is_escaped || first != b'"' => {
                let is_plain = !string.is_escaped && first != b'\\';
                let used =
                    if is_plain { memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()) } else { 1 };
                string.is_escaped = !string.is_escaped && first == b'\\';
                string.length += used;
                if string.length <= self.max_string_bytes {
                    object.keep(&bytes[..used]);
                    return used;
                }
                let digest = string.digest.get_or_insert_with(|| {
                    let mut digest = TextDigest::default();
                    digest.feed(object.kept.get(string.start..).unwrap_or_default());
                    digest
                });
                digest.feed(&bytes[..used]);
                return used;
            }
            Some(string) => {
                if let Some(digest) = &string.digest {
                    object.omitted_bytes += string.length;
                    object.kept.truncate(string.start);
                    object.keep(digest.to_string().as_bytes());
                }
                self.string = None;
            }
            None if first == b'"' => {
                let start = object.kept.len() + 1;
                self.string =
                    Some(OpenString { start, length: 0, is_escaped: false, digest: None });
            }
            None if first == b'{' => self.depth += 1,
            None if first == b'}' => self.depth -= 1,
            None => {}
        }
        object.keep(&[first]);
        1
    }
}

/// The parser's state within a line of server-sent events.
#[derive(Clone, Copy, Default)]
pub enum SseState {
    #[default]
    Start,
    /// With the part of `data:` that is still to come.
    Name(&'static [u8]),
    Data,
    Other,
}

impl SseState {
    /// Passes only the events' `data` fields to the scanner.
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        data: &mut ObjectScanner,
        found: &mut impl FnMut(ScannedObject),
    ) {
        while let Some(&first) = bytes.first() {
            let mut used = 1;
            *self = match (*self, first) {
                (Self::Start, b'\n') => {
                    data.flush(found);
                    Self::Start
                }
                (_, b'\n') => Self::Start,
                // The bytes past ASCII are a byte-order mark.
                (Self::Start, b'\r' | 0x80..) => Self::Start,
                (Self::Start, b'd') => Self::Name(b"ata:"),
                (Self::Name([b':']), b':') => Self::Data,
                (Self::Name([next, rest @ ..]), _) if *next == first => Self::Name(rest),
                (Self::Data, _) => {
                    used = memchr(b'\n', bytes).unwrap_or(bytes.len());
                    data.feed(&bytes[..used], found);
                    Self::Data
                }
                _ => Self::Other,
            };
            bytes = &bytes[used..];
        }
    }
}
