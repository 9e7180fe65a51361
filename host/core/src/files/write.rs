//! Creates files and folders, replacing whatever is in the way.

use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, OpenOptions, Permissions, PermissionsExt};
use rustix::fs::{AtFlags, Gid, Timespec, Timestamps, Uid};

use super::remove;

/// The base modification time of a trial's initial files (2020-01-01), in seconds. Because it is
/// old and the same in every copy, git trusts the index that is copied with them.
pub const FIXTURE_TIME: i64 = 1_577_836_800;

pub fn set_mode(dir: &Dir, path: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    dir.set_permissions(path, Permissions::from_mode(mode & 0o7777))
}

/// The uid and gid that confined programs run as, if not our own.
pub type Owner = Option<(u32, u32)>;

/// Changes the owner. Use it only on paths that we just created, whose parents cannot be symlinks.
pub fn chown(dir: &Dir, path: &Path, owner: Owner) -> io::Result<()> {
    let Some((uid, gid)) = owner else { return Ok(()) };
    let (uid, gid) = (Uid::from_raw(uid), Gid::from_raw(gid));
    Ok(rustix::fs::chownat(dir, path, Some(uid), Some(gid), AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Changes a new file's owner, and then sets the set-id bits that `create_file` left out. The order
/// matters, because changing the owner clears those bits.
pub fn chown_with_mode(dir: &Dir, path: &Path, owner: Owner, mode: u32) -> io::Result<()> {
    chown(dir, path, owner)?;
    if mode & 0o7000 == 0 { Ok(()) } else { set_mode(dir, path, mode) }
}

pub fn system_time(seconds: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.clamp(0, i64::from(u32::MAX)) as u64)
}

/// Does not follow a symlink at `path`. The caller must know that no parent is a symlink.
pub fn set_time(dir: &Dir, path: &Path, seconds: i64) -> io::Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(dir, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Writes a new file. A `std::fs::File` is copied by the kernel, as a reflink where possible.
pub fn create_file(
    dir: &Dir,
    path: &Path,
    content: &mut impl Read,
    mode: u32,
    modified: SystemTime,
) -> io::Result<std::fs::File> {
    let mut file = dir.open_with(path, OpenOptions::new().write(true).create_new(true))?.into_std();
    io::copy(content, &mut file)?;
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))?;
    file.set_times(std::fs::FileTimes::new().set_accessed(modified).set_modified(modified))?;
    Ok(file)
}

/// Makes `path` and its parents real, writable folders. A symlink on the way is replaced.
pub fn make_folder(dir: &Dir, path: &Path) -> io::Result<()> {
    let mut folders: Vec<_> = path.ancestors().filter(|one| !one.as_os_str().is_empty()).collect();
    while let Some(folder) = folders.pop() {
        match dir.symlink_metadata(folder) {
            Ok(meta) if meta.is_dir() && meta.permissions().mode() & 0o700 == 0o700 => {}
            Ok(meta) if meta.is_dir() => set_mode(dir, folder, meta.permissions().mode() | 0o700)?,
            _ => {
                remove(dir, folder)?;
                dir.create_dir(folder)?;
            }
        }
    }
    Ok(())
}

/// Creates the parents of `path`, and removes anything at `path` itself.
pub fn clear_path(dir: &Dir, path: &Path) -> io::Result<()> {
    make_folder(dir, path.parent().unwrap_or(Path::new("")))?;
    remove(dir, path)
}

/// Writes `text` to a path, or removes the path if it is None. A replaced file keeps its mode, and
/// a new one is executable if it starts with `#!`.
pub fn write_or_remove(
    dir: &Dir,
    path: &Path,
    text: Option<&str>,
    time: SystemTime,
) -> io::Result<()> {
    let Some(text) = text else { return remove(dir, path) };
    let mode = match dir.symlink_metadata(path) {
        Ok(meta) if meta.is_file() => meta.permissions().mode(),
        _ if text.starts_with("#!") => 0o755,
        _ => 0o644,
    };
    clear_path(dir, path)?;
    create_file(dir, path, &mut text.as_bytes(), mode, time).map(drop)
}
