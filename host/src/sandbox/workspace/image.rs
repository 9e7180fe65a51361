//! A private copy of a trial's folders, from which a slot can be put back exactly.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use cap_std::fs::{Dir, MetadataExt};

use crate::evidence::EntryKind;
use crate::files::{Found, Scratch, Then, create_file, open_regular, walk};

pub struct Image {
    /// Unlike an address, never used again for another image.
    pub id: u64,
    pub(super) folder: Scratch,
    pub(super) shapes: BTreeMap<String, Shape>,
}

pub(super) struct Shape {
    pub path: PathBuf,
    pub kind: EntryKind,
    pub mode: u32,
    pub modified: SystemTime,
}

impl Image {
    /// Takes over a folder that nothing else will write to.
    pub fn of(folder: Scratch) -> io::Result<Self> {
        let shapes = shapes(folder.dir(), |_| Ok(()))?;
        Ok(Self::new(folder, shapes))
    }

    pub(super) fn copy_of(dir: &Dir) -> io::Result<Self> {
        let folder = Scratch::new()?;
        let copy = folder.dir();
        let shapes = shapes(dir, |found| match EntryKind::of(found.meta.file_type()) {
            EntryKind::Folder => copy.create_dir(found.raw_path()),
            EntryKind::Symlink => copy
                .symlink_contents(found.parent.read_link_contents(found.name)?, found.raw_path()),
            EntryKind::File => {
                let mut file = found.open()?.into_std();
                create_file(copy, &found.raw_path(), &mut file, 0o600, SystemTime::UNIX_EPOCH)
                    .map(drop)
            }
            EntryKind::Special => Ok(()),
        })?;
        Ok(Self::new(folder, shapes))
    }

    fn new(folder: Scratch, shapes: BTreeMap<String, Shape>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self { id: MADE.fetch_add(1, Ordering::Relaxed), folder, shapes }
    }

    /// Makes one entry in `dir`, where its parent is and it is not. A folder gets its mode later.
    pub(super) fn stamp(&self, shape: &Shape, dir: &Dir) -> io::Result<()> {
        let own = self.folder.dir();
        match shape.kind {
            EntryKind::Folder => dir.create_dir(&shape.path),
            EntryKind::Symlink => {
                dir.symlink_contents(own.read_link_contents(&shape.path)?, &shape.path)
            }
            EntryKind::File | EntryKind::Special => {
                let mut file = open_regular(own, &shape.path)?.into_std();
                create_file(dir, &shape.path, &mut file, shape.mode, shape.modified).map(drop)
            }
        }
    }
}

fn shapes(
    dir: &Dir,
    mut also: impl FnMut(&Found<'_>) -> io::Result<()>,
) -> io::Result<BTreeMap<String, Shape>> {
    let mut shapes = BTreeMap::new();
    walk(dir, &mut |found| {
        also(found)?;
        let kind = EntryKind::of(found.meta.file_type());
        if kind != EntryKind::Special {
            let (mode, modified) = (found.meta.mode(), found.meta.modified()?.into_std());
            shapes.insert(
                found.path.to_owned(),
                Shape { path: found.raw_path(), kind, mode, modified },
            );
        }
        Ok(Then::Descend)
    })?;
    Ok(shapes)
}
