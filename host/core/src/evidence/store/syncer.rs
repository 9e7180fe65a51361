//! Puts a run on the disk itself, in an order that a power cut cannot make nonsense of.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::evidence::Blobs;

/// Apart from the writer, so that nobody waits for the disk while holding that.
pub struct Syncer {
    /// None for a `check`, which is made again faster than it is synced.
    pub(super) store: Option<(Arc<Blobs>, Arc<File>)>,
    /// The manifest and the folders that lead to it, until they have been synced.
    pub(super) layout: Mutex<Vec<PathBuf>>,
}

impl Syncer {
    /// All that a line can name. This comes before the line is written.
    pub fn contents(&self) -> io::Result<()> {
        let Some((blobs, _)) = &self.store else { return Ok(()) };
        patiently(|| {
            let mut layout = self.layout.lock();
            for path in layout.iter() {
                let synced = File::open(path).and_then(|file| Ok(rustix::fs::fsync(file)?));
                // A folder above the run may be closed to reading, or on a read-only disk.
                where_supported(synced)
                    .or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })?;
            }
            layout.clear();
            blobs.sync()
        })
    }

    pub fn log(&self) -> io::Result<()> {
        self.store.as_ref().map_or(Ok(()), |(_, log)| where_supported(log.sync_data()))
    }
}

/// Some network and shared-folder file systems have no way to sync, above all a folder.
pub(in crate::evidence) fn where_supported(synced: io::Result<()>) -> io::Result<()> {
    synced.or_else(|error| match error.raw_os_error() {
        Some(libc::EINVAL | libc::ENOTSUP | libc::ENOSYS | libc::ENOTTY) => Ok(()),
        _ => Err(error),
    })
}

/// A finished trial is worth a second's wait for what a running one is about to give back.
pub(super) fn patiently(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    const SHORTAGES: [i32; 3] = [libc::ENOSPC, libc::EMFILE, libc::ENFILE];
    for _ in 0..20 {
        match attempt() {
            Err(error) if error.raw_os_error().is_some_and(|it| SHORTAGES.contains(&it)) => {}
            result => return result,
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    attempt()
}
