//! A private copy of a trial's folders, from which a slot can be put back exactly.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use cap_std::fs::{Dir, MetadataExt};
use redfirst_core::evidence::EntryKind;
use redfirst_core::files::{
    Found, Node, Relocation, Scratch, Then, create_file, open_regular, walk,
};

pub struct Image {
    /// Unlike an address, never used again for another image.
    pub id: u64,
    pub(super) folder: Scratch,
    pub(super) shapes: Shapes,
    /// What each copy must be told of its own path.
    pub relocation: Relocation,
}

/// By path, so a folder comes before what it holds.
pub(super) type Shapes = BTreeMap<String, Shape>;

/// All that there is to an entry, but for a file's bytes.
pub(super) struct Shape {
    pub path: PathBuf,
    pub form: Form,
    pub mode: u32,
    pub size: u64,
    pub modified: SystemTime,
    /// The same for all the names of one file, if it has several.
    pub inode: Option<u64>,
}

#[derive(PartialEq)]
pub(super) enum Form {
    File,
    Folder,
    Symlink(PathBuf),
    Special(Option<Node>),
}

impl Image {
    /// Takes over a folder that nothing else will write to.
    pub fn of(folder: Scratch) -> io::Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut shapes = Shapes::new();
        walk(folder.dir(), &mut |found| {
            shapes.insert(found.path.to_owned(), Shape::of(found)?);
            Ok(Then::Descend)
        })?;
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Ok(Self { id, folder, shapes, relocation: Relocation::default() })
    }
}

impl Shape {
    pub fn of(found: &Found<'_>) -> io::Result<Self> {
        let meta = found.meta;
        let form = match EntryKind::of(meta.file_type()) {
            EntryKind::File => Form::File,
            EntryKind::Folder => Form::Folder,
            EntryKind::Symlink => Form::Symlink(found.parent.read_link_contents(found.name)?),
            EntryKind::Special => Form::Special(Node::of(meta.file_type())),
        };
        Ok(Self {
            path: found.raw_path(),
            form,
            mode: meta.mode() & 0o7777,
            size: meta.len(),
            modified: meta.modified()?.into_std(),
            inode: found.shared_inode(),
        })
    }

    pub fn modified_seconds(&self) -> i64 {
        match self.modified.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(since) => since.as_secs() as i64,
            Err(before) => -before.duration().as_secs_f64().ceil() as i64,
        }
    }

    /// Makes this file in `dir`, with the bytes of another.
    pub fn copy(&self, from: &Scratch, source: &Path, dir: &Dir) -> io::Result<()> {
        self.write(&mut open_regular(from.dir(), source)?.into_std(), dir)
    }

    pub fn write(&self, content: &mut impl Read, dir: &Dir) -> io::Result<()> {
        create_file(dir, &self.path, content, self.mode, self.modified).map(drop)
    }
}
