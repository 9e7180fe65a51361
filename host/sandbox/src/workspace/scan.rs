//! Takes snapshots: finds the files that differ from the fixture, redacts them and stores them.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use cap_std::fs::Dir;
use globset::GlobSet;
use redfirst_core::evidence::{
    BlobWriter, Blobs, Delta, Entry, EntryKind, HOME, ORIGIN, ObjectFiles, Redactor, Tree,
    WORKSPACE, WORKSPACE_GIT, is_object_file,
};
use redfirst_core::files::{
    FileTime, WalkAction, WalkEntry, ctime_is_reliable, join, strip_folder, walk,
};
use redfirst_core::suite::{Limits, globs};

use super::fingerprint::{FileFingerprints, Stat};
use super::image::{EntryType, FileInfo};
use super::{Image, Slot};

pub struct Scanner<'a> {
    intake: BlobWriter<'a>,
    redactor: &'a Redactor,
    limits: &'a Limits,
    ignore: GlobSet,
    base: Arc<Tree>,
    /// The files that earlier snapshots of this trial have already hashed.
    cache: HashMap<String, (Stat, Entry)>,
    /// Whether `ignore` excluded anything from the latest snapshot.
    pub ignored_any: bool,
    /// If set, snapshots include the home folder, except for these paths.
    pub home_except: Option<Vec<&'static str>>,
}

impl<'a> Scanner<'a> {
    pub fn new(
        blobs: &'a Blobs,
        redactor: &'a Redactor,
        limits: &'a Limits,
        ignore: &[String],
        base: Arc<Tree>,
    ) -> io::Result<Self> {
        Ok(Self {
            intake: blobs.loose_writer(),
            redactor,
            limits,
            ignore: globs(ignore).map_err(io::Error::other)?,
            base,
            cache: HashMap::new(),
            ignored_any: false,
            home_except: None,
        })
    }

    /// Stores every file of an image, and returns the list of them. The scanner's base must be empty.
    pub fn list(mut self, image: &Image) -> io::Result<Tree> {
        self.intake = self.intake.blobs.pack_writer();
        let all = self.scan(image.folder.dir(), &FileFingerprints::default(), None)?;
        self.intake.finish()?;
        Ok(all.into_iter().filter_map(|(path, entry)| Some((path, entry?))).collect())
    }

    /// Takes a snapshot. No program may be running in the slot.
    pub fn snapshot(&mut self, slot: &Slot) -> io::Result<Arc<Delta>> {
        let now = ctime_is_reliable().then(|| slot.now()).transpose()?;
        self.scan_slot(slot, now)
    }

    /// Takes a snapshot while the agent is alive. No hash is cached for later, because the agent
    /// may have a file mapped, and only the first write to a mapping updates the file's times.
    pub fn snapshot_between_turns(&mut self, slot: &Slot) -> io::Result<Arc<Delta>> {
        self.scan_slot(slot, None)
    }

    /// The same, but new contents go to `store`, which must also read the scanner's own.
    pub fn snapshot_into(&mut self, slot: &Slot, store: &Blobs) -> io::Result<Arc<Delta>> {
        let mut other = Scanner {
            intake: store.loose_writer(),
            ignore: self.ignore.clone(),
            base: self.base.clone(),
            cache: std::mem::take(&mut self.cache),
            home_except: self.home_except.clone(),
            ..*self
        };
        let delta = other.snapshot_between_turns(slot);
        self.cache = other.cache;
        delta
    }

    fn scan_slot(&mut self, slot: &Slot, now: Option<FileTime>) -> io::Result<Arc<Delta>> {
        slot.restore_access()?;
        let mut delta = self.scan(&slot.trial, &slot.last_reset.fingerprints, now)?;
        delta.retain(|path, _| strip_folder(path, HOME).is_none());
        if let Some(private) = self.home_except.clone() {
            let mut quota = Quota::new(self.limits);
            delta.insert(HOME.into(), Some(Entry::new(EntryKind::Folder, 0o755, None)));
            walk(&slot.home_dir()?, &mut |found| {
                if private.contains(&found.path) {
                    return Ok(WalkAction::Skip);
                }
                quota.charge(found, true)?;
                let entry = Entry { raw_path: None, ..self.entry(found, None)? };
                delta.insert(join(HOME, &self.redactor.text(found.path)), Some(entry));
                Ok(WalkAction::Descend)
            })?;
        }
        Ok(Arc::new(delta))
    }

