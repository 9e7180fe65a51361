//! The evidence of a static scenario. Files are read from the project on demand, and not copied.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use globset::GlobSet;
use parking_lot::Mutex;
use redfirst_core::documents::Trial;
use redfirst_core::evidence::{AFTER, EntryKind, Evidence, FileEntry, Redactor, empty_folders};
use redfirst_core::files::entries_under;
use redfirst_core::protocol::EMPTY_FOLDERS;
use redfirst_core::suite::{Limits, globs};

use super::{ListedFile, Listing};

pub struct StaticEvidence {
    listing: Arc<Listing>,
    ignore: GlobSet,
    redactor: Arc<Redactor>,
    trial: Trial,
    max_bytes: u64,
    /// Each file as it was first read, so that all checks and the store see the same bytes.
    read: Mutex<BTreeMap<String, Vec<u8>>>,
}

impl StaticEvidence {
    pub fn new(
        listing: Arc<Listing>,
        ignore: &[String],
        redactor: Arc<Redactor>,
        trial: Trial,
        limits: &Limits,
    ) -> io::Result<Self> {
        let ignore = globs(ignore).map_err(io::Error::other)?;
        let max_bytes = limits.snapshot_bytes;
        Ok(Self { listing, ignore, redactor, trial, max_bytes, read: Mutex::default() })
    }

    /// The path, kind, mode and content of each file that was read.
    pub fn take_reads(&self) -> impl Iterator<Item = (String, EntryKind, u32, Vec<u8>)> {
        let read = std::mem::take(&mut *self.read.lock());
        read.into_iter().map(|(path, content)| {
            let listed = &self.listing.0[&path];
            (path, listed.kind, listed.mode, content)
        })
    }

    fn visible<'a>(
        &'a self,
        folder: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a ListedFile)> {
        entries_under(&self.listing.0, folder).filter(|(path, _)| !self.ignore.is_match(path))
    }
}

impl Evidence for StaticEvidence {
    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>> {
        let folder = folder.trim_end_matches('/');
        if at != AFTER || !(folder.is_empty() || self.visible(folder).next().is_some()) {
            return Ok(None);
        }
        let files = self.visible(folder).filter_map(|(path, listed)| {
            let kind = listed.kind.with_mode(listed.mode)?;
            Some(FileEntry { path: path.clone(), kind, size: listed.size })
        });
        Ok(Some(files.collect()))
    }

    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(listed) = self.listing.0.get(path) else { return Ok(None) };
        if at != AFTER || listed.kind == EntryKind::Folder || self.ignore.is_match(path) {
            return Ok(None);
        }
        let mut read = self.read.lock();
        if let Some(bytes) = read.get(path) {
            return Ok(Some(bytes.clone()));
        }
        if listed.size > self.max_bytes {
            let most = self.max_bytes;
            let message =
                format!("{path} is over {most} bytes; raise `snapshot-bytes` under [limits]");
            return Err(io::Error::other(message));
        }
        let mut bytes = Vec::with_capacity(listed.size as usize + 1);
        listed.open()?.read_to_end(&mut bytes)?;
        let bytes = self.redactor.bytes(&bytes).into_owned();
        read.insert(path.to_owned(), bytes.clone());
        Ok(Some(bytes))
    }

    fn changed_paths(&self, old: &str, new: &str) -> io::Result<Option<Vec<String>>> {
        Ok((old == AFTER && new == AFTER).then(Vec::new))
    }

    fn document(&self, name: &str) -> io::Result<Option<String>> {
        if name.strip_prefix(EMPTY_FOLDERS) == Some(AFTER) {
            let visible =
                self.visible("").map(|(path, it)| (&**path, it.kind == EntryKind::Folder));
            return empty_folders(visible).map(Some);
        }
        Ok((name == "trial").then(|| serde_json::to_string(&self.trial)).transpose()?)
    }

    fn ignores(&self, path: &str) -> bool {
        self.ignore.is_match(path)
    }
}
