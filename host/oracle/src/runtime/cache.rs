//! A per-user cache of compiled components. After any error here, the component is just compiled
//! again.
//!
//! An entry is `KEY.cwasm`, which is native code, and `KEY.seal`, which holds its checksum.

use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::atomic_write::write_atomically;

const MAX_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);

/// The folder for files that redfirst can rebuild. An agent must never see it.
pub fn cache_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let mut folders = named.into_iter().chain(std::env::home_dir().map(|home| home.join(usual)));
    folders.find(|folder| folder.is_absolute()).map(|folder| folder.join("redfirst"))
}

pub struct CacheEntry {
    engine: &'static Engine,
    code: PathBuf,
}

impl CacheEntry {
    /// None when there is no folder that only this user can write to.
    pub fn find(engine: &'static Engine, digest: &str) -> Option<Self> {
        let folder = cache_folder()?.join("oracles");
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        fs::metadata(&folder).ok().filter(is_private)?;

        let mut build = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut build);
        env!("CARGO_PKG_VERSION").hash(&mut build);
        Some(Self { engine, code: folder.join(format!("{digest}-{:016x}.cwasm", build.finish())) })
    }

    pub fn load(&self) -> Option<Component> {
        fs::metadata(&self.code).ok().filter(|it| it.is_file() && is_private(it))?;
        let checksum = fs::read_to_string(self.code.with_extension("seal")).ok()?;
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(&self.code).ok()?).ok()?;
        if hasher.finalize().to_hex().as_str() != checksum.lines().next()? {
            return None;
        }
        // SAFETY: the file is what `store` wrote, in a folder that no other user can write to.
        // Entries are replaced by renaming, so a mapped one never changes.
        unsafe { Component::deserialize_file(self.engine, &self.code) }.ok()
    }

    /// Waits for any other process that is compiling this component. The lock lasts until it is dropped.
    pub fn lock(&self) -> io::Result<File> {
        let lock = File::create(self.code.with_extension("lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    pub fn store(&self, component: &Component) -> wasmtime::Result<()> {
        let code = component.serialize()?;
        write_atomically(&self.code, 0o600, &code)?;
        let checksum = format!("{}\n", blake3::hash(&code));
        write_atomically(&self.code.with_extension("seal"), 0o600, checksum.as_bytes())?;
        Ok(self.code.parent().map_or(Ok(()), prune)?)
    }
}

fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

/// Each rebuild of a plugin leaves tens of megabytes behind.
fn prune(folder: &Path) -> io::Result<()> {
    for file in fs::read_dir(folder)? {
        let file = file?;
        let metadata = file.metadata()?;
        let used = metadata.accessed()?.max(metadata.modified()?);
        if used.elapsed().is_ok_and(|idle| idle > MAX_IDLE) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}
