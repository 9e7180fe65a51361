//! What `git status` would list, computed from file contents alone. The index's stat data and
//! `assume-unchanged` bits are not trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use globset::GlobSet;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::history::Tracked;
use super::objects::{MAX_OBJECT_BYTES, SHA1, damaged};
use super::refs::{read_bytes, read_text};
use crate::evidence::{Blobs, EntryKind, Snapshot, WORKSPACE, WORKSPACE_GIT};
use crate::files::{escape_path, join, strip_bom, strip_folder};

pub fn dirty_paths(
    after: &Snapshot,
    committed: &Snapshot,
    at_head: &Tracked,
    blobs: &Blobs,
    left_out: &GlobSet,
) -> io::Result<Vec<String>> {
    let staged = read_index(after, blobs)?;
    let paths = at_head.keys().chain(staged.keys());
    let mut dirty: BTreeSet<_> =
        paths.filter(|path| at_head.get(*path) != staged.get(*path)).cloned().collect();
    let rules = IgnoreRules::read(after, blobs)?;
    let in_submodule = |path: &str| {
        let mut folders = path.match_indices('/').map(|(end, _)| join(WORKSPACE, &path[..end]));
        folders
            .any(|folder| committed.get(&folder).is_some_and(|one| one.kind == EntryKind::Folder))
    };
    for stored in
        committed.changed_paths(after).filter(|path| strip_folder(path, WORKSPACE_GIT).is_none())
    {
        let Some(path) = strip_folder(stored, WORKSPACE) else { continue };
        let is_special = after.get(stored).is_some_and(|one| one.kind == EntryKind::Special);
        let is_unlisted = || is_special || in_submodule(path) || rules.is_ignored(path);
        if !left_out.is_match(path) && (at_head.contains_key(path) || !is_unlisted()) {
            dirty.insert(path.to_owned());
        }
    }
    Ok(dirty.into_iter().collect())
}

/// The workspace's files that its ignore rules match, whether they are tracked or not.
pub fn ignored_paths(snapshot: &Snapshot, blobs: &Blobs) -> io::Result<Vec<String>> {
    let rules = IgnoreRules::read(snapshot, blobs)?;
    let files = snapshot.at_or_below(WORKSPACE).into_iter().filter(|(path, entry)| {
        entry.kind != EntryKind::Folder && strip_folder(path, WORKSPACE_GIT).is_none()
    });
    let paths = files.filter_map(|(path, _)| strip_folder(path, WORKSPACE));
    Ok(paths.filter(|path| rules.is_ignored(path)).map(Into::into).collect())
}

fn read_index(after: &Snapshot, blobs: &Blobs) -> io::Result<Tracked> {
    let Some(bytes) = read_bytes(after, blobs, &join(WORKSPACE_GIT, "index"))? else {
        return Ok(Tracked::new());
    };
    let options = gix_index::decode::Options {
        alloc_limit_bytes: Some(MAX_OBJECT_BYTES),
        ..Default::default()
    };
    let time = std::time::UNIX_EPOCH.into();
    let (index, _) = gix_index::State::from_bytes(&bytes, time, SHA1, options).map_err(damaged)?;
    let entries = index.entries().iter().map(|entry| {
        let path = escape_path(Path::new(OsStr::from_bytes(entry.path(&index))));
        // A path in conflict gets mode 0, so that it never matches a commit.
        (path, (if entry.stage_raw() == 0 { entry.mode.bits() } else { 0 }, entry.id))
    });
    Ok(entries.collect())
}

/// The workspace's `.gitignore` files, by folder.
pub struct IgnoreRules(BTreeMap<String, Gitignore>);

impl IgnoreRules {
    pub fn read(after: &Snapshot, blobs: &Blobs) -> io::Result<Self> {
        let exclude = read_text(after, blobs, &join(WORKSPACE_GIT, "info/exclude"))?;
        let mut texts = BTreeMap::from([(String::new(), exclude.unwrap_or_default())]);
        for (path, _) in after.at_or_below(WORKSPACE) {
            if let Some(folder) =
                path.strip_suffix("/.gitignore").and_then(|f| strip_folder(f, WORKSPACE))
            {
                let text = read_text(after, blobs, path)?.unwrap_or_default();
                texts.entry(folder.to_owned()).or_default().extend(["\n", strip_bom(&text)]);
            }
        }
        let build = |(folder, text): (String, String)| {
            let mut builder = GitignoreBuilder::new("");
            for line in text.lines() {
                // Git skips a pattern that it cannot parse.
                let _ = builder.add_line(None, line);
            }
            Ok((folder, builder.build().map_err(damaged)?))
        };
        Ok(Self(texts.into_iter().map(build).collect::<io::Result<_>>()?))
    }

    /// As in git, nothing below an ignored folder can be included again, and the nearest
    /// `.gitignore` wins.
    pub fn is_ignored(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| (&path[..end], true));
        folders.chain([(path, false)]).any(|(part, is_folder)| {
            let mut nearest_first = self.0.iter().rev().filter_map(|(folder, rules)| {
                let inside = strip_folder(part, folder).filter(|inside| !inside.is_empty())?;
                Some(rules.matched(inside, is_folder)).filter(|rule| !rule.is_none())
            });
            nearest_first.next().is_some_and(|rule| rule.is_ignore())
        })
    }
}
