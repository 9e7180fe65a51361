//! Tells whether a file is still as it was, without reading it where the file system allows.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::collections::HashMap;
use std::io;
use std::path::Path;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use redfirst_core::files::{FileTime, Found, open_regular, times_show_every_edit};
use redfirst_core::model::Hash;

/// Any write, chmod, link or rename changes one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    inode: u64,
    changed: FileTime,
    modified: FileTime,
    mode: u32,
    links: u64,
}

impl Stamp {
    pub fn of(meta: &Metadata) -> Self {
        Self {
            inode: meta.ino(),
            changed: (meta.ctime(), meta.ctime_nsec()),
            modified: (meta.mtime(), meta.mtime_nsec()),
            mode: meta.mode(),
            links: meta.nlink(),
        }
    }

    /// If it is not, a write in the same tick of the clock could leave it as it is.
    pub fn is_older_than(&self, now: FileTime) -> bool {
        self.changed < now
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mark {
    stamp: Stamp,
    /// Only where an edit can leave the stamp as it is.
    content: Option<Hash>,
}

impl Mark {
    /// None if the content is needed and cannot be read.
    pub fn of(dir: &Dir, path: &Path, meta: &Metadata) -> Option<Self> {
        let content = if times_show_every_edit() { None } else { content(dir, path, meta).ok()? };
        Some(Self { stamp: Stamp::of(meta), content })
    }

    pub fn of_found(found: &Found<'_>) -> Option<Self> {
        Self::of(found.parent, Path::new(found.name), found.meta)
    }
}

fn content(dir: &Dir, path: &Path, meta: &Metadata) -> io::Result<Option<Hash>> {
    let mut hasher = blake3::Hasher::new();
    if meta.is_file() {
        io::copy(&mut open_regular(dir, path)?, &mut hasher)?;
    } else if meta.is_symlink() {
        hasher.update(dir.read_link_contents(path)?.as_os_str().as_encoded_bytes());
    } else {
        return Ok(None);
    }
    Ok(Some(hasher.finalize().into()))
}

/// By path. No program may be at work in the folder while it is being marked.
#[derive(Default)]
pub(super) struct Marks(HashMap<String, Mark>);

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entry's mark, if it is as it was when marked.
    pub fn intact(&self, found: &Found<'_>) -> Option<Mark> {
        let mark = *self.0.get(found.path).filter(|mark| mark.stamp == Stamp::of(found.meta))?;
        (mark.content.is_none() || Mark::of_found(found) == Some(mark)).then_some(mark)
    }

    pub fn set(&mut self, path: &str, mark: Option<Mark>, now: FileTime) {
        match mark.filter(|mark| mark.stamp.is_older_than(now)) {
            Some(mark) => self.0.insert(path.to_owned(), mark),
            None => self.0.remove(path),
        };
    }
}
