//! What a trial changed, for people and for the judge.

use std::io;
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use super::{AFTER, BEFORE, Entry, Evidence, FileKind, TrialEvidence};
use crate::documents::Git;

/// After this long the diff is still correct, but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_TEXT_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileDiff {
    pub path: String,
    pub change: Change,
    /// A unified diff, with a note in place of what cannot be shown as one.
    pub patch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Added,
    Removed,
    Modified,
}

impl TrialEvidence {
    /// From `before` to `after`. Empty for a static scenario.
    pub fn diff(&self) -> io::Result<Vec<FileDiff>> {
        self.diff_between(BEFORE, AFTER)
    }

    /// The diff as one text. It also shows each branch that the trial moved and that is not checked
    /// out, because work on a branch still counts after the agent has gone back to `main`.
    pub fn diff_with_branches(&self) -> io::Result<String> {
        let joined =
            |diffs: Vec<FileDiff>| diffs.into_iter().map(|diff| diff.patch).collect::<String>();
        let mut text = joined(self.diff()?);
        // If the agent destroyed the repository, there are no branches to show, but the file diff
        // is still valid.
        let git = self.document("git").ok().flatten();
        let git = git.and_then(|json| serde_json::from_str::<Git>(&json).ok());
        let Some(Git { base: Some(base), head, branches, commits, origin, .. }) = git else {
            return Ok(text);
        };
        let pushed = origin.into_iter().flat_map(|origin| origin.branches);
        let mut shown: Vec<_> = head.into_iter().collect();
        for (branch, tip) in
            pushed.map(|(name, tip)| (format!("origin/{name}"), tip)).chain(branches)
        {
            if !shown.contains(&tip) && commits.iter().any(|commit| commit.id == tip) {
                let tip_name = format!("git:{tip}");
                let diffs = self
                    .diff_between(&format!("git:{base}"), &tip_name)
                    .or_else(|_| self.diff_between(BEFORE, &tip_name))?;
                text += &format!("\\ on the branch {branch}\n{}", joined(diffs));
                shown.push(tip);
            }
        }
        Ok(text)
    }

    fn diff_between(&self, old_name: &str, new_name: &str) -> io::Result<Vec<FileDiff>> {
        let (Some(before), Some(after)) = (self.snapshot(old_name)?, self.snapshot(new_name)?)
        else {
            return Ok(Vec::new());
        };
        let mut diffs = Vec::new();
        for stored in before.changed_paths(&after) {
            let Some(path) = self.visible_path(stored) else { continue };
            let [old, new] = [&before, &after]
                .map(|snapshot| snapshot.get(stored).filter(|entry| entry.file_kind().is_some()));
            let change = match (old, new) {
                (None, _) => Change::Added,
                (_, None) => Change::Removed,
                _ => Change::Modified,
            };
            let texts = self.text_of(old_name, old)?.zip(self.text_of(new_name, new)?);
            let patch = patch(path, [old, new], texts);
            diffs.push(FileDiff { path: path.to_owned(), change, patch });
        }
        Ok(diffs)
    }

    /// An absent file is empty text. None if it is not text, or too large to show.
    fn text_of(&self, at: &str, entry: Option<&Entry>) -> io::Result<Option<String>> {
        let bytes = match entry {
            None => Vec::new(),
            Some(entry) if entry.size > MAX_TEXT_BYTES => return Ok(None),
            Some(entry) => self.content(at, entry)?.unwrap_or_default(),
        };
        Ok((!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

fn patch(path: &str, [old, new]: [Option<&Entry>; 2], texts: Option<(String, String)>) -> String {
    let side = |entry: Option<&Entry>, letter| {
        entry.map_or("/dev/null".into(), |_| format!("{letter}/{path}"))
    };
    let mut patch = format!("--- {}\n+++ {}\n", side(old, 'a'), side(new, 'b'));
    let [old_kind, new_kind] = [old, new].map(|entry| entry.and_then(Entry::file_kind));
    let plain = |kind| matches!(kind, None | Some(FileKind::File));
    let hunks = texts.map_or_else(String::new, |(old, new)| {
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new);
        diff.unified_diff().to_string()
    });
    if hunks.is_empty() || (old_kind != new_kind && !(plain(old_kind) && plain(new_kind))) {
        patch += &format!("\\ was {}, is {}\n", describe(old), describe(new));
    }
    patch + &hunks
}

fn describe(entry: Option<&Entry>) -> String {
    let size = entry.map_or(0, |entry| entry.size);
    match entry.and_then(Entry::file_kind) {
        None => "absent".into(),
        Some(FileKind::File) => format!("a file of {size} bytes"),
        Some(FileKind::Executable) => format!("an executable file of {size} bytes"),
        Some(FileKind::Symlink) => "a symlink".into(),
        Some(FileKind::Special) => "a FIFO, socket or device".into(),
    }
}
