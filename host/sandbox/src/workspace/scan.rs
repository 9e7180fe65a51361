//! Takes snapshots: finds what differs from the fixture, and stores it, redacted.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::sync::Arc;

use cap_std::fs::Dir;
use globset::GlobSet;
use redfirst_core::evidence::{
    Blobs, Delta, Entry, EntryKind, HOME, Intake, ORIGIN, ObjectFiles, Redactor, Tree, WORKSPACE,
    WORKSPACE_GIT, is_object_file,
};
use redfirst_core::files::{
    FileTime, Found, Then, below, join, open_regular, times_show_every_edit, walk,
};
use redfirst_core::suite::Limits;

use super::image::{Form, Shape};
use super::marks::{Marks, Stamp};
use super::{Image, Slot};

pub struct Scanner<'a> {
    intake: Intake<'a>,
    redactor: &'a Redactor,
    limits: &'a Limits,
    ignore: GlobSet,
    base: Arc<Tree>,
    /// What this trial's earlier snapshots hashed.
    recent: HashMap<String, (Stamp, Entry)>,
    /// Whether `ignore` kept anything out of the latest snapshot.
    pub left_out: bool,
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
        let ignore = redfirst_core::suite::globs(ignore).map_err(io::Error::other)?;
        let intake = blobs.one_by_one();
        Ok(Self {
            intake,
            redactor,
            limits,
            ignore,
            base,
            recent: HashMap::new(),
            left_out: false,
            home_except: None,
        })
    }

    /// The whole list of a fixture.
    pub fn list(mut self, image: &Image) -> io::Result<Tree> {
        self.intake = self.intake.blobs.in_packs();
        let (mut tree, mut objects) = (Tree::new(), ObjectFiles::default());
        let mut linked = HashMap::<u64, Vec<(String, Entry)>>::new();
        let (mut room, mut skipped) = (Room::new(self.limits), HashSet::new());
        for (real, shape) in &image.shapes {
            let is_below_skipped = real.rsplit_once('/').is_some_and(|it| skipped.contains(it.0));
            if is_below_skipped || self.is_ignored(real) {
                skipped.insert(real.as_str());
                continue;
            }
            let size = if shape.form == Form::File { shape.size } else { 0 };
            room.take_size(size, shape.form != Form::Folder && in_workspace(real).is_some())?;
            let path = self.redacted(real).into_owned();
            let open = || open_regular(image.folder.dir(), &shape.path);
            if shape.form == Form::File && self.must_search(&path) {
                objects.hold(&path, open()?)?;
                continue;
            }
            let entry = self.store(shape, open)?;
            if let Some(inode) = shape.inode {
                linked.entry(inode).or_default().push((path.clone(), entry.clone()));
            }
            tree.insert(path, entry);
        }
        let links = numbered_links(linked.into_values().collect());
        tree.extend(links.into_iter().filter_map(|(path, entry)| Some((path, entry?))));
        tree.extend(objects.store(self.intake.blobs, self.redactor)?);
        self.intake.finish().map(|()| tree)
    }

    /// No program may be at work in the slot.
    pub fn snapshot(&mut self, slot: &Slot) -> io::Result<Arc<Delta>> {
        let now = times_show_every_edit().then(|| slot.now()).transpose()?;
        self.scan_slot(slot, now)
    }

    /// A live program may hold a mapping of a file, in which only its first write moves the times.
    pub fn snapshot_between_turns(&mut self, slot: &Slot) -> io::Result<Arc<Delta>> {
        self.scan_slot(slot, None)
    }

    fn scan_slot(&mut self, slot: &Slot, now: Option<FileTime>) -> io::Result<Arc<Delta>> {
        slot.reopen()?;
        let mut delta = self.scan(&slot.trial, &slot.pristine.marks, now)?;
        delta.retain(|path, _| below(path, HOME).is_none());
        if let Some(private) = self.home_except.clone() {
            let mut room = Room::new(self.limits);
            delta.insert(HOME.into(), Some(Entry::new(EntryKind::Folder, 0o755, None)));
            walk(&slot.home_dir()?, &mut |found| {
                if private.contains(&found.path) {
                    return Ok(Then::Skip);
                }
                room.take(found, true)?;
                let entry = Entry { raw_path: None, ..self.entry(found, None)? };
                delta.insert(join(HOME, &self.redactor.text(found.path)), Some(entry));
                Ok(Then::Descend)
            })?;
        }
        Ok(Arc::new(delta))
    }

    /// With `now`, the files that are older need not be read for the next snapshot.
    fn scan(&mut self, dir: &Dir, pristine: &Marks, now: Option<FileTime>) -> io::Result<Delta> {
        let base = self.base.clone();
        let mut seen = HashSet::with_capacity(base.len());
        let mut delta = Delta::new();
        let mut objects = ObjectFiles::default();
        let mut linked = HashMap::<u64, Vec<(String, Entry)>>::new();
        let mut room = Room::new(self.limits);
        self.left_out = false;
        walk(dir, &mut |found| {
            if self.is_ignored(found.path) {
                self.left_out = true;
                return Ok(Then::Skip);
            }
            room.take(found, in_workspace(found.path).is_some())?;
            let path = self.redacted(found.path);
            let known = base.get_key_value(&*path);
            let entry = if pristine.intact(found).is_some() {
                None
            } else if found.meta.is_file() && self.must_search(&path) {
                objects.hold(&path, found.open()?)?;
                None
            } else {
                match self.entry(found, now) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Then::Skip),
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
            Ok(Then::Descend)
        })?;
        delta.extend(numbered_links(linked.into_values().collect()));
        // The fixture's redacted git objects exist only in the store, and last as long as their repository.
        let stands_in = |path: &str| {
            let split = path
                .rsplit_once("/refs/replace/")
                .or(path.rsplit_once("/objects/").filter(|_| is_object_file(path)));
            split.is_some_and(|(repository, _)| seen.contains(&*format!("{repository}/HEAD")))
        };
        let gone = base.keys().filter(|path| !seen.contains(path.as_str()));
        let gone = gone.filter(|path| self.redactor.is_empty() || !stands_in(path));
        delta.extend(gone.map(|path| (path.clone(), None)));
        let stored = objects.store(self.intake.blobs, self.redactor)?;
        delta.extend(stored.into_iter().map(|(path, entry)| (path, Some(entry))));
        Ok(delta)
    }

    fn is_ignored(&self, path: &str) -> bool {
        in_workspace(path).is_some_and(|inside| self.ignore.is_match(inside))
    }

    /// Whether a file could hold a secret in compressed form.
    fn must_search(&self, path: &str) -> bool {
        !self.redactor.is_empty() && is_object_file(path)
    }

    /// Our own folders keep their names, even if a short secret is part of one.
    fn redacted<'p>(&self, path: &'p str) -> Cow<'p, str> {
        let ours = [WORKSPACE_GIT, WORKSPACE, ORIGIN];
        let inside = ours.iter().find_map(|folder| below(path, folder)).unwrap_or(path);
        match self.redactor.bytes(inside.as_bytes()) {
            Cow::Borrowed(_) => path.into(),
            Cow::Owned(new) => {
                let folder = &path[..path.len() - inside.len()];
                format!("{folder}{}", String::from_utf8_lossy(&new)).into()
            }
        }
    }

    fn entry(&mut self, found: &Found<'_>, now: Option<FileTime>) -> io::Result<Entry> {
        let stamp = Stamp::of(found.meta);
        if let Some((_, entry)) = self.recent.get(found.path).filter(|(known, _)| *known == stamp) {
            return Ok(entry.clone());
        }
        let entry = self.store(&Shape::of(found)?, || found.open())?;
        if now.is_some_and(|now| stamp.is_older_than(now)) {
            self.recent.insert(found.path.to_owned(), (stamp, entry.clone()));
        }
        Ok(entry)
    }

    fn store<R: Read>(
        &mut self,
        shape: &Shape,
        open: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<Entry> {
        let (mode, redactor) = (shape.mode, self.redactor);
        let mut entry = match &shape.form {
            Form::File => {
                let content = self.intake.put_redacted(open()?, shape.size, redactor)?;
                let modified = shape.modified_seconds();
                Entry { modified, ..Entry::new(EntryKind::File, mode, Some(content)) }
            }
            Form::Symlink(target) => {
                let target = target.as_os_str().as_encoded_bytes();
                let content = self.intake.put_redacted(target, target.len() as u64, redactor)?;
                Entry::new(EntryKind::Symlink, mode, Some(content))
            }
            Form::Folder => Entry::new(EntryKind::Folder, mode, None),
            Form::Special(node) => {
                Entry { node: *node, ..Entry::new(EntryKind::Special, mode, None) }
            }
        };
        if shape.path.to_str().is_none() {
            let raw = shape.path.as_os_str().as_encoded_bytes();
            entry.raw_path = Some(redactor.bytes(raw).into_owned());
        }
        Ok(entry)
    }
}

