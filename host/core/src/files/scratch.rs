//! Temporary folders. If their process is killed, a later run can detect that and remove them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::remove;

const PREFIX: &str = "redfirst-scratch-";
const RANDOM_LETTERS: usize = 10;

/// A folder that is locked while this value exists, and removed when it is dropped.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    dir: Dir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let temp = temp_folder()?;
        let made = tempfile::Builder::new()
            .prefix(PREFIX)
            .rand_bytes(RANDOM_LETTERS)
            .disable_cleanup(true)
            .make_in(&temp, Self::create_locked)
            .map_err(|error| unusable(&temp, error))?;
        Ok(made.into_file())
    }

    /// Recreates an earlier scratch folder, if its path is free and is a valid scratch path.
    pub fn recreate_at(path: &Path) -> Option<Self> {
        let ours = is_scratch(path) && path.parent() == Some(&temp_folder().ok()?);
        if ours { Self::create_locked(path).ok() } else { None }
    }

    fn create_locked(path: &Path) -> io::Result<Self> {
        fs::DirBuilder::new().mode(0o700).create(path)?;
        // Another run may remove the folder as stale before it is locked. This error makes `new`
        // retry.
        let swept = || io::Error::from(io::ErrorKind::AlreadyExists);
        let lock = File::open(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => swept(),
            _ => error,
        })?;
        lock.lock()?;
        if !path.exists() {
            return Err(swept());
        }
        // Otherwise every folder of a workspace would inherit a shared temp folder's set-group-id
        // bit.
        let _ = lock.set_permissions(fs::Permissions::from_mode(0o700));
        let dir = Dir::open_ambient_dir(path, ambient_authority())?;
        Ok(Self { path: path.to_owned(), dir, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn dir(&self) -> &Dir {
        &self.dir
    }

    /// Removes the folders of runs that are no longer alive.
    pub fn remove_stale() {
        let Ok(entries) = temp_folder().and_then(fs::read_dir) else { return };
        for path in entries.flatten().map(|entry| entry.path()).filter(|path| is_scratch(path)) {
            let mine = |meta: fs::Metadata| {
                meta.is_dir() && meta.uid() == rustix::process::geteuid().as_raw()
            };
            if path.symlink_metadata().is_ok_and(mine)
                && let Ok(lock) = File::open(&path)
                && lock.try_lock().is_ok()
            {
                discard(&path);
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        discard(&self.path);
    }
}

pub fn is_scratch(path: &Path) -> bool {
    let letters = path.file_name().and_then(|name| name.to_str()?.strip_prefix(PREFIX));
    letters.is_some_and(|letters| letters.len() == RANDOM_LETTERS)
}

/// The path is put in environment variables and stored trials, so it must be UTF-8.
pub fn temp_folder() -> io::Result<PathBuf> {
    let named = Some(std::env::temp_dir()).filter(|path| !path.as_os_str().is_empty());
    let temp = named.unwrap_or_else(|| "/tmp".into());
    let real = temp.canonicalize().map_err(|error| unusable(&temp, error))?;
    real.to_str().ok_or_else(|| unusable(&real, io::Error::other("its path is not UTF-8")))?;
    Ok(real)
}

fn unusable(temp: &Path, error: io::Error) -> io::Error {
    let message = format!("cannot use the temp folder {} (TMPDIR): {error}", temp.display());
    io::Error::new(error.kind(), message)
}

/// Errors are ignored: a later run removes whatever is left.
fn discard(path: &Path) {
    if let (Some(parent), Some(name)) = (path.parent(), path.file_name())
        && let Ok(parent) = Dir::open_ambient_dir(parent, ambient_authority())
    {
        let _ = remove(&parent, name);
    }
}
