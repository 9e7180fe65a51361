//! A private copy of a trial's folders, from which a slot can be put back exactly.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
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
    /// A file that is not in here is at its path in `folder`.
    spool: Option<Spool>,
    /// What each copy must be told of its own path.
    pub relocation: Relocation,
}

/// Small files, end to end.
pub(super) struct Spool {
    pub file: File,
    pub spans: HashMap<String, Range<u64>>,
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
        let mut shapes = Shapes::new();
        walk(folder.dir(), &mut |found| {
            shapes.insert(found.path.to_owned(), Shape::of(found)?);
            Ok(Then::Descend)
        })?;
        Ok(Self::new(folder, shapes, None))
    }

    pub(super) fn new(folder: Scratch, shapes: Shapes, spool: Option<Spool>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let id = MADE.fetch_add(1, Ordering::Relaxed);
        Self { id, folder, shapes, spool, relocation: Relocation::default() }
    }

    /// Makes a file of this shape in `dir`, with the bytes that the image has at `path`.
    pub(super) fn copy(&self, path: &str, shape: &Shape, dir: &Dir) -> io::Result<()> {
        match self.spooled(path)? {
            Some(content) => shape.write(&mut &content[..], dir),
            None => shape.copy(&self.folder, &shape.path, dir),
        }
    }

    pub(super) fn open(&self, path: &str, shape: &Shape) -> io::Result<Box<dyn Read>> {
        Ok(match self.spooled(path)? {
            Some(content) => Box::new(io::Cursor::new(content)),
            None => Box::new(open_regular(self.folder.dir(), &shape.path)?),
        })
    }

    fn spooled(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(Spool { file, spans }) = &self.spool else { return Ok(None) };
        let Some(span) = spans.get(path) else { return Ok(None) };
        let mut content = vec![0; (span.end - span.start) as usize];
        file.read_exact_at(&mut content, span.start).map(|()| Some(content))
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
