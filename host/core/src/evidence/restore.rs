//! Writes a stored trial's final files out again.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::{
    AFTER, Entry, EntryKind, HOME, Redactor, Snapshot, TrialEvidence, WORKSPACE, WORKSPACE_GIT,
};
use crate::files::{
    Owner, chown, chown_with_mode, clear_path, create_file, create_special_file, join, make_folder,
    set_mode, strip_folder, system_time,
};

impl TrialEvidence {
    /// Writes the final workspace for a person to inspect. The agent could write the repository's
    /// config and hooks, which can make git run programs, so only the history is restored from
    /// `.git`. Set-id bits and FIFOs are left out too.
    pub fn restore(&self, dir: &Path) -> io::Result<()> {
        std::fs::create_dir_all(dir)?;
        let dir = Dir::open_ambient_dir(dir, ambient_authority())?;
        let is_history = |path: &str| {
            let first = path.split('/').next().unwrap_or_default();
            ["HEAD", "index", "packed-refs", "refs", "objects", "logs"].contains(&first)
        };
        let is_wanted = |path: &str, kind| match path.split_once("/.git/") {
            _ if path == WORKSPACE || kind == EntryKind::Special => false,
            Some((_, inside)) => is_history(inside) && kind != EntryKind::Symlink,
            None if path.ends_with("/.git") => kind == EntryKind::Folder,
            None => strip_folder(path, WORKSPACE_GIT).is_none(),
        };
        let (after, no_secrets) = (self.final_state()?, Redactor::default());
        for (path, entry) in after.at_or_below(WORKSPACE) {
            let target = entry.real_path(path).strip_prefix(WORKSPACE).map_err(io::Error::other)?;
            if is_wanted(path, entry.kind) {
                self.write_out(&dir, target, entry, &no_secrets)?;
            }
        }
        Ok(())
    }

    /// Recreates the workspace and origin, for confined commands to run in. Secrets are put back,
    /// since otherwise a command that looks for a leak would find none.
    pub fn rebuild(&self, dir: &Dir, owner: Owner, secrets: &Redactor) -> io::Result<()> {
        let after = self.final_state()?;
        let mut entries = after.at_or_below("");
        entries.retain(|(path, _)| strip_folder(path, HOME).is_none());
        let mut first_names = HashMap::new();
        for (path, entry) in &entries {
            let target = entry.real_path(path);
            match entry.link.map(|link| *first_names.entry((link, entry.hash)).or_insert(target)) {
                Some(first) if first != target => {
                    clear_path(dir, target)?;
                    dir.hard_link(first, dir, target)?;
                }
                _ => {
                    self.write_out(dir, target, entry, secrets)?;
                    match entry.kind {
                        EntryKind::File => chown_with_mode(dir, target, owner, entry.mode)?,
                        _ => chown(dir, target, owner)?,
                    }
                }
            }
        }
        // Deepest first, since a parent's mode may deny access to its children.
        let mut folders = entries.iter().rev().filter(|(_, it)| it.kind == EntryKind::Folder);
        folders.try_for_each(|(path, entry)| set_mode(dir, entry.real_path(path), entry.mode))
    }

    /// Rewrites, as `rebuild` would, each file in which the agent left one of these secrets.
    pub fn rebuild_leaks(&self, dir: &Dir, owner: Owner, secrets: &Redactor) -> io::Result<()> {
        let Some(changed) = self.capture.snapshots.get(AFTER) else { return Ok(()) };
        for (path, entry) in changed.iter().filter_map(|(path, it)| Some((path, it.as_ref()?))) {
            let is_rebuilt = entry.kind == EntryKind::File && strip_folder(path, HOME).is_none();
            if secrets.is_empty() || !is_rebuilt {
                continue;
            }
            let stored = self.content(AFTER, entry)?.unwrap_or_default();
            if secrets.reveal(stored.clone()) != stored {
                self.write_out(dir, entry.real_path(path), entry, secrets)?;
                chown_with_mode(dir, entry.real_path(path), owner, entry.mode)?;
            }
        }
        Ok(())
    }

    /// The content that `rebuild` gives the file at this snapshot path.
    pub fn rebuilt_file(&self, path: &str, secrets: &Redactor) -> io::Result<Vec<u8>> {
        let after = self.final_state()?;
        let lost = || io::Error::other(format!("{path} is not among the trial's files"));
        self.revealed(after.get(path).ok_or_else(lost)?, secrets)
    }

    /// Whether there is anything but a folder at this path of the workspace.
    pub fn has_file(&self, at: &str, path: &str) -> bool {
        let path = join(WORKSPACE, path);
        self.stored(at).is_some_and(|files| files.get(&path).and_then(Entry::file_kind).is_some())
    }

    fn final_state(&self) -> io::Result<Snapshot> {
        self.stored(AFTER).ok_or_else(|| io::Error::other("the trial left no files"))
    }

    fn revealed(&self, entry: &Entry, secrets: &Redactor) -> io::Result<Vec<u8>> {
        Ok(secrets.reveal(self.content(AFTER, entry)?.unwrap_or_default()))
    }

    fn write_out(
        &self,
        dir: &Dir,
        target: &Path,
        entry: &Entry,
        secrets: &Redactor,
    ) -> io::Result<()> {
        let content = self.revealed(entry, secrets)?;
        if entry.kind != EntryKind::Folder {
            clear_path(dir, target)?;
        }
        match entry.kind {
            EntryKind::Folder => make_folder(dir, target),
            EntryKind::File => {
                let modified = system_time(entry.modified);
                create_file(dir, target, &mut &content[..], entry.mode, modified).map(drop)
            }
            EntryKind::Symlink => dir.symlink_contents(OsStr::from_bytes(&content), target),
            EntryKind::Special => create_special_file(dir, target, entry.node, entry.mode),
        }
    }
}
