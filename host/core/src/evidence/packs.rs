//! Packs hold many small blobs in one file, since creating a file costs more than writing to it.
//!
//! A pack's first line is a JSON list of `[hash, size]`. The contents follow it, in that order.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use cap_std::fs::Dir;

use crate::files::open_regular;
use crate::model::Hash;

pub(super) const PACKS: &str = "packs";

/// Where a packed blob is.
#[derive(Clone)]
pub(super) struct Packed {
    /// Relative to the folder of blobs.
    pub path: Arc<str>,
    start: u64,
    size: u64,
}

impl Packed {
    pub fn read(&self, dir: &Dir) -> io::Result<Vec<u8>> {
        let file = open_regular(dir, &*self.path)?.into_std();
        if self.start.saturating_add(self.size) > file.metadata()?.len() {
            return Err(io::Error::other(format!("{} is damaged", self.path)));
        }
        let mut bytes = vec![0; self.size as usize];
        file.read_exact_at(&mut bytes, self.start).map(|()| bytes)
    }
}

/// What the packs of one run hold.
#[derive(Default)]
pub(super) struct PackIndex(HashMap<Hash, Packed>);

impl PackIndex {
    /// A pack that cannot be read is skipped. Reading one of its blobs then gives the error.
    pub fn of(dir: &Dir) -> Self {
        let mut index = Self::default();
        for entry in dir.read_dir(PACKS).into_iter().flatten().flatten() {
            let _ = index.add(dir, &format!("{PACKS}/{}", entry.file_name().to_string_lossy()));
        }
        index
    }

    pub fn add(&mut self, dir: &Dir, path: &str) -> io::Result<()> {
        let mut head = String::new();
        let mut start = BufReader::new(open_regular(dir, path)?).read_line(&mut head)? as u64;
        let path: Arc<str> = path.into();
        for (hash, size) in serde_json::from_str::<Vec<(Hash, u64)>>(&head)? {
            self.0.insert(hash, Packed { path: path.clone(), start, size });
            start = start.saturating_add(size);
        }
        Ok(())
    }

    pub fn find(&self, hash: Hash) -> Option<Packed> {
        self.0.get(&hash).cloned()
    }
}

/// A pack that is being filled.
#[derive(Default)]
pub(super) struct Pack {
    sizes: Vec<(Hash, u64)>,
    pub contents: Vec<u8>,
}

impl Pack {
    pub fn push(&mut self, hash: Hash, bytes: &[u8]) {
        self.sizes.push((hash, bytes.len() as u64));
        self.contents.extend_from_slice(bytes);
    }

    pub fn is_intact(stored: &[u8]) -> bool {
        let (head, mut rest) =
            stored.split_at(memchr::memchr(b'\n', stored).map_or(0, |at| at + 1));
        let is_next = |(hash, size): (Hash, usize)| {
            rest.split_off(..size).is_some_and(|content| Hash::of(content) == hash)
        };
        serde_json::from_slice::<Vec<_>>(head).is_ok_and(|list| list.into_iter().all(is_next))
    }

    /// Its first line, whose hash is its name. None if it is empty.
    pub fn head(&self) -> Option<Vec<u8>> {
        let list = serde_json::to_string(&self.sizes).ok()?;
        (!self.sizes.is_empty()).then(|| (list + "\n").into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pack_that_is_cut_short_or_altered_is_not_intact() {
        let mut pack = Pack::default();
        assert_eq!(pack.head(), None);
        for content in [&b"one\n"[..], b"", b"three"] {
            pack.push(Hash::of(content), content);
        }
        let mut stored = [pack.head().unwrap(), pack.contents].concat();
        assert!(Pack::is_intact(&stored));
        assert!((0..stored.len()).all(|length| !Pack::is_intact(&stored[..length])));
        *stored.last_mut().unwrap() ^= 1;
        assert!(!Pack::is_intact(&stored));
    }
}
