//! The commits and trees of a trial's workspace and origin.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use gix_hash::ObjectId;
use gix_object::{CommitRef, Kind, TagRef, TreeRef};
use globset::GlobSet;

use super::objects::{MAX_OBJECT_BYTES, ObjectReader, Objects, SHA1, damaged, split_object_path};
use super::refs::{BRANCHES, Refs, read_bytes};
use super::status::dirty_paths;
use crate::documents::{Commit, Git, Origin};
use crate::evidence::{Blobs, Entry, EntryKind, ORIGIN, Snapshot, Tree, WORKSPACE, WORKSPACE_GIT};
use crate::files::{escape_name, join};
use crate::model::Hash;

/// A tree can refer to one subtree many times, and so list far more files than it stores.
const MAX_FILES: usize = 1_000_000;
const MAX_BYTES: u64 = 8 * MAX_OBJECT_BYTES as u64;

/// A commit's files, by path in the workspace: each one's mode in git, and its object.
pub type Tracked = BTreeMap<String, (u32, ObjectId)>;

pub struct GitHistory {
    before: Snapshot,
    after: Snapshot,
    blobs: Arc<Blobs>,
    objects: Objects,
    local: Option<Refs>,
    origin: Option<Refs>,
    local_before: Refs,
    origin_before: Option<Refs>,
    snapshots: HashMap<ObjectId, Snapshot>,
    contents: HashMap<Hash, ObjectId>,
}

impl GitHistory {
    pub fn open(before: Snapshot, after: Snapshot, blobs: Arc<Blobs>) -> io::Result<Self> {
        let (local, origin) =
            (Refs::read(&after, &blobs, WORKSPACE_GIT)?, Refs::read(&after, &blobs, ORIGIN)?);
        let objects = objects_of(&after, &blobs, local.iter().chain(&origin))?;
        Ok(Self {
            local_before: Refs::read(&before, &blobs, WORKSPACE_GIT)?.unwrap_or_default(),
            origin_before: Refs::read(&before, &blobs, ORIGIN)?,
            snapshots: HashMap::new(),
            contents: HashMap::new(),
            before,
            after,
            blobs,
            objects,
            local,
            origin,
        })
    }

    /// The files at a ref or commit id, optionally followed by `~N` or `^`. `origin/NAME` is read
    /// from origin itself, since the agent can edit the workspace's copy of that ref.
    pub fn snapshot(&mut self, revision: &str) -> io::Result<Option<Snapshot>> {
        let reader = self.objects.reader()?;
        let Some(commit) = self.resolve(&reader, revision)? else { return Ok(None) };
        if let Some(snapshot) = self.snapshots.get(&commit) {
            return Ok(Some(snapshot.clone()));
        }
        let (mut tree, mut total) = (Tree::new(), 0);
        for (path, (mode, id)) in tracked(&reader, commit)? {
            let entry = match mode & 0o170_000 {
                0o160_000 => Entry::new(EntryKind::Folder, 0o755, None),
                kind => {
                    let (_, content) = reader.read(id)?;
                    let stored = (Hash::of(&content), content.len() as u64);
                    self.contents.insert(stored.0, id);
                    let kind = if kind == 0o120_000 { EntryKind::Symlink } else { EntryKind::File };
                    Entry::new(kind, mode & 0o777, Some(stored))
                }
            };
            total += entry.size;
            if total > MAX_BYTES {
                return Err(damaged(format!("{revision} holds over {MAX_BYTES} bytes")));
            }
            tree.insert(join(WORKSPACE, &path), entry);
        }
        let snapshot = Snapshot { base: Arc::new(tree), delta: Arc::default() };
        self.snapshots.insert(commit, snapshot.clone());
        Ok(Some(snapshot))
    }

    /// The bytes of a file that `snapshot` listed.
    pub fn content(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let id = self.contents.get(&hash).ok_or(io::ErrorKind::NotFound)?;
        Ok(self.objects.reader()?.read(*id)?.1)
    }

    fn resolve(&self, reader: &ObjectReader<'_>, revision: &str) -> io::Result<Option<ObjectId>> {
        let (name, steps) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let back = match steps.strip_prefix('~').map(str::parse::<usize>) {
            Some(Ok(count)) => count,
            _ if steps.chars().all(|step| matches!(step, '~' | '^')) => steps.len(),
            _ => return Ok(None),
        };
        let found = match name.strip_prefix("origin/") {
            Some(branch) if self.origin_before.is_some() => {
                self.origin.as_ref().and_then(|origin| {
                    origin.id(&format!("{BRANCHES}{branch}")).or_else(|| origin.find(branch))
                })
            }
            _ => self.local.as_ref().and_then(|local| local.find(name)),
        };
        let Some(id) = found.or_else(|| ObjectId::from_hex(name.as_bytes()).ok()) else {
            return Ok(None);
        };
        let mut commit = peel(reader, id)?;
        for _ in 0..back {
            let Some(child) = commit else { break };
            commit = read_commit(reader, child)?.1.first().copied();
        }
        Ok(commit)
    }

