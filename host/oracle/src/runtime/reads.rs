//! What one call to a plugin has read of the evidence.

use std::collections::BTreeSet;

use redfirst_core::evidence::EvidenceRead;
use wasmtime::bail;

/// The log is in the host's memory, which the plugin's own memory limit does not cover.
const RECORD_BYTES: usize = 256 << 20;
const LARGE_FILE_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct ReadLog {
    pub reads: BTreeSet<EvidenceRead>,
    record_bytes: usize,
    /// The size and path of the largest file that was asked for.
    pub largest: (usize, String),
}

impl ReadLog {
    /// Text to add to the reason why a call stopped, if it read a file large enough to be the
    /// cause.
    pub fn large_file_hint(&self) -> String {
        match &self.largest {
            (bytes, path) if *bytes >= LARGE_FILE_BYTES => format!(
                "; it had read {path}, of {} MiB, which `except` or `ignore` can leave out",
                bytes >> 20
            ),
            _ => String::new(),
        }
    }

    /// Returns whether the read is new.
    pub fn record(&mut self, read: EvidenceRead) -> wasmtime::Result<bool> {
        let names = match &read {
            EvidenceRead::Listing { at: one, folder: other }
            | EvidenceRead::File { at: one, path: other }
            | EvidenceRead::Changes { old: one, new: other } => one.len() + other.len(),
            EvidenceRead::Document { name } => name.len(),
            EvidenceRead::Replies { .. } => 0,
        };
        let is_new = self.reads.insert(read);
        self.record_bytes += usize::from(is_new) * (names + size_of::<EvidenceRead>());
        if self.record_bytes > RECORD_BYTES {
            bail!("it asked for more paths than any snapshot holds");
        }
        Ok(is_new)
    }
}
