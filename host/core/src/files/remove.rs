//! Removes whatever is at a path: however deep, and whatever its modes and flags.

use std::ffi::OsString;
use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

use super::flags::retry_without_flags;
use super::set_mode;

/// Deeper folders are moved up and removed later, which bounds the stack and the open descriptors.
const MAX_RECURSION: usize = 32;

/// Succeeds if the path does not exist.
pub fn remove(dir: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    match dir.symlink_metadata(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(()),
        Err(error) => return Err(error),
        Ok(meta) if !meta.is_dir() => return remove_file(dir, path),
        Ok(_) => make_accessible(dir, path)?,
    }
    let top = dir.open_dir_nofollow(path)?;
    let mut moved = 0;
    loop {
        let moved_before = moved;
        remove_contents(&top, &top, 0, &mut moved)?;
        if moved == moved_before {
            return dir.remove_dir(path);
        }
    }
}

fn remove_file(dir: &Dir, path: &Path) -> io::Result<()> {
    retry_without_flags(dir, path, || dir.remove_file(path))
}

fn make_accessible(dir: &Dir, folder: &Path) -> io::Result<()> {
    retry_without_flags(dir, folder, || set_mode(dir, folder, 0o700))
}

fn remove_contents(dir: &Dir, top: &Dir, depth: usize, moved: &mut u64) -> io::Result<()> {
    let entries = dir.entries()?.map(|entry| {
        let entry = entry?;
        Ok((entry.file_name(), entry.file_type()?.is_file()))
    });
    for (name, is_file) in entries.collect::<io::Result<Vec<(OsString, bool)>>>()? {
        if is_file || !dir.symlink_metadata(&name)?.is_dir() {
            remove_file(dir, Path::new(&name))?;
            continue;
        }
        make_accessible(dir, Path::new(&name))?;
        if depth < MAX_RECURSION {
            remove_contents(&dir.open_dir_nofollow(&name)?, top, depth + 1, moved)?;
            dir.remove_dir(&name)?;
        } else {
            *moved += 1;
            dir.rename(&name, top, format!(".redfirst-deep-{moved}"))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deep_locked_tree_is_removed_but_not_what_it_links_to() {
        let temp = tempfile::tempdir().unwrap();
        let dir = Dir::open_ambient_dir(&temp, cap_std::ambient_authority()).unwrap();
        dir.create_dir_all("a/".repeat(3 * MAX_RECURSION)).unwrap();
        dir.create_dir("kept").unwrap();
        dir.write("kept/file", "").unwrap();
        dir.symlink("../kept", "a/link").unwrap();
        set_mode(&dir, "a/a", 0).unwrap();
        for path in ["a", "absent", "kept/file/below"] {
            remove(&dir, path).unwrap();
        }
        assert_eq!([dir.exists("a"), dir.exists("kept/file")], [false, true]);
    }
}