/// The rest of a path, if it is one of the user's and not git's.
fn in_workspace(path: &str) -> Option<&str> {
    below(path, WORKSPACE)
        .filter(|inside| !inside.is_empty() && below(path, WORKSPACE_GIT).is_none())
}

/// Numbers the files that have several names here. Inodes would differ from one trial to the next.
fn numbered_links(mut files: Vec<Vec<(String, Entry)>>) -> Delta {
    files.retain(|names| names.len() > 1);
    files.sort_by_cached_key(|names| names.iter().map(|(path, _)| path).min().cloned());
    let numbered = (1..).zip(files).flat_map(|(number, names)| {
        let link = Some(number);
        names.into_iter().map(move |(path, entry)| (path, Some(Entry { link, ..entry })))
    });
    numbered.collect()
}

/// What a snapshot may still hold. Folders and git's own files have an allowance apart, so that
/// the limits mean what they say of the user's files.
struct Room {
    /// Entries and bytes.
    files: (u64, u64),
    others: (u64, u64),
    limits: Limits,
}

impl Room {
    fn new(limits: &Limits) -> Self {
        let usual = Limits::default();
        let files = (limits.snapshot_files, limits.snapshot_bytes);
        let others = (files.0.max(usual.snapshot_files), files.1.max(usual.snapshot_bytes));
        Self { files, others, limits: *limits }
    }

    fn take(&mut self, found: &Found<'_>, in_workspace: bool) -> io::Result<()> {
        let size = if found.meta.is_file() { found.meta.len() } else { 0 };
        self.take_size(size, in_workspace && !found.meta.is_dir())
    }

    fn take_size(&mut self, size: u64, is_users_file: bool) -> io::Result<()> {
        let left = if is_users_file { &mut self.files } else { &mut self.others };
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
