//! A run's content-addressed store. Each blob is named by its hash and never changes.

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
use super::store::if_supported;
use super::{Redactor, Tree, TrialEvidence};
use crate::files::{Scratch, join, open_regular};
use crate::model::Hash;

/// Up to this size a file is hashed in memory, so that one already stored costs no write.
/// A pack is closed at this size too.
const SMALL_BYTES: u64 = 4 << 20;
/// Trials run grouped by scenario, so caching a few fixtures' file lists is enough.
const MAX_CACHED_TREES: usize = 16;

pub struct Blobs {
    dir: Dir,
    temp_ids: AtomicU64,
    /// Loaded on first use. That is after the log was read, so every pack that the log needs exists
    /// by then.
    packs: OnceLock<Mutex<PackIndex>>,
    trees: Mutex<HashMap<Hash, Arc<Tree>>>,
    imported_trees: Mutex<HashSet<Hash>>,
    /// Locked while a blob is renamed into place, so that any thread that sees the blob also syncs
    /// it.
    unsynced: Mutex<Unsynced>,
    /// Held throughout a sync, since a second caller's blobs may be in the first one's batch.
    syncing: Mutex<Unsynced>,
    /// The most bytes that any failed write had written.
    failed_bytes: AtomicU64,
    /// For a temporary store: the store that it adds to, and its own folder.
    base: Option<(Arc<Blobs>, Scratch)>,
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
        Ok(Self::in_folder(dir, None))
    }

    /// A store that reads all of this one, and keeps its own blobs only until it is dropped.
    pub fn temporary(self: &Arc<Self>) -> io::Result<Self> {
        let folder = Scratch::new()?;
        Ok(Self::in_folder(folder.dir().try_clone()?, Some((self.clone(), folder))))
    }

    fn in_folder(dir: Dir, base: Option<(Arc<Self>, Scratch)>) -> Self {
        let (temp_ids, packs, trees, imported_trees, unsynced, syncing, failed_bytes) =
            Default::default();
        Self { dir, temp_ids, packs, trees, imported_trees, unsynced, syncing, failed_bytes, base }
    }

    /// Removes a temporary store's other blobs. A run's store never loses any.
    pub fn retain(&self, kept: impl Iterator<Item = Hash>) {
        if self.base.is_some() {
            let kept: HashSet<_> = kept.map(|hash| hash.to_string()).collect();
            let own = &mut self.unsynced.lock().files;
            own.retain(|name| kept.contains(name) || self.dir.remove_file(name).is_err());
        }
    }

    fn has(&self, hash: Hash) -> bool {
        self.packs().find(hash).is_some() || self.dir.exists(hash.to_string())
    }

    fn base_with(&self, hash: Hash) -> Option<&Self> {
        self.base.as_ref().map(|(base, _)| &**base).filter(|base| base.has(hash))
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = Hash::of(bytes);
        if !self.has(hash) && self.base_with(hash).is_none() {
            self.write_file(|file| file.write_all(bytes).map(|()| hash.to_string()))?;
        }
        Ok(hash)
    }

    pub fn put_json(&self, value: &impl Serialize) -> io::Result<Hash> {
        self.put(&serde_json::to_vec(value)?)
    }

    /// A writer that stores each blob immediately, in a file of its own.
    pub fn loose_writer(&self) -> BlobWriter<'_> {
        BlobWriter { blobs: self, pack: None, seen: HashSet::new() }
    }

    /// A writer that groups blobs into packs, for a whole tree of files. They are stored only once
    /// its `finish` has returned.
    pub fn pack_writer(&self) -> BlobWriter<'_> {
        BlobWriter { pack: Some(Pack::default()), ..self.loose_writer() }
    }

    fn packs(&self) -> MutexGuard<'_, PackIndex> {
        self.packs.get_or_init(|| Mutex::new(PackIndex::of(&self.dir))).lock()
    }

    /// Writes a temporary file with `fill`, and then renames it to the path that `fill` returns.
    fn write_file(&self, fill: impl FnOnce(&mut File) -> io::Result<String>) -> io::Result<()> {
        let temp = format!("draft-{}", self.temp_ids.fetch_add(1, Ordering::Relaxed));
        let mut file = self.dir.create(&temp)?;
        let renamed = fill(&mut file).and_then(|path| {
            let mut unsynced = self.unsynced.lock();
            // A blob that is already synced must not be replaced by a copy that is not.
            let is_new = !self.dir.exists(&path);
            if is_new {
                self.dir.rename(&temp, &self.dir, &path)?;
                unsynced.add(path);
            }
            Ok(is_new)
        });
        if renamed.is_err() {
            self.failed_bytes
                .fetch_max(file.metadata().map_or(0, |it| it.len()), Ordering::Relaxed);
        }
        if !matches!(renamed, Ok(true)) {
            let _ = self.dir.remove_file(&temp);
        }
        renamed.map(drop)
    }

    /// Syncs every finished blob to disk, and then the folders that hold their names.
    pub(super) fn sync(&self) -> io::Result<()> {
        let mut batch = self.syncing.lock();
        let Unsynced { files, folders } = std::mem::take(&mut *self.unsynced.lock());
        batch.files.extend(files);
        batch.folders.extend(folders);
        // On macOS only `sync_all` flushes the drive's cache. Once for the batch is enough, so
        // files use `fsync`.
        while let Some(path) = batch.files.last() {
            if_supported(rustix::fs::fsync(open_regular(&self.dir, path)?).map_err(Into::into))?;
            batch.files.pop();
        }
        for folder in &batch.folders {
            if_supported(self.dir.open(folder)?.sync_all())?;
        }
        batch.folders.clear();
        Ok(())
    }

    /// Prepares a run for resuming. A blob that no log line refers to may be unsynced or, after a
    /// power cut, incomplete, and a new trial with the same content would reuse it. So remove the
    /// damaged blobs, and queue the rest for a sync.
    pub(super) fn recover(&self) -> io::Result<()> {
        for folder in ["", PACKS] {
            let entries = self.dir.read_dir(join(".", folder)).into_iter().flatten().flatten();
            let files = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
            for name in Vec::from_iter(files.filter_map(|it| it.file_name().into_string().ok())) {
                let path = join(folder, &name);
                let is_intact = if folder == PACKS {
                    Pack::is_intact(&self.dir.read(&path)?)
                } else {
                    let file = open_regular(&self.dir, &path)?;
                    blake3::Hasher::new().update_reader(file)?.finalize().to_string() == name
                };
                if is_intact {
                    self.unsynced.lock().add(path)
                } else {
                    self.dir.remove_file(path)?
                }
            }
        }
        Ok(())
    }

    /// Whether more can be written now than could when a write last failed.
    pub fn has_free_space(&self) -> bool {
        let mut filler = io::repeat(1).take(self.failed_bytes.load(Ordering::Relaxed) + (1 << 20));
        let written = self.dir.create("ballast").and_then(|mut it| io::copy(&mut filler, &mut it));
        let _ = self.dir.remove_file("ballast");
        written.is_ok()
    }

    /// Checks the content against its hash, because damaged evidence must not be graded.
    pub fn get(&self, hash: Hash) -> io::Result<Vec<u8>> {
        if let Some(base) = self.base_with(hash) {
            return base.get(hash);
        }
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
        let mut trees = self.trees.lock();
        if let Some(tree) = trees.get(&hash) {
            return Ok(tree.clone());
        }
        if trees.len() >= MAX_CACHED_TREES {
            trees.clear();
        }
        Ok(trees.entry(hash).or_insert(Arc::new(self.get_json(hash)?)).clone())
    }

    pub fn put_tree(&self, tree: Tree) -> io::Result<(Hash, Arc<Tree>)> {
        let hash = self.put_json(&tree)?;
        drop(tree);
        Ok((hash, self.tree(hash)?))
    }

    /// Imports a blob from another run, so that this one is self-contained. Uses a hard link if it
    /// can.
    pub fn import(&self, from: &Self, hash: Hash) -> io::Result<()> {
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
                self.write_file(|file| io::copy(&mut source, file).map(|_| path.to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// Imports a file list and every file on it.
    pub fn import_tree(&self, from: &Self, hash: Hash) -> io::Result<()> {
        let mut imported = self.imported_trees.lock();
        if !imported.contains(&hash) {
            for content in from.tree(hash)?.values().filter_map(|entry| entry.hash) {
                self.import(from, content)?;
            }
            self.import(from, hash)?;
            imported.insert(hash);
        }
        Ok(())
    }
}

impl TrialEvidence {
    /// A temporary store, for a variation on this trial that the run must not keep.
    pub fn temporary_store(&self) -> io::Result<Blobs> {
        self.blobs.temporary()
    }
}

/// Stores the files of a snapshot.
pub struct BlobWriter<'a> {
    pub blobs: &'a Blobs,
    pack: Option<Pack>,
    seen: HashSet<Hash>,
}

impl BlobWriter<'_> {
    pub fn put(&mut self, bytes: &[u8]) -> io::Result<Hash> {
        let Some(pack) = &mut self.pack else { return self.blobs.put(bytes) };
        let hash = Hash::of(bytes);
        if self.blobs.packs().find(hash).is_none() && self.seen.insert(hash) {
            pack.push(hash, bytes);
        }
        if pack.contents.len() as u64 >= SMALL_BYTES {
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
        if size <= SMALL_BYTES {
            let mut bytes = Vec::with_capacity(size as usize);
            redactor.copy(content, |part| bytes.write_all(part))?;
            return Ok((self.put(&bytes)?, bytes.len() as u64));
        }
        let mut hasher = blake3::Hasher::new();
        self.blobs.write_file(|file| {
            redactor.copy(content, |part| {
                hasher.update(part);
                file.write_all(part)
            })?;
            Ok(hasher.finalize().to_string())
        })?;
        Ok((hasher.finalize().into(), hasher.count()))
    }

    /// Writes the pack that is still in memory.
    pub fn finish(&mut self) -> io::Result<()> {
        let pack = self.pack.as_mut().map(std::mem::take).unwrap_or_default();
        let Some(head) = pack.head() else { return Ok(()) };
        let path = format!("{PACKS}/{}", Hash::of(&head));
        self.blobs.dir.create_dir_all(PACKS)?;
        self.blobs.write_file(|file| {
            file.write_all(&head)?;
            file.write_all(&pack.contents).map(|()| path.clone())
        })?;
        self.blobs.packs().add(&self.blobs.dir, &path)
    }
}