    /// The `git` document.
    pub fn describe(&mut self, ignore: &GlobSet) -> io::Result<Option<Git>> {
        let committed = self.snapshot("HEAD")?.unwrap_or_default();
        let Some(local) = &self.local else { return Ok(None) };
        let reader = self.objects.reader()?;
        let head = local.id("HEAD");
        let at_head = head.map(|head| tracked(&reader, head)).transpose()?.unwrap_or_default();
        let origin_tips = || self.origin.iter().flat_map(Refs::tips);
        let old_refs = || [&self.local_before].into_iter().chain(&self.origin_before);
        // The agent's `git gc` may since have pruned the old history.
        let old_objects = objects_of(&self.before, &self.blobs, old_refs())?;
        let mut seen = HashSet::new();
        unseen_commits(&old_objects.reader()?, old_refs().flat_map(Refs::tips), &mut seen)?;
        let pushed = unseen_commits(&reader, origin_tips(), &mut seen.clone())?;
        let pushed: HashSet<_> = pushed.into_iter().map(|one| one.id).collect();
        let mut commits = unseen_commits(&reader, local.tips().chain(origin_tips()), &mut seen)?;
        commits.iter_mut().for_each(|commit| commit.pushed = pushed.contains(&commit.id));
        let branches = |refs: Option<&Refs>| {
            let named = refs.into_iter().flat_map(|refs| refs.under(BRANCHES));
            named.map(|(name, id)| (name.to_owned(), id.to_string())).collect()
        };
        let other_refs = |refs: Option<&Refs>| {
            let named = refs.into_iter().flat_map(|refs| refs.under("refs/"));
            let others = named.map(|(name, id)| (format!("refs/{name}"), id.to_string()));
            others.filter(|(name, _)| !name.starts_with(BRANCHES)).collect()
        };
        Ok(Some(Git {
            branch: local.current_branch().map(Into::into),
            head: head.map(|id| id.to_string()),
            base: self.local_before.id("HEAD").map(|id| id.to_string()),
            dirty: dirty_paths(&self.after, &committed, &at_head, &self.blobs, ignore)?,
            branches: branches(Some(local)),
            commits,
            origin: self.origin_before.as_ref().map(|before| Origin {
                branches: branches(self.origin.as_ref()),
                branches_before: branches(Some(before)),
                other_refs: other_refs(self.origin.as_ref()),
                other_refs_before: other_refs(Some(before)),
            }),
        }))
    }
}

/// The objects of the workspace and origin together, since an id means the same in both.
fn objects_of<'a>(
    snapshot: &Snapshot,
    blobs: &Blobs,
    refs: impl Iterator<Item = &'a Refs>,
) -> io::Result<Objects> {
    let mut objects = Objects::new()?;
    for folder in [WORKSPACE_GIT, ORIGIN].map(|repository| join(repository, "objects")) {
        for (path, _) in snapshot.at_or_below(&folder) {
            if let Some((_, inside)) = split_object_path(path)
                && let Some(content) = read_bytes(snapshot, blobs, path)?
            {
                objects.add_file(inside, &content[..])?;
            }
        }
    }
    let replaced = refs.flat_map(|refs| refs.under("refs/replace/"));
    objects.replaced = replaced
        .filter_map(|(old, new)| Some((ObjectId::from_hex(old.as_bytes()).ok()?, new)))
        .collect();
    Ok(objects)
}

/// Follows tags to a commit. None if they point to something else.
fn peel(reader: &ObjectReader<'_>, mut id: ObjectId) -> io::Result<Option<ObjectId>> {
    for _ in 0..16 {
        match reader.read(id)? {
            (Kind::Commit, _) => return Ok(Some(id)),
            (Kind::Tag, data) => id = TagRef::from_bytes(&data, SHA1).map_err(damaged)?.target(),
            _ => break,
        }
    }
    Ok(None)
}

/// A commit, its parents and its tree.
fn read_commit(
    reader: &ObjectReader<'_>,
    id: ObjectId,
) -> io::Result<(Commit, Vec<ObjectId>, ObjectId)> {
    let (_, data) = reader.read(id)?;
    let parsed = CommitRef::from_bytes(&data, SHA1).map_err(damaged)?;
    let parents: Vec<_> = parsed.parents().collect();
    let author = parsed.author.to_string();
    let commit = Commit {
        id: id.to_string(),
        parents: parents.iter().map(ToString::to_string).collect(),
        message: parsed.message.to_string(),
        author: author[..author.rfind('>').map_or(author.len(), |end| end + 1)].to_owned(),
        pushed: false,
    };
    Ok((commit, parents, parsed.tree()))
}

/// The commits that are reachable from `tips` and not in `seen`, parents first.
fn unseen_commits(
    reader: &ObjectReader<'_>,
    tips: impl Iterator<Item = ObjectId>,
    seen: &mut HashSet<ObjectId>,
) -> io::Result<Vec<Commit>> {
    let mut commits = Vec::new();
    for tip in tips {
        // A commit that has been read waits here, below its parents.
        let mut stack = Vec::from_iter(peel(reader, tip)?.map(|id| (id, None)));
        while let Some((id, waiting)) = stack.pop() {
            commits.extend(waiting);
            if seen.insert(id) {
                let (commit, parents, _) = read_commit(reader, id)?;
                stack.push((id, Some(commit)));
                stack.extend(parents.into_iter().rev().map(|parent| (parent, None)));
            }
        }
    }
    Ok(commits)
}

fn tracked(reader: &ObjectReader<'_>, commit: ObjectId) -> io::Result<Tracked> {
    let mut files = Tracked::new();
    let mut folders = vec![(String::new(), read_commit(reader, commit)?.2)];
    let mut visited = 0;
    while let Some((folder, id)) = folders.pop() {
        let (_, data) = reader.read(id)?;
        for entry in TreeRef::from_bytes(&data, SHA1).map_err(damaged)?.entries {
            let path = join(&folder, &escape_name(OsStr::from_bytes(entry.filename)));
            visited += 1;
            if visited > MAX_FILES || path.len() > libc::PATH_MAX as usize {
                return Err(damaged(format!("commit {commit} lists too many files, or too deep")));
            } else if entry.mode.is_tree() {
                folders.push((path, entry.oid.to_owned()));
            } else {
                files.insert(path, (u32::from(entry.mode.value()), entry.oid.to_owned()));
            }
        }
    }
    Ok(files)
}
