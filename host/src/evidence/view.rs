//! The questions that an oracle can ask of a trial: the `evidence` interface of the WIT.

use std::io;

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

/// `Ok(None)` means "not there". An `Err` is a fault in the host, and the check cannot be made.
pub trait Evidence: Send + Sync {
    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>>;
    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>>;
    fn changed_paths(&self, old: &str, new: &str) -> io::Result<Option<Vec<String>>>;
    fn turn_count(&self) -> u32;
    fn replies(&self, turn: u32) -> Option<Vec<String>>;
    fn document(&self, name: &str) -> io::Result<Option<String>>;
}

/// One question that a check asked, so that a report can show what a pass examined.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(tag = "read", rename_all = "kebab-case")]
pub enum Read {
    Listing { at: String, folder: String },
    File { at: String, path: String },
    Changes { old: String, new: String },
    Replies { turn: u32 },
    Document { name: String },
}
