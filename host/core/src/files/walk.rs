//! Visits everything below a folder.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, MetadataExt, OpenOptions};

use super::{escape_name, join, set_mode};

/// Each level holds a descriptor open, and concurrent trials share the process's limit.
const MAX_DEPTH: usize = 100;

pub struct WalkEntry<'a> {
    pub parent: &'a Dir,
    pub name: &'a OsStr,
    /// Relative to the root of the walk, with bytes that are not UTF-8 escaped.
    pub path: &'a str,
    parent_path: &'a Path,
    pub meta: &'a Metadata,
}

pub enum WalkAction {
    Descend,
    Skip,
}

impl WalkEntry<'_> {
    pub fn raw_path(&self) -> std::path::PathBuf {
        self.parent_path.join(self.name)
    }

    /// The inode number, if this file has several hard links.
    pub fn shared_inode(&self) -> Option<u64> {
        (!self.meta.is_dir() && self.meta.nlink() > 1).then(|| self.meta.ino())
    }

    /// Opens a regular file, even one that the agent made unreadable.
    pub fn open(&self) -> io::Result<File> {
        match open_regular(self.parent, self.name) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                set_mode(self.parent, self.name, self.meta.mode() | 0o400)?;
                let file = open_regular(self.parent, self.name);
                set_mode(self.parent, self.name, self.meta.mode())?;
                file
            }
            opened => opened,
        }
    }
}

pub fn open_regular(dir: &Dir, path: impl AsRef<Path>) -> io::Result<File> {
    let mut options = OpenOptions::new();
    let file = dir.open_with(path, options.read(true).follow(FollowSymlinks::No).nonblock(true))?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

type Visit<'a> = dyn FnMut(&WalkEntry<'_>) -> io::Result<WalkAction> + 'a;

/// Visits each folder before its contents. A folder's permissions are widened if it cannot be read.
pub fn walk(root: &Dir, visit: &mut Visit) -> io::Result<()> {
    walk_below(root, "", Path::new(""), visit)
}

fn walk_below(dir: &Dir, folder: &str, parent_path: &Path, visit: &mut Visit) -> io::Result<()> {
    if parent_path.iter().count() > MAX_DEPTH {
        let message = format!("folders are nested more than {MAX_DEPTH} deep");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    for entry in dir.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        let meta = match entry.metadata() {
            // Between turns the agent is alive, and may be removing a temporary file.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            meta => meta?,
        };
        let mut text = escape_name(&name);
        // An escaped name must not collide with a file that really has that name.
        while name.to_str().is_none() && dir.symlink_metadata(&*text).is_ok() {
            text.to_mut().push('%');
        }
        let path = join(folder, &text);
        let found = WalkEntry { parent: dir, name: &name, path: &path, parent_path, meta: &meta };
        if matches!(visit(&found)?, WalkAction::Skip) || !meta.is_dir() {
            continue;
        }
        let locked = meta.mode() & 0o700 != 0o700;
        if locked {
            set_mode(dir, &name, meta.mode() | 0o700)?;
        }
        walk_below(&dir.open_dir_nofollow(&name)?, &path, &found.raw_path(), visit)?;
        if locked {
            set_mode(dir, &name, meta.mode())?;
        }
    }
    Ok(())
}
