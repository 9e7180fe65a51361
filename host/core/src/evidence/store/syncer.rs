//! Syncs a run to disk, in an order that leaves it consistent after a power cut.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::evidence::Blobs;

/// It is separate from the writer, so that nobody waits for the disk while holding the writer's
/// lock.
pub struct Syncer {
    /// None for a `check`, which is quicker to run again than to sync.
    pub(super) store: Option<(Arc<Blobs>, Arc<File>)>,
    /// The manifest and the folders that lead to it, until they have been synced.
    pub(super) layout: Mutex<Vec<PathBuf>>,
}

impl Syncer {
    /// Syncs everything that a log line can refer to. Call it before writing the line.
    pub fn sync_blobs(&self) -> io::Result<()> {
        let Some((blobs, _)) = &self.store else { return Ok(()) };
        retry_on_shortage(|| {
            let mut layout = self.layout.lock();
            for path in layout.iter() {
                let synced = File::open(path).and_then(|file| Ok(rustix::fs::fsync(file)?));
                // A folder above the run may be unreadable, or on a read-only disk.
                if_supported(synced)
                    .or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })?;
            }
            layout.clear();
            blobs.sync()
        })
    }

    pub fn sync_log(&self) -> io::Result<()> {
        self.store.as_ref().map_or(Ok(()), |(_, log)| if_supported(log.sync_data()))
    }
}

/// Some network and shared-folder file systems cannot sync, especially not a folder.
pub(in crate::evidence) fn if_supported(synced: io::Result<()>) -> io::Result<()> {
    synced.or_else(|error| match error.raw_os_error() {
        Some(libc::EINVAL | libc::ENOTSUP | libc::ENOSYS | libc::ENOTTY) => Ok(()),
        _ => Err(error),
    })
}

/// Retries for a second when disk space or file descriptors run out. A running trial may be about
/// to free some, and a finished trial is too expensive to lose.
pub(super) fn retry_on_shortage(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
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
