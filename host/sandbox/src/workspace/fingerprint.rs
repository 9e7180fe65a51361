//! Detects whether a file has changed. Where the file system's times are reliable, the file is not
//! read.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::collections::HashMap;
use std::path::Path;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use redfirst_core::files::{FileTime, WalkEntry, ctime_is_reliable, open_regular};
use redfirst_core::model::Hash;

/// Any write, chmod, link or rename changes one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stat {
    inode: u64,
    changed: FileTime,
    modified: FileTime,
    mode: u32,
    links: u64,
}

impl Stat {
    pub fn of(meta: &Metadata) -> Self {
        Self {
            inode: meta.ino(),
            changed: (meta.ctime(), meta.ctime_nsec()),
            modified: (meta.mtime(), meta.mtime_nsec()),
            mode: meta.mode(),
            links: meta.nlink(),
        }
    }

    /// Whether the file last changed before this tick of the clock. If not, another write in the
    /// same tick could leave the metadata as it is.
    pub fn is_older_than(&self, now: FileTime) -> bool {
        self.changed < now
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Fingerprint {
    stat: Stat,
    /// Set only on file systems where an edit can leave the metadata as it is.
    content: Option<Hash>,
}

impl Fingerprint {
    /// None if the content is needed and cannot be read.
    pub fn of(dir: &Dir, path: &Path, meta: &Metadata) -> Option<Self> {
        let content = if !(meta.is_file() || meta.is_symlink()) || ctime_is_reliable() {
            None
        } else if meta.is_file() {
            let file = open_regular(dir, path).ok()?;
            Some(blake3::Hasher::new().update_reader(file).ok()?.finalize().into())
        } else {
            Some(Hash::of(dir.read_link_contents(path).ok()?.as_os_str().as_encoded_bytes()))
        };
        Some(Self { stat: Stat::of(meta), content })
    }

    pub fn of_found(found: &WalkEntry<'_>) -> Option<Self> {
        Self::of(found.parent, Path::new(found.name), found.meta)
    }
}

/// Fingerprints by path. No program may be running in the folder while they are taken.
#[derive(Default)]
pub(super) struct FileFingerprints(HashMap<String, Fingerprint>);

impl FileFingerprints {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entry's fingerprint, if the entry has not changed since that was taken.
    pub fn unchanged(&self, found: &WalkEntry<'_>) -> Option<Fingerprint> {
        let known = *self.0.get(found.path).filter(|known| known.stat == Stat::of(found.meta))?;
        (known.content.is_none() || Fingerprint::of_found(found) == Some(known)).then_some(known)
    }

    /// A fingerprint from the current tick of the clock is dropped, since it cannot be trusted.
    pub fn set(&mut self, path: &str, fingerprint: Option<Fingerprint>, now: FileTime) {
        match fingerprint.filter(|fingerprint| fingerprint.stat.is_older_than(now)) {
            Some(fingerprint) => self.0.insert(path.to_owned(), fingerprint),
            None => self.0.remove(path),
        };
    }
}
