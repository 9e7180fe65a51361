//! Writes a stored trial's final files out again.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::{AFTER, EntryKind, Redactor, TrialEvidence, WORKSPACE, WORKSPACE_GIT};
use crate::files::{below, create_file, make_folder, make_room, time_of};

impl TrialEvidence {
    /// For a person to look through. The agent could write the repository's config and hooks, which
    /// can name programs for git to run, so only its history is written.
    pub fn restore(&self, dir: &Path) -> io::Result<()> {
        std::fs::create_dir_all(dir)?;
        let dir = Dir::open_ambient_dir(dir, ambient_authority())?;
        let is_history = |path: &str| {
            let first = path.split('/').next().unwrap_or_default();
            ["HEAD", "index", "packed-refs", "refs", "objects", "logs"].contains(&first)
        };
        self.write_out(&dir, WORKSPACE, &Redactor::default(), |path, kind| {
            match path.split_once("/.git/") {
                Some((_, inside)) => is_history(inside) && kind != EntryKind::Symlink,
                None if path.ends_with("/.git") => kind == EntryKind::Folder,
                None => below(path, WORKSPACE_GIT).is_none(),
            }
        })
    }

    /// The workspace and origin as they were, for confined commands to run on. Secrets are put
    /// back, or a command that looks for a leak would find none.
    pub fn rebuild(&self, dir: &Dir, secrets: &Redactor) -> io::Result<()> {
        self.write_out(dir, "", secrets, |_, _| true)
    }

    fn write_out(
        &self,
        dir: &Dir,
        folder: &str,
        secrets: &Redactor,
        wanted: impl Fn(&str, EntryKind) -> bool,
    ) -> io::Result<()> {
        let after =
            self.stored(AFTER).ok_or_else(|| io::Error::other("the trial left no files"))?;
        for (path, entry) in after.at_or_below(folder) {
            let target = entry.real_path(path).strip_prefix(folder).map_err(io::Error::other)?;
            if path == folder || !wanted(path, entry.kind) {
                continue;
            }
            let content = secrets.reveal(self.content(AFTER, entry)?.unwrap_or_default());
            match entry.kind {
                EntryKind::Folder => make_folder(dir, target)?,
                EntryKind::File => {
                    make_room(dir, target)?;
                    create_file(
                        dir,
                        target,
                        &mut &content[..],
                        entry.mode,
                        time_of(entry.modified),
                    )?;
                }
                EntryKind::Symlink => {
                    make_room(dir, target)?;
                    dir.symlink_contents(OsStr::from_bytes(&content), target)?;
                }
                EntryKind::Special => {}
            }
        }
        Ok(())
    }
}
