//! Restores a folder to a recorded state, touching only the entries that differ.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cap_std::fs::{Dir, Metadata};
use redfirst_core::files::{
    WalkAction, chown, chown_with_mode, create_special_file, remove, set_mode, set_time, walk,
};

use super::Slot;
use super::fingerprint::{FileFingerprints, Fingerprint};
use super::image::{EntryType, FileInfo, FileInfos, Image};
use super::permissions::require_no_attributes;

/// The image that a folder was last reset to, and the fingerprints of its entries at that time.
#[derive(Default)]
pub(super) struct ResetState {
    pub image: Option<u64>,
    pub fingerprints: FileFingerprints,
}

impl ResetState {
    pub fn reset(&mut self, slot: &Slot, dir: &Dir, image: &Image) -> io::Result<()> {
        if self.image.replace(image.id) != Some(image.id) {
            self.fingerprints = FileFingerprints::default();
        }
        let write_file = |_: &str, info: &FileInfo| info.copy(&image.folder, &info.path, dir);
        Restore { slot, dir, entries: &image.entries, write_file: &write_file }
            .run(&mut self.fingerprints)
    }
}

type WriteFile<'a> = dyn Fn(&str, &FileInfo) -> io::Result<()> + 'a;

pub(super) struct Restore<'a> {
    pub slot: &'a Slot,
    /// The folder to restore, which is in the slot.
    pub dir: &'a Dir,
    pub entries: &'a FileInfos,
    pub write_file: &'a WriteFile<'a>,
}

impl<'a> Restore<'a> {
    /// `fingerprints` identifies the entries that are already correct, and is updated. If the
    /// folder cannot be repaired, it is emptied and filled again.
    pub fn run(&self, fingerprints: &mut FileFingerprints) -> io::Result<()> {
        if !fingerprints.is_empty() && self.repair(fingerprints).is_ok() {
            return Ok(());
        }
        *fingerprints = FileFingerprints::default();
        let dir = self.dir;
        let names = dir.entries()?.map(|entry| Ok(entry?.file_name()));
        names.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|name| remove(dir, name))?;
        self.repair(fingerprints)
    }

    fn repair(&self, fingerprints: &mut FileFingerprints) -> io::Result<()> {
        let dir = self.dir;
        let (kept, mut touched_folders) = self.remove_what_differs(fingerprints)?;
        let (mut made, mut first_names) = (Vec::new(), HashMap::<u64, &Path>::new());
        for (path, info) in self.entries.iter().filter(|(path, _)| !kept.contains(path.as_str())) {
            match info.inode.map(|inode| *first_names.entry(inode).or_insert(&info.path)) {
                Some(first) if first != info.path => dir.hard_link(first, dir, &info.path)?,
                _ => self.make(path, info)?,
            }
            touched_folders.extend(path.rsplit_once('/').map(|(parent, _)| parent));
            match info.kind {
                EntryType::Folder => drop(touched_folders.insert(path)),
                _ => made.push((path.as_str(), &info.path)),
            }
        }
        // Take fingerprints only now, because adding a hard link changes a file's metadata.
        let mut new_fingerprints = Vec::with_capacity(made.len() + touched_folders.len());
        for (path, real) in made {
            new_fingerprints.push((path, Fingerprint::of(dir, real, &dir.symlink_metadata(real)?)));
        }
        // Deepest first, because a parent's mode may deny us access.
        for path in touched_folders.into_iter().rev() {
            let info = &self.entries[path];
            let meta = self.finish_folder(info, kept.contains(path))?;
            new_fingerprints.push((path, Fingerprint::of(dir, &info.path, &meta)));
        }
        if !new_fingerprints.is_empty() {
            let now = self.slot.now()?;
            for (path, fingerprint) in new_fingerprints {
                fingerprints.set(path, fingerprint, now);
            }
        }
        Ok(())
    }

    /// Returns the entries that were kept, and the kept folders that still need their mode and time
    /// set. Those folders are left writable.
    fn remove_what_differs(
        &self,
        fingerprints: &FileFingerprints,
    ) -> io::Result<(HashSet<&'a str>, BTreeSet<&'a str>)> {
        let (dir, entries) = (self.dir, self.entries);
        let mut kept = HashSet::with_capacity(entries.len());
        let mut touched_folders = BTreeSet::new();
        walk(dir, &mut |found| {
            let is_unchanged = fingerprints.unchanged(found).is_some();
            match entries.get_key_value(found.path) {
                Some((path, info))
                    if is_unchanged || (info.kind == EntryType::Folder && found.meta.is_dir()) =>
                {
                    kept.insert(path.as_str());
                    if !is_unchanged || (found.meta.is_dir() && info.mode & 0o700 != 0o700) {
                        touched_folders.insert(path.as_str());
                    }
                    Ok(WalkAction::Descend)
                }
                _ => remove(found.parent, found.name).map(|()| WalkAction::Skip),
            }
        })?;
        for folder in &touched_folders {
            set_mode(dir, &entries[*folder].path, 0o700)?;
        }
        // Recreate hard links together, so that they still share an inode.
        let linked = entries.iter().filter_map(|(path, it)| Some((path.as_str(), it, it.inode?)));
        let lost = linked.clone().filter(|(path, ..)| !kept.contains(path));
        let split: HashSet<_> = lost.map(|(.., inode)| inode).collect();
        for (path, info, inode) in linked {
            if split.contains(&inode) && kept.remove(path) {
                remove(dir, &info.path)?;
            }
        }
        Ok((kept, touched_folders))
    }

    /// Creates an entry whose parent already exists. A folder gets its mode later.
    fn make(&self, path: &str, info: &FileInfo) -> io::Result<()> {
        let (dir, owner) = (self.dir, self.slot.owner);
        match &info.kind {
            EntryType::File => {
                (self.write_file)(path, info)?;
                return chown_with_mode(dir, &info.path, owner, info.mode);
            }
            EntryType::Folder => dir.create_dir(&info.path)?,
            EntryType::Symlink(target) => {
                dir.symlink_contents(target, &info.path)?;
                set_time(dir, &info.path, info.modified_seconds())?;
            }
            EntryType::Special(node) => create_special_file(dir, &info.path, *node, info.mode)?,
        }
        chown(dir, &info.path, owner)
    }

    /// Sets a folder's mode and time. Fails if a reused folder has attributes or flags, since only
    /// replacing it removes those.
    fn finish_folder(&self, info: &FileInfo, is_old: bool) -> io::Result<Metadata> {
        let folder = self.dir.open(&info.path)?.into_std();
        if is_old {
            require_no_attributes(&folder, self.slot.flags)?;
        }
        folder.set_modified(info.modified)?;
        folder.set_permissions(PermissionsExt::from_mode(info.mode))?;
        Metadata::from_file(&folder)
    }
}
