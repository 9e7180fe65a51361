//! What folders take up, and what is left on their disk.

use std::collections::HashSet;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt};

/// The unit of `st_blocks`, on every system.
pub(super) const BLOCK: u64 = 512;
/// Each level holds a descriptor open, and a snapshot refuses to go deeper.
const MAX_DEPTH: usize = 100;

/// Counts blocks, so holes are free and hard links count once. Unlike `files::walk` it changes no
/// mode and minds no error, since programs are at work in the folders.
pub fn bytes_in(folders: &[PathBuf]) -> u64 {
    let mut linked = HashSet::new();
    let open = |path: &PathBuf| {
        let parent = Dir::open_ambient_dir(path.parent()?, ambient_authority()).ok()?;
        parent.open_dir_nofollow(path.file_name()?).ok()
    };
    folders.iter().filter_map(open).map(|dir| bytes_below(&dir, 0, &mut linked)).sum()
}

fn bytes_below(dir: &Dir, depth: usize, linked: &mut HashSet<u64>) -> u64 {
    let mut bytes = 0;
    for entry in dir.entries().into_iter().flatten().map_while(Result::ok) {
        let Ok(meta) = entry.metadata() else { continue };
        if meta.is_dir() || meta.nlink() == 1 || linked.insert(meta.ino()) {
            bytes += meta.blocks() * BLOCK;
        }
        if meta.is_dir()
            && depth < MAX_DEPTH
            && let Ok(below) = dir.open_dir_nofollow(entry.file_name())
        {
            bytes += bytes_below(&below, depth + 1, linked);
        }
    }
    bytes
}

/// What is left on a file system.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Room {
    pub bytes: u64,
    pub inodes: u64,
}

impl Room {
    pub fn at(path: &Path) -> Option<Self> {
        let disk = rustix::fs::statvfs(path).ok()?;
        Some(Self { bytes: disk.f_bavail.saturating_mul(disk.f_frsize), inodes: disk.f_favail })
    }

    /// Writes begin to fail a little short of the end. A figure that was zero from the start is
    /// one that the file system does not keep.
    pub fn is_used_up(self, at_start: Self) -> bool {
        self.bytes < (at_start.bytes / 16).min(1 << 20) || (self.inodes == 0 && at_start.inodes > 0)
    }
}

/// All that is in use on a file system.
pub(super) fn bytes_on(mount: impl AsFd) -> u64 {
    rustix::fs::fstatvfs(mount)
        .map_or(0, |disk| disk.f_blocks.saturating_sub(disk.f_bfree).saturating_mul(disk.f_frsize))
}