    /// If `now` is given, the hashes of files older than that are cached for the next snapshot.
    fn scan(
        &mut self,
        dir: &Dir,
        fingerprints: &FileFingerprints,
        now: Option<FileTime>,
    ) -> io::Result<Delta> {
        let base = self.base.clone();
        let mut seen = HashSet::with_capacity(base.len());
        let mut delta = Delta::new();
        let mut objects = ObjectFiles::default();
        let mut linked = HardLinks::new();
        let mut quota = Quota::new(self.limits);
        self.ignored_any = false;
        walk(dir, &mut |found| {
            if self.is_ignored(found.path) {
                self.ignored_any = true;
                return Ok(WalkAction::Skip);
            }
            quota.charge(found, in_workspace(found.path).is_some())?;
            let path = self.redacted(found.path);
            let known = base.get_key_value(&*path);
            let entry = if fingerprints.unchanged(found).is_some() {
                None
            } else if found.meta.is_file() && self.may_hide_secret(&path) {
                objects.hold(&path, found.open()?)?;
                None
            } else {
                match self.entry(found, now) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {
                        return Ok(WalkAction::Skip);
                    }
                    entry => Some(entry?),
                }
            };
            seen.extend(known.map(|(path, _)| path.as_str()));
            if let (Some(inode), Some(entry)) = (found.shared_inode(), &entry) {
                linked.entry(inode).or_default().push((path.to_string(), entry.clone()));
            }
            if entry.is_some() && entry.as_ref() != known.map(|(_, entry)| entry) {
                delta.insert(path.into_owned(), entry);
            }
            Ok(WalkAction::Descend)
        })?;
        delta.extend(numbered_links(linked).map(|(path, entry)| (path, Some(entry))));
        // Redacted copies of the fixture's git objects exist only in the store. They count as
        // present for as long as their repository exists.
        let is_redacted_object = |path: &str| {
            let object = if is_object_file(path) { path.rsplit_once("/objects/") } else { None };
            let split = path.rsplit_once("/refs/replace/").or(object);
            split.is_some_and(|(repository, _)| seen.contains(&*format!("{repository}/HEAD")))
        };
        let gone = base.keys().filter(|path| !seen.contains(path.as_str()));
        let gone = gone.filter(|path| self.redactor.is_empty() || !is_redacted_object(path));
        delta.extend(gone.map(|path| (path.clone(), None)));
        let stored = objects.store(self.intake.blobs, self.redactor)?;
        delta.extend(stored.into_iter().map(|(path, entry)| (path, Some(entry))));
        Ok(delta)
    }

    fn is_ignored(&self, path: &str) -> bool {
        in_workspace(path).is_some_and(|inside| self.ignore.is_match(inside))
    }

    /// Whether a file could hold a secret in compressed form.
    fn may_hide_secret(&self, path: &str) -> bool {
        !self.redactor.is_empty() && is_object_file(path)
    }

    /// Redacts a path. The names of our own folders are kept, even if one contains a short secret.
    fn redacted<'p>(&self, path: &'p str) -> Cow<'p, str> {
        let ours = [WORKSPACE_GIT, WORKSPACE, ORIGIN];
        let inside = ours.iter().find_map(|folder| strip_folder(path, folder)).unwrap_or(path);
        match self.redactor.bytes(inside.as_bytes()) {
            Cow::Borrowed(_) => path.into(),
            Cow::Owned(new) => {
                let folder = &path[..path.len() - inside.len()];
                format!("{folder}{}", String::from_utf8_lossy(&new)).into()
            }
        }
    }

    fn entry(&mut self, found: &WalkEntry<'_>, now: Option<FileTime>) -> io::Result<Entry> {
        let stat = Stat::of(found.meta);
        if let Some((_, entry)) = self.cache.get(found.path).filter(|(known, _)| *known == stat) {
            return Ok(entry.clone());
        }
        let entry = self.store(found)?;
        if now.is_some_and(|now| stat.is_older_than(now)) {
            self.cache.insert(found.path.to_owned(), (stat, entry.clone()));
        }
        Ok(entry)
    }

    fn store(&mut self, found: &WalkEntry<'_>) -> io::Result<Entry> {
        let info = FileInfo::of(found)?;
        let (mode, redactor) = (info.mode, self.redactor);
        let mut entry = match &info.kind {
            EntryType::File => {
                let content = self.intake.put_redacted(found.open()?, info.size, redactor)?;
                let modified = info.modified_seconds();
                Entry { modified, ..Entry::new(EntryKind::File, mode, Some(content)) }
            }
            EntryType::Symlink(target) => {
                let target = target.as_os_str().as_encoded_bytes();
                let content = self.intake.put_redacted(target, target.len() as u64, redactor)?;
                Entry::new(EntryKind::Symlink, mode, Some(content))
            }
            EntryType::Folder => Entry::new(EntryKind::Folder, mode, None),
            EntryType::Special(node) => {
                Entry { node: *node, ..Entry::new(EntryKind::Special, mode, None) }
            }
        };
        if info.path.to_str().is_none() {
            let raw = info.path.as_os_str().as_encoded_bytes();
            entry.raw_path = Some(redactor.bytes(raw).into_owned());
        }
        Ok(entry)
    }
}

