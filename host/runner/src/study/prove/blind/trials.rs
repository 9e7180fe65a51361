//! The trials that passed. The first is damaged, and the others show what varies between trials.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use redfirst_core::evidence::{AFTER, BEFORE, Evidence, FileEntry, FileKind, HOME, TrialEvidence};
use redfirst_core::files::{strip_bom, strip_folder};

/// Larger files are seldom what an agent edits by hand, and each damage copies its file.
const LARGEST_TEXT: u64 = 256 << 10;

pub struct PassingTrials {
    /// Never empty.
    pub all: Vec<Arc<TrialEvidence>>,
    /// What each of them changed in the workspace.
    pub changed: Vec<BTreeSet<String>>,
}

impl PassingTrials {
    pub fn new(all: Vec<Arc<TrialEvidence>>) -> io::Result<Self> {
        let changed = |trial: &Arc<TrialEvidence>| {
            let paths = trial.changed_paths(BEFORE, AFTER)?.unwrap_or_default();
            Ok(paths.into_iter().filter(|path| strip_folder(path, HOME).is_none()).collect())
        };
        Ok(Self { changed: all.iter().map(changed).collect::<io::Result<_>>()?, all })
    }

    pub fn first(&self) -> &Arc<TrialEvidence> {
        &self.all[0]
    }

    /// A file of the first trial, if it is text and not too large.
    pub fn text(&self, at: &str, path: &str) -> Option<String> {
        let entry = self.first().list_files(at, path).ok()??.pop()?;
        (entry.path == path && entry.size <= LARGEST_TEXT && is_regular(&entry))
            .then(|| String::from_utf8(self.first().read_file(at, path).ok()??).ok())?
    }

    /// The file as each of the other trials left it, with its whitespace collapsed.
    pub fn in_other_trials(&self, path: &str) -> Vec<String> {
        let read = |trial: &Arc<TrialEvidence>| trial.read_file(AFTER, path).ok().flatten();
        let contents = self.all[1..].iter().map(|trial| read(trial).unwrap_or_default());
        contents.map(|bytes| collapsed(&String::from_utf8_lossy(&bytes))).collect()
    }
}

pub fn is_regular(entry: &FileEntry) -> bool {
    matches!(entry.kind, FileKind::File | FileKind::Executable)
}

pub fn collapsed(text: &str) -> String {
    strip_bom(text).split_whitespace().collect::<Vec<_>>().join(" ")
}
