//! A run's files, each named by the hash of its content and never changed.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File};
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::packs::{PACKS, Pack, PackIndex, Packed};
use super::store::where_supported;
use super::{Redactor, Tree};
use crate::files::open_regular;
use crate::model::Hash;

/// Up to this size a file is hashed in memory, so that one already stored costs no write.
/// A pack is closed at this size too.
const SMALL: u64 = 4 << 20;
/// Trials come grouped by scenario, so a few fixtures' lists are enough to keep.
const TREES_KEPT: usize = 16;

pub struct Blobs {
    dir: Dir,
    drafts: AtomicU64,
    /// Read on first use, which comes after the log was read: every pack that it needs is there by then.
    packs: OnceLock<Mutex<PackIndex>>,
    trees: Mutex<HashMap<Hash, Arc<Tree>>>,
    adopted_trees: Mutex<HashSet<Hash>>,
    /// Locked while a blob gets its name, so that whoever sees the name also gets it synced.
    unsynced: Mutex<Unsynced>,
    /// Held throughout a sync, since a second caller's blobs may be in the first one's batch.
    syncing: Mutex<Unsynced>,
    /// How far the largest blob got that could not be written.
    failed_at: AtomicU64,
}

#[derive(Default)]
struct Unsynced {
    files: Vec<String>,
    folders: HashSet<&'static str>,
}

impl Unsynced {
    fn add_name(&mut self, path: &str) {
        self.folders.insert(".");
        self.folders.extend(path.starts_with(PACKS).then_some(PACKS));
    }

    fn add(&mut self, path: String) {
        self.add_name(&path);
        self.files.push(path);
    }
}

impl Blobs {
    pub const FOLDER: &str = "blobs";

    pub fn open(run: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(run.join(Self::FOLDER), ambient_authority())?;
        let (drafts, packs, trees, adopted_trees, unsynced, syncing, failed_at) =
            Default::default();
        Ok(Self { dir, drafts, packs, trees, adopted_trees, unsynced, syncing, failed_at })
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = Hash::of(bytes);
        if self.packs().find(hash).is_none() && !self.dir.exists(hash.to_string()) {
            self.draft(|file| file.write_all(bytes).map(|()| hash.to_string()))?;
        }
        Ok(hash)
    }

    pub fn put_json(&self, value: &impl Serialize) -> io::Result<Hash> {
        self.put(&serde_json::to_vec(value)?)
    }