/// The path relative to the workspace, if it is in the workspace and not in its `.git`.
fn in_workspace(path: &str) -> Option<&str> {
    strip_folder(path, WORKSPACE)
        .filter(|inside| !inside.is_empty() && strip_folder(path, WORKSPACE_GIT).is_none())
}

/// The names of each hard-linked file, by inode.
type HardLinks = HashMap<u64, Vec<(String, Entry)>>;

/// Gives the names of each hard-linked file a shared number. Inodes cannot be stored, because they
/// differ from one trial to the next.
fn numbered_links(linked: HardLinks) -> impl Iterator<Item = (String, Entry)> {
    let mut files: Vec<_> = linked.into_values().filter(|names| names.len() > 1).collect();
    files.sort_by_cached_key(|names| names.iter().map(|(path, _)| path).min().cloned());
    (1..).zip(files).flat_map(|(number, names)| {
        let link = Some(number);
        names.into_iter().map(move |(path, entry)| (path, Entry { link, ..entry }))
    })
}

/// How much more a snapshot may hold. Folders and git's own files have a separate quota, so that
/// the configured limits apply to the user's files only.
struct Quota {
    /// Entries and bytes.
    files: (u64, u64),
    others: (u64, u64),
    limits: Limits,
}

impl Quota {
    fn new(limits: &Limits) -> Self {
        let defaults = Limits::default();
        let files = (limits.snapshot_files, limits.snapshot_bytes);
        let others = (files.0.max(defaults.snapshot_files), files.1.max(defaults.snapshot_bytes));
        Self { files, others, limits: *limits }
    }

    fn charge(&mut self, found: &WalkEntry<'_>, in_workspace: bool) -> io::Result<()> {
        let size = if found.meta.is_file() { found.meta.len() } else { 0 };
        let left =
            if in_workspace && !found.meta.is_dir() { &mut self.files } else { &mut self.others };
        let (key, limit, unit) = match (left.0.checked_sub(1), left.1.checked_sub(size)) {
            (Some(entries), Some(bytes)) => {
                *left = (entries, bytes);
                return Ok(());
            }
            (None, _) => ("snapshot-files", self.limits.snapshot_files, "files"),
            (_, None) => ("snapshot-bytes", self.limits.snapshot_bytes, "bytes"),
        };
        let message = format!(
            "the workspace holds more than {limit} {unit}; leave some out with `ignore`, or \
             raise `{key}` under [limits]"
        );
        Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
    }
}
