//! Removes whatever is at a path: however deep, and whatever its modes and flags.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

use super::flags::despite_flags;
use super::set_mode;

/// Deeper folders are moved up and removed later, which bounds the stack and the open descriptors.
const DEPTH_AT_ONCE: usize = 32;

/// Succeeds if the path does not exist.
pub fn remove(dir: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    match dir.symlink_metadata(path) {
        Err(error) if is_absent(&error) => return Ok(()),
        Err(error) => return Err(error),
        Ok(meta) if !meta.is_dir() => return remove_file(dir, path),
        Ok(_) => open_up(dir, path)?,
    }
    let top = dir.open_dir_nofollow(path)?;
    let mut moved = 0;
    loop {
        let moved_before = moved;
        empty(&top, &top, 0, &mut moved)?;
        if moved == moved_before {
            return dir.remove_dir(path);
        }
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn remove_file(dir: &Dir, path: &Path) -> io::Result<()> {
    despite_flags(dir, path, || dir.remove_file(path))
}

fn open_up(dir: &Dir, folder: &Path) -> io::Result<()> {
    despite_flags(dir, folder, || set_mode(dir, folder, 0o700))
}

fn empty(dir: &Dir, top: &Dir, depth: usize, moved: &mut u64) -> io::Result<()> {
    let entries = dir.entries()?.map(|entry| {
        let entry = entry?;
        Ok((entry.file_name(), entry.file_type()?.is_file()))
    });
    for (name, is_file) in entries.collect::<io::Result<Vec<(OsString, bool)>>>()? {
        if is_file || !dir.symlink_metadata(&name)?.is_dir() {
            remove_file(dir, Path::new(&name))?;
            continue;
        }
        open_up(dir, Path::new(&name))?;
        if depth < DEPTH_AT_ONCE {
            empty(&dir.open_dir_nofollow(&name)?, top, depth + 1, moved)?;
            dir.remove_dir(&name)?;
        } else {
            *moved += 1;
            dir.rename(&name, top, format!(".redfirst-deep-{moved}"))?;
        }
    }
    Ok(())
}
