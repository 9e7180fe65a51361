//! A run's files, each named by the hash of its content and never changed.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Hash, Redactor, Tree};
use crate::files::open_regular;

/// Up to this size a file is hashed in memory, so that one already stored costs no write.
const SMALL: u64 = 4 << 20;
/// Trials come grouped by scenario, so a few fixtures' lists are enough to keep.
const TREES_KEPT: usize = 16;

pub struct Blobs {
    dir: Dir,
    drafts: AtomicU64,
    trees: Mutex<HashMap<Hash, Arc<Tree>>>,
    adopted_trees: Mutex<HashSet<Hash>>,
}

impl Blobs {
    pub const FOLDER: &str = "blobs";

    pub fn open(run: &Path) -> io::Result<Self> {
        Ok(Self {
            dir: Dir::open_ambient_dir(run.join(Self::FOLDER), ambient_authority())?,
            drafts: AtomicU64::new(0),
            trees: Mutex::default(),
            adopted_trees: Mutex::default(),
        })
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = Hash::of(bytes);
        if self.dir.exists(hash.to_string()) {
            return Ok(hash);
        }
        self.draft(|file| file.write_all(bytes).map(|()| hash))
    }

    pub fn put_json(&self, value: &impl Serialize) -> io::Result<Hash> {
        self.put(&serde_json::to_vec(value)?)
    }

    /// Stores `size` bytes, redacted, and returns their hash and their size as stored.
    pub fn put_redacted(
        &self,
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
        let hash = self.draft(|file| {
            redactor.copy(content, |part| {
                hasher.update(part);
                file.write_all(part)
            })?;
            Ok(hasher.finalize().into())
        })?;
        Ok((hash, hasher.count()))
    }

    /// A blob gets its name only once it is whole.
    fn draft(&self, fill: impl FnOnce(&mut File) -> io::Result<Hash>) -> io::Result<Hash> {
        let name = format!("draft-{}", self.drafts.fetch_add(1, Ordering::Relaxed));
        let stored = self.dir.create(&name).and_then(|mut file| {
            let hash = fill(&mut file)?;
            self.dir.rename(&name, &self.dir, hash.to_string()).map(|()| hash)
        });
        if stored.is_err() {
            let _ = self.dir.remove_file(&name);
        }
        stored
    }

    /// Checks the content against its name: damaged evidence must not be graded.
    pub fn get(&self, hash: Hash) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_blob(hash)?.read_to_end(&mut bytes)?;
        if Hash::of(&bytes) != hash {
            return Err(io::Error::other(format!("the stored blob {hash} is damaged")));
        }
        Ok(bytes)
    }

    fn open_blob(&self, hash: Hash) -> io::Result<File> {
        open_regular(&self.dir, hash.to_string())
            .map_err(|error| io::Error::other(format!("the stored blob {hash}: {error}")))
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
        let mut trees = self.trees.lock().unwrap_or_else(PoisonError::into_inner);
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
        let name = hash.to_string();
        match from.dir.hard_link(&name, &self.dir, &name) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => self
                .draft(|file| io::copy(&mut from.open_blob(hash)?, file).map(|_| hash))
                .map(drop),
            _ => Ok(()),
        }
    }

    /// Takes a file list and every file on it.
    pub fn adopt_tree(&self, from: &Self, hash: Hash) -> io::Result<()> {
        let mut adopted = self.adopted_trees.lock().unwrap_or_else(PoisonError::into_inner);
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
