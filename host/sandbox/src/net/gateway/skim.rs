//! Picking JSON objects out of a body as it passes, in bounded memory.

use memchr::{memchr, memchr2};
use serde_json::Value;

/// Stands for a string that was too long to keep. It is not a character that any text should hold.
pub const LEFT_OUT: &str = "\u{ffff}";
/// An object that is larger even without its long strings cannot be read.
const MAX_KEPT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Object {
    kept: Vec<u8>,
    /// How many bytes it took in the body, and how many of those were in strings left out.
    pub size: usize,
    pub left_out: usize,
}

impl Object {
    pub fn parse(&self) -> Option<Value> {
        serde_json::from_slice(&self.kept).ok()
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.kept.len() < MAX_KEPT_BYTES {
            self.kept.extend_from_slice(bytes);
        }
    }
}

/// Finds the outermost objects, be they alone, in an array or one after another.
pub struct Skimmer {
    longest_string: usize,
    object: Object,
    depth: usize,
    string: Option<OpenString>,
}

struct OpenString {
    start: usize,
    length: usize,
    is_escaped: bool,
}

impl Skimmer {
    pub fn new(longest_string: usize) -> Self {
        Self { longest_string, object: Object::default(), depth: 0, string: None }
    }

    /// The size so far of an object that has not ended.
    pub fn unfinished(&self) -> usize {
        self.object.size
    }

    pub fn feed(&mut self, mut bytes: &[u8], found: &mut impl FnMut(Object)) {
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

    fn flush(&mut self, found: &mut impl FnMut(Object)) {
        let object = std::mem::replace(self, Self::new(self.longest_string)).object;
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
                if string.length <= self.longest_string {
                    object.keep(&bytes[..used]);
                }
                return used;
            }
            Some(string) => {
                if string.length > self.longest_string {
                    object.left_out += string.length;
                    object.kept.truncate(string.start);
                    object.keep(LEFT_OUT.as_bytes());
                }
                self.string = None;
            }
            None if first == b'"' => {
                let start = object.kept.len() + 1;
                self.string = Some(OpenString { start, length: 0, is_escaped: false });
            }
            None if first == b'{' => self.depth += 1,
            None if first == b'}' => self.depth -= 1,
            None => {}
        }
        object.keep(&[first]);
        1
    }
}

/// The place in a line of server-sent events.
#[derive(Clone, Copy, Default)]
pub enum EventLine {
    #[default]
    Start,
    /// With the part of `data:` that is still to come.
    Name(&'static [u8]),
    Data,
    Other,
}

impl EventLine {
    /// Gives the skimmer the events' data, and nothing else.
    pub fn feed(&mut self, mut bytes: &[u8], data: &mut Skimmer, found: &mut impl FnMut(Object)) {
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
