//! The flags that `chattr` and `chflags` set.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

/// The flags that a program can have set. 0 if the file system has no flags.
#[cfg(target_os = "linux")]
pub fn flags_of(file: impl AsFd) -> u32 {
    /// A hashed index, extents and inline data, which come and go with a folder's size.
    const LAYOUT: u32 = 0x1000 | 0x8_0000 | 0x1000_0000;
    rustix::fs::ioctl_getflags(file).map_or(0, |flags| flags.bits() & !LAYOUT)
}

#[cfg(target_os = "macos")]
pub fn flags_of(file: impl AsFd) -> u32 {
    rustix::fs::fstat(file).map_or(0, |stat| stat.st_flags)
}

/// If `change` is denied, clears the immutable and append-only flags and tries again.
pub(super) fn retry_without_flags(
    dir: &Dir,
    path: &Path,
    change: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    change().or_else(|error| {
        let can_have_flags = |meta: cap_std::fs::Metadata| meta.is_file() || meta.is_dir();
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let is_unlocked = error.kind() == io::ErrorKind::PermissionDenied
            && dir.symlink_metadata(path).is_ok_and(can_have_flags)
            && dir.open_with(path, &options).and_then(unlock).is_ok();
        if is_unlocked { change() } else { Err(error) }
    })
}

#[cfg(target_os = "linux")]
fn unlock(file: impl AsFd) -> io::Result<()> {
    use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};
    let flags = ioctl_getflags(&file)?.difference(IFlags::IMMUTABLE | IFlags::APPEND);
    Ok(ioctl_setflags(&file, flags)?)
}

#[cfg(target_os = "macos")]
fn unlock(file: impl AsFd) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open, and the call takes no pointer.
    let status = unsafe { libc::fchflags(file.as_fd().as_raw_fd(), 0) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
