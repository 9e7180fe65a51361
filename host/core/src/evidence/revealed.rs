//! Evidence that records which redaction markers were read, and can replace them with the secrets'
//! values.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use gix_object::bstr::ByteSlice;
use itertools::Itertools;
use parking_lot::Mutex;

use super::{Evidence, FileEntry, Redactor, marker};

pub struct RevealedEvidence {
    inner: Arc<dyn Evidence>,
    /// The secrets whose markers are looked for.
    names: BTreeSet<String>,
    /// The secrets whose values are put back.
    values: Arc<Redactor>,
    met: Mutex<BTreeSet<String>>,
}

impl RevealedEvidence {
    pub fn new(inner: Arc<dyn Evidence>, names: BTreeSet<String>, values: Arc<Redactor>) -> Self {
        Self { inner, names, values, met: Mutex::default() }
    }

    /// The secrets whose markers appeared in anything that was read.
    pub fn markers_seen(&self) -> BTreeSet<String> {
        self.met.lock().clone()
    }

    fn record_markers(&self, bytes: &[u8]) {
        let is_there = |name: &&String| bytes.contains_str(marker(name));
        self.met.lock().extend(self.names.iter().filter(is_there).cloned());
    }

    fn text(&self, text: String) -> String {
        self.record_markers(text.as_bytes());
        self.values.reveal_text(text, str::to_owned)
    }
}

impl Evidence for RevealedEvidence {
    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>> {
        let Some(mut files) = self.inner.list_files(at, &self.values.text(folder))? else {
            return Ok(None);
        };
        files.iter_mut().for_each(|file| file.path = self.text(std::mem::take(&mut file.path)));
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Some(files))
    }

    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
        // Try the path as given first, since a short secret may be part of a name that was never
        // redacted.
        let bytes = match self.inner.read_file(at, path)? {
            None => self.inner.read_file(at, &self.values.text(path))?,
            found => found,
        };
        Ok(bytes.inspect(|bytes| self.record_markers(bytes)).map(|bytes| self.values.reveal(bytes)))
    }

    fn changed_paths(&self, old: &str, new: &str) -> io::Result<Option<Vec<String>>> {
        let paths = self.inner.changed_paths(old, new)?;
        Ok(paths.map(|paths| paths.into_iter().map(|path| self.text(path)).sorted().collect()))
    }

    fn replies(&self, turn: u32) -> Option<Vec<String>> {
        Some(self.inner.replies(turn)?.into_iter().map(|reply| self.text(reply)).collect())
    }

    fn document(&self, name: &str) -> io::Result<Option<String>> {
        let json = self.inner.document(name)?.inspect(|json| self.record_markers(json.as_bytes()));
        Ok(json.map(|json| self.values.reveal_text(json, super::json_escaped)))
    }

    fn inner(&self) -> Option<&dyn Evidence> {
        Some(&*self.inner)
    }
}