    /// Stores each blob at once.
    pub fn one_by_one(&self) -> Intake<'_> {
        Intake { blobs: self, pack: None, taken: HashSet::new() }
    }

    /// For a whole tree of files. They are stored only once `Intake::finish` has returned.
    pub fn in_packs(&self) -> Intake<'_> {
        Intake { pack: Some(Pack::default()), ..self.one_by_one() }
    }

    fn packs(&self) -> MutexGuard<'_, PackIndex> {
        let packs = self.packs.get_or_init(|| Mutex::new(PackIndex::of(&self.dir)));
        packs.lock()
    }

    /// A file gets its name, which `fill` returns, only once it is whole.
    fn draft(&self, fill: impl FnOnce(&mut File) -> io::Result<String>) -> io::Result<()> {
        let draft = format!("draft-{}", self.drafts.fetch_add(1, Ordering::Relaxed));
        let mut file = self.dir.create(&draft)?;
        let is_named = fill(&mut file).and_then(|path| {
            let mut unsynced = self.unsynced.lock();
            // A blob that is safely on disk must not give way to a copy that is not.
            let is_new = !self.dir.exists(&path);
            if is_new {
                self.dir.rename(&draft, &self.dir, &path)?;
                unsynced.add(path);
            }
            Ok(is_new)
        });
        if is_named.is_err() {
            self.failed_at.fetch_max(file.metadata().map_or(0, |it| it.len()), Ordering::Relaxed);
        }
        if !matches!(is_named, Ok(true)) {
            let _ = self.dir.remove_file(&draft);
        }
        is_named.map(drop)
    }

    /// Puts every blob that has a name on the disk itself, and then the names.
    pub(super) fn sync(&self) -> io::Result<()> {
        let mut batch = self.syncing.lock();
        let Unsynced { files, folders } = std::mem::take(&mut *self.unsynced.lock());
        batch.files.extend(files);
        batch.folders.extend(folders);
        // On macOS only `sync_all` empties the drive's cache, which once for the batch is enough.
        while let Some(path) = batch.files.last() {
            where_supported(rustix::fs::fsync(open_regular(&self.dir, path)?).map_err(Into::into))?;
            batch.files.pop();
        }
        for folder in &batch.folders {
            where_supported(self.dir.open(folder)?.sync_all())?;
        }
        batch.folders.clear();
        Ok(())
    }

    /// For a run that is to go on. A blob that no line names yet may be unsynced or, after a power
    /// cut, torn, and a new trial with the same content would take it as it is.
    pub(super) fn take_over(&self) -> io::Result<()> {
        let names = |folder| {
            let entries = self.dir.read_dir(folder).into_iter().flatten().flatten();
            let files = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
            files.filter_map(|entry| entry.file_name().into_string().ok()).collect::<Vec<_>>()
        };
        let settle = |path: String, is_whole: bool| {
            if !is_whole {
                return self.dir.remove_file(path);
            }
            self.unsynced.lock().add(path);
            Ok(())
        };
        for name in names(".") {
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(open_regular(&self.dir, &name)?)?;
            let is_whole = hasher.finalize().to_string() == name;
            settle(name, is_whole)?;
        }
        for name in names(PACKS) {
            let path = format!("{PACKS}/{name}");
            let is_whole = Pack::is_whole(&self.dir.read(&path)?);
            settle(path, is_whole)?;
        }
        Ok(())
    }

    /// Whether more can be written now than could when a write last failed.
    pub fn has_room(&self) -> bool {
        let mut ballast = io::repeat(1).take(self.failed_at.load(Ordering::Relaxed) + (1 << 20));
        let written = self.dir.create("ballast").and_then(|mut it| io::copy(&mut ballast, &mut it));
        let _ = self.dir.remove_file("ballast");
        written.is_ok()
    }

    /// Checks the content against its name: damaged evidence must not be graded.
    pub fn get(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let loose = || {
            let mut bytes = Vec::new();
            open_regular(&self.dir, hash.to_string())?.read_to_end(&mut bytes).map(|_| bytes)
        };
        let packed = self.packs().find(hash);
        let bytes = packed
            .map_or_else(loose, |packed| packed.read(&self.dir))
            .map_err(|error| io::Error::other(format!("the stored blob {hash}: {error}")))?;
        if Hash::of(&bytes) != hash {
            return Err(io::Error::other(format!("the stored blob {hash} is damaged")));
        }
        Ok(bytes)
    }

    pub fn get_json<T: DeserializeOwned>(&self, hash: Hash) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.get(hash)?)?)
    }

    /// A fixture's file list, which all of its trials share.
    pub fn tree(&self, hash: Hash) -> io::Result<Arc<Tree>> {
        self.remember(hash, || self.get_json(hash))
    }

    pub fn put_tree(&self, tree: Tree) -> io::Result<(Hash, Arc<Tree>)> {
        let hash = self.put_json(&tree)?;
        Ok((hash, self.remember(hash, || Ok(tree))?))
    }

    fn remember(
        &self,
        hash: Hash,
        read: impl FnOnce() -> io::Result<Tree>,
    ) -> io::Result<Arc<Tree>> {
        let mut trees = self.trees.lock();
        if let Some(tree) = trees.get(&hash) {
            return Ok(tree.clone());
        }
        if trees.len() >= TREES_KEPT {
            trees.clear();
        }
        Ok(trees.entry(hash).or_insert(Arc::new(read()?)).clone())
    }

    /// Takes a blob from another run, so that this one stands alone: by a hard link where it can.
    pub fn adopt(&self, from: &Self, hash: Hash) -> io::Result<()> {
        let Some(Packed { path, .. }) = from.packs().find(hash) else {
            return self.link(from, &hash.to_string());
        };
        let mut packs = self.packs();
        if packs.find(hash).is_none() {
            self.dir.create_dir_all(PACKS)?;
            self.link(from, &path)?;
            packs.add(&self.dir, &path)?;
        }
        Ok(())
    }

    fn link(&self, from: &Self, path: &str) -> io::Result<()> {
        let linked = {
            let mut unsynced = self.unsynced.lock();
            // The run that it comes from has synced the content.
            from.dir.hard_link(path, &self.dir, path).map(|()| unsynced.add_name(path))
        };
        match linked {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                let mut source = open_regular(&from.dir, path).map_err(|error| {
                    io::Error::other(format!("the stored blob {path}: {error}"))
                })?;
                self.draft(|file| io::copy(&mut source, file).map(|_| path.to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// Takes a file list and every file on it.
    pub fn adopt_tree(&self, from: &Self, hash: Hash) -> io::Result<()> {
        let mut adopted = self.adopted_trees.lock();
        if !adopted.contains(&hash) {
            for content in from.tree(hash)?.values().filter_map(|entry| entry.hash) {
                self.adopt(from, content)?;
            }
            self.adopt(from, hash)?;
            adopted.insert(hash);
        }
        Ok(())
    }
}

/// Takes in the files of a snapshot.
pub struct Intake<'a> {
    pub blobs: &'a Blobs,
    pack: Option<Pack>,
    taken: HashSet<Hash>,
}

impl Intake<'_> {
    pub fn put(&mut self, bytes: &[u8]) -> io::Result<Hash> {
        let Some(pack) = &mut self.pack else { return self.blobs.put(bytes) };
        let hash = Hash::of(bytes);
        if self.blobs.packs().find(hash).is_none() && self.taken.insert(hash) {
            pack.push(hash, bytes);
        }
        if pack.contents.len() as u64 >= SMALL {
            self.finish()?;
        }
        Ok(hash)
    }

    /// Stores `size` bytes, redacted, and returns their hash and their size as stored.
    pub fn put_redacted(
        &mut self,
        content: impl Read,
        size: u64,
        redactor: &Redactor,
    ) -> io::Result<(Hash, u64)> {
        let content = content.take(size);
        if size <= SMALL {
            let mut bytes = Vec::with_capacity(size as usize);
            redactor.copy(content, |part| bytes.write_all(part))?;
            return Ok((self.put(&bytes)?, bytes.len() as u64));
        }
        let mut hasher = blake3::Hasher::new();
        self.blobs.draft(|file| {
            redactor.copy(content, |part| {
                hasher.update(part);
                file.write_all(part)
            })?;
            Ok(hasher.finalize().to_string())
        })?;
        Ok((hasher.finalize().into(), hasher.count()))
    }

    /// Writes out what is still held.
    pub fn finish(&mut self) -> io::Result<()> {
        let pack = self.pack.as_mut().map(std::mem::take).unwrap_or_default();
        let Some(head) = pack.head() else { return Ok(()) };
        let path = format!("{PACKS}/{}", Hash::of(&head));
        self.blobs.dir.create_dir_all(PACKS)?;
        self.blobs.draft(|file| {
            file.write_all(&head)?;
            file.write_all(&pack.contents).map(|()| path.clone())
        })?;
        self.blobs.packs().add(&self.blobs.dir, &path)
    }
}
