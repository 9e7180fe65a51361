//! The refs of one repository in a snapshot.

use std::collections::BTreeMap;
use std::io;

use gix_hash::ObjectId;

use crate::evidence::{Blobs, EntryKind, Snapshot, WORKSPACE_GIT};
use crate::files::{join, strip_folder};

pub const BRANCHES: &str = "refs/heads/";
const MAX_INDIRECTION: usize = 5;

/// Each ref's name, and its content: an id or `ref: NAME`.
#[derive(Default)]
pub struct Refs(BTreeMap<String, String>);

impl Refs {
    /// None if there is no repository in that folder.
    pub fn read(snapshot: &Snapshot, blobs: &Blobs, repository: &str) -> io::Result<Option<Self>> {
        let text = |path: &str| read_text(snapshot, blobs, path);
        let Some(head) = text(&join(repository, "HEAD"))? else { return Ok(None) };
        let mut refs = BTreeMap::from([("HEAD".to_owned(), head.trim().to_owned())]);
        let packed = text(&join(repository, "packed-refs"))?.unwrap_or_default();
        for (id, name) in packed.lines().filter_map(|line| line.split_once(' ')) {
            if name.starts_with("refs/") {
                refs.insert(name.to_owned(), id.to_owned());
            }
        }
        for (path, _) in snapshot.at_or_below(&join(repository, "refs")) {
            if let (Some(name), Some(content)) = (strip_folder(path, repository), text(path)?)
                && !name.ends_with(".lock")
            {
                refs.insert(name.to_owned(), content.trim().to_owned());
            }
        }
        Ok(Some(Self(refs)))
    }

    pub fn id(&self, name: &str) -> Option<ObjectId> {
        let mut content = self.0.get(name)?;
        for _ in 0..MAX_INDIRECTION {
            match content.strip_prefix("ref:") {
                Some(target) => content = self.0.get(target.trim())?,
                None => break,
            }
        }
        ObjectId::from_hex(content.as_bytes()).ok()
    }

    /// Resolves a short name in the order that git does.
    pub fn find(&self, short: &str) -> Option<ObjectId> {
        let prefixes = ["", "refs/", "refs/tags/", BRANCHES, "refs/remotes/"];
        prefixes.iter().find_map(|prefix| self.id(&format!("{prefix}{short}")))
    }

    pub fn current_branch(&self) -> Option<&str> {
        self.0.get("HEAD")?.strip_prefix("ref:")?.trim().strip_prefix(BRANCHES)
    }

    /// The refs that start with `prefix`, with that prefix removed.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, ObjectId)> {
        self.0.keys().filter_map(move |name| Some((name.strip_prefix(prefix)?, self.id(name)?)))
    }

    /// The branches, the tags and HEAD. Stashes and notes are excluded, since they are not commits
    /// that the agent made for the user.
    pub fn tips(&self) -> impl Iterator<Item = ObjectId> {
        let named = self.under(BRANCHES).chain(self.under("refs/tags/"));
        named.map(|(_, id)| id).chain(self.id("HEAD"))
    }
}

pub fn read_bytes(snapshot: &Snapshot, blobs: &Blobs, path: &str) -> io::Result<Option<Vec<u8>>> {
    let file = snapshot.get(path).filter(|entry| entry.kind == EntryKind::File);
    file.and_then(|entry| entry.hash).map(|hash| blobs.get(hash)).transpose()
}

pub fn read_text(snapshot: &Snapshot, blobs: &Blobs, path: &str) -> io::Result<Option<String>> {
    Ok(read_bytes(snapshot, blobs, path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// The commit that the workspace has checked out.
pub fn head_of(snapshot: &Snapshot, blobs: &Blobs) -> io::Result<Option<String>> {
    let refs = Refs::read(snapshot, blobs, WORKSPACE_GIT)?;
    Ok(refs.and_then(|refs| refs.id("HEAD")).map(|id| id.to_string()))
}
