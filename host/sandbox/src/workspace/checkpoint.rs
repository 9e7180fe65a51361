//! Saves a slot's files so that they can be restored later. Only files that cannot be read from the
//! image or the store are copied.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use redfirst_core::files::{Scratch, WalkAction, create_file, walk};

use super::fingerprint::{FileFingerprints, Fingerprint};
use super::image::{EntryType, FileInfo, FileInfos};
use super::restore::Restore;
use super::{Image, Slot};

type ReadFile<'a> = dyn Fn(&str) -> io::Result<Vec<u8>> + 'a;

/// Where a slot's files came from.
#[derive(Clone, Copy)]
pub enum FileSource<'a> {
    /// The image that the slot was last reset to.
    Image(&'a Image),
    /// Returns each file's content as it was at `Slot::record_start_state`.
    Store(&'a ReadFile<'a>),
}

pub struct Checkpoint<'a> {
    origin: FileSource<'a>,
    entries: FileInfos,
    fingerprints: FileFingerprints,
    folder: Scratch,
    /// For each file that differs from the origin's, the name of its copy in `folder`.
    copies: HashMap<String, PathBuf>,
}

impl<'a> Checkpoint<'a> {
    pub fn of(slot: &Slot, origin: FileSource<'a>) -> io::Result<Self> {
        let image = match origin {
            FileSource::Image(image) => Some(image.id),
            FileSource::Store(_) => None,
        };
        let is_from_origin = slot.last_reset.image == image;
        let (mut entries, mut fingerprints, mut copies) =
            (FileInfos::new(), FileFingerprints::default(), HashMap::new());
        let (folder, now, mut by_inode) = (Scratch::new()?, slot.now()?, HashMap::new());
        walk(&slot.trial, &mut |found| {
            let info = FileInfo::of(found)?;
            let unchanged =
                if is_from_origin { slot.last_reset.fingerprints.unchanged(found) } else { None };
            if info.kind == EntryType::File && unchanged.is_none() {
                let own = copies.len();
                let number = info.inode.map_or(own, |it| *by_inode.entry(it).or_insert(own));
                let name = PathBuf::from(number.to_string());
                if number == own {
                    let mut file = found.open()?.into_std();
                    create_file(folder.dir(), &name, &mut file, 0o600, SystemTime::UNIX_EPOCH)?;
                }
                copies.insert(found.path.to_owned(), name);
            }
            fingerprints.set(found.path, unchanged.or_else(|| Fingerprint::of_found(found)), now);
            entries.insert(found.path.to_owned(), info);
            Ok(WalkAction::Descend)
        })?;
        Ok(Self { origin, entries, fingerprints, folder, copies })
    }

    /// Undoes every change to the slot's workspace and origin since the checkpoint.
    pub fn restore(&mut self, slot: &Slot) -> io::Result<()> {
        let dir = &slot.trial;
        let write_file = |path: &str, info: &FileInfo| match (self.copies.get(path), self.origin) {
            (Some(name), _) => info.copy(&self.folder, name, dir),
            (None, FileSource::Image(image)) => info.copy(&image.folder, &info.path, dir),
            (None, FileSource::Store(read)) => info.write(&mut &read(path)?[..], dir),
        };
        Restore { slot, dir, entries: &self.entries, write_file: &write_file }
            .run(&mut self.fingerprints)
    }
}
