//! File timestamps in the temp folder, and whether they can be trusted to reveal edits.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

use cap_std::fs::{Dir, OpenOptions};

use super::{FIXTURE_TIME, system_time, temp_folder};

/// Seconds and nanoseconds.
pub type FileTime = (i64, i64);

/// Reads the file system's clock, which is coarser than the process's. Leaves a file in `dir`.
pub fn file_system_time(dir: &Dir) -> io::Result<FileTime> {
    // The file is not truncated, because that makes ext4 write to the disk.
    let mut clock = dir.open_with("clock", OpenOptions::new().write(true).create(true))?.into_std();
    // After a timestamp has been read, newer kernels make the next one fine-grained.
    clock.metadata()?;
    clock.write_all(b".")?;
    clock.metadata().map(|meta| (meta.ctime(), meta.ctime_nsec()))
}

/// Whether every edit updates a file's change time, and no program can set it back. This is tested
/// and not inferred from the file system's name, since an overlay behaves like the one beneath it.
pub fn ctime_is_reliable() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| probe_times().unwrap_or(false));
    *ANSWER
}

fn probe_times() -> io::Result<bool> {
    let mut file = tempfile::tempfile_in(temp_folder()?)?;
    file.write_all(b".")?;
    file.set_modified(system_time(FIXTURE_TIME))?;
    let before = file.metadata()?;
    edit_through_a_mapping(&file)?;
    let after = file.metadata()?;
    Ok(before.ctime() != before.mtime()
        && after.mtime() != before.mtime()
        && (after.ctime(), after.ctime_nsec()) >= (after.mtime(), after.mtime_nsec()))
}

/// Reads the first byte and then writes it, an edit that tmpfs does not timestamp. The kernel does
/// both, through a pipe, so that a full disk gives an error instead of a SIGBUS.
fn edit_through_a_mapping(file: &File) -> io::Result<()> {
    let (mut reader, mut writer) = io::pipe()?;
    let (anywhere, access) = (std::ptr::null_mut(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: a new mapping, which overlaps nothing.
    let page = unsafe { libc::mmap(anywhere, 1, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
    if page == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the byte is mapped, and the file has no name by which another could reach it.
    let byte = unsafe { std::slice::from_raw_parts_mut(page.cast::<u8>(), 1) };
    let edited = writer.write_all(byte).and_then(|()| reader.read_exact(byte));
    // SAFETY: `byte` is not used again.
    unsafe { libc::munmap(page, 1) };
    edited
}
