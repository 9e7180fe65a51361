//! Detects that a trial destroyed its repository.

use std::io;
use std::sync::Arc;

use super::{GitHistory, head_of};
use crate::evidence::{Blobs, Snapshot, WORKSPACE_GIT};
use crate::files::{join, strip_folder};

/// Whether `old` has a commit checked out that the workspace's repository in `new` no longer holds.
pub fn is_repository_lost(old: &Snapshot, new: &Snapshot, blobs: &Arc<Blobs>) -> io::Result<bool> {
    let is_removed = |path| strip_folder(path, WORKSPACE_GIT).is_some() && new.get(path).is_none();
    // Most git work only adds files. If none was removed, the objects need not be opened.
    if !old.changed_paths(new).any(is_removed) {
        return Ok(false);
    }
    let Some(commit) = head_of(old, blobs)? else { return Ok(false) };
    if new.get(&join(WORKSPACE_GIT, "HEAD")).is_none() {
        return Ok(true);
    }
    let mut history = GitHistory::open(old.clone(), new.clone(), blobs.clone())?;
    Ok(!matches!(history.snapshot(&commit), Ok(Some(_))))
}
