//! The questions that an oracle can ask of a trial: the `evidence` interface of the WIT.

use std::collections::BTreeSet;
use std::io;

use super::Fingerprints;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Executable,
    Symlink,
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEntry {
    pub path: String,
    pub kind: FileKind,
    pub size: u64,
}

/// `Ok(None)` means "not there". An `Err` is a fault in the host, and the check cannot be made. The
/// default methods delegate to `inner`, or answer "not there" if there is none.
pub trait Evidence: Send + Sync {
    fn inner(&self) -> Option<&dyn Evidence> {
        None
    }

    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>>;
    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>>;

    fn changed_paths(&self, old: &str, new: &str) -> io::Result<Option<Vec<String>>> {
        self.inner().map_or(Ok(None), |it| it.changed_paths(old, new))
    }

    fn turn_count(&self) -> u32 {
        self.inner().map_or(0, Evidence::turn_count)
    }

    fn replies(&self, turn: u32) -> Option<Vec<String>> {
        self.inner()?.replies(turn)
    }

    fn document(&self, name: &str) -> io::Result<Option<String>> {
        self.inner().map_or(Ok(None), |it| it.document(name))
    }

    /// Whether the scenario's `ignore` keeps this path out. Oracles cannot ask this.
    fn ignores(&self, path: &str) -> bool {
        self.inner().is_some_and(|it| it.ignores(path))
    }

    /// The secrets that were redacted, if the trial has a record of them. Oracles cannot ask this.
    fn secrets(&self) -> Option<&Fingerprints> {
        None
    }
}

/// Builds the document `empty-folders:SNAPSHOT`. Each entry is a visible path and whether it is a
/// folder.
pub fn empty_folders<'a>(entries: impl Iterator<Item = (&'a str, bool)>) -> io::Result<String> {
    let (mut folders, mut parents) = (BTreeSet::new(), BTreeSet::from([""]));
    for (path, is_folder) in entries {
        folders.extend(is_folder.then_some(path));
        parents.extend(path.rsplit_once('/').map(|(parent, _)| parent));
    }
    Ok(serde_json::to_string(&folders.difference(&parents).collect::<Vec<_>>())?)
}

/// One question that a check asked, so that a report can show what a pass examined.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(tag = "read", rename_all = "kebab-case")]
pub enum EvidenceRead {
    Listing { at: String, folder: String },
    File { at: String, path: String },
    Changes { old: String, new: String },
    Replies { turn: u32 },
    Document { name: String },
}
