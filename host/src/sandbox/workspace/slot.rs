//! The folders that one trial at a time runs in. Between trials, only what changed is put back.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{AtFlags, Gid, Uid};

use super::image::{Image, Shape};
use super::repository::WORKSPACE_IDENTITY;
use crate::evidence::{EntryKind, ORIGIN, WORKSPACE};
use crate::files::{Scratch, Then, remove, set_mode, walk};

/// The uid and gid that confined programs run as, if not our own.
pub type Owner = Option<(u32, u32)>;

const TRIAL: &str = "trial";
const HOME: &str = "home";
const TEMP: &str = "tmp";

/// Any write, chmod, link or rename changes one of these, and no program can set them back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    inode: u64,
    pub changed: (i64, i64),
}

impl Stamp {
    pub fn of(meta: &Metadata) -> Self {
        Self { inode: meta.ino(), changed: (meta.ctime(), meta.ctime_nsec()) }
    }
}

pub struct Slot {
    pub(super) folder: Scratch,
    /// Holds the workspace and origin.
    pub trial: Dir,
    pub(super) owner: Owner,
    image: Option<u64>,
    /// Entries that are as the image has them for as long as their stamps stay the same.
    pub(super) pristine: HashMap<String, Stamp>,
}

impl Slot {
    pub fn new(folder: Scratch, owner: Owner) -> io::Result<Self> {
        folder.dir().create_dir(TRIAL)?;
        if owner.is_some() {
            [".", TRIAL].iter().try_for_each(|name| set_mode(folder.dir(), name, 0o711))?;
        }
        let trial = folder.dir().open_dir(TRIAL)?;
        Ok(Self { folder, trial, owner, image: None, pristine: HashMap::new() })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn workspace(&self) -> PathBuf {
        self.path().join(TRIAL).join(WORKSPACE)
    }

    pub fn home(&self) -> PathBuf {
        self.path().join(HOME)
    }

    pub fn temp(&self) -> PathBuf {
        self.path().join(TEMP)
    }

    /// The folders that a confined program may change.
    pub fn writable(&self) -> Vec<PathBuf> {
        let origin = self.trial.is_dir(ORIGIN).then(|| self.path().join(TRIAL).join(ORIGIN));
        [self.workspace(), self.home(), self.temp()].into_iter().chain(origin).collect()
    }

    /// Makes the workspace and origin exactly what the image holds.
    pub fn reset(&mut self, image: &Image) -> io::Result<()> {
        if self.image.replace(image.id) != Some(image.id) || self.mend(image).is_err() {
            self.clear()?;
            self.mend(image).inspect_err(|_| self.image = None)?;
        }
        Ok(())
    }

    fn clear(&mut self) -> io::Result<()> {
        self.pristine.clear();
        let names = self.trial.entries()?.map(|entry| Ok(entry?.file_name()));
        names.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|name| remove(&self.trial, name))
    }

    fn mend(&mut self, image: &Image) -> io::Result<()> {
        let mut kept = HashSet::with_capacity(image.shapes.len());
        let mut touched_folders = HashSet::new();
        walk(&self.trial, &mut |found| {
            let is_pristine = self.pristine.get(found.path) == Some(&Stamp::of(found.meta));
            match image.shapes.get_key_value(found.path) {
                Some((path, shape))
                    if is_pristine || (shape.kind == EntryKind::Folder && found.meta.is_dir()) =>
                {
                    kept.insert(path.as_str());
                    if !is_pristine || (found.meta.is_dir() && shape.mode & 0o700 != 0o700) {
                        touched_folders.insert(path.as_str());
                    }
                    Ok(Then::Descend)
                }
                _ => remove(found.parent, found.name).map(|()| Then::Skip),
            }
        })?;
        for folder in &touched_folders {
            set_mode(&self.trial, &image.shapes[*folder].path, 0o700)?;
        }
        let mut made = Vec::new();
        for (path, shape) in image.shapes.iter().filter(|(path, _)| !kept.contains(path.as_str())) {
            image.stamp(shape, &self.trial)?;
            self.give(&self.trial, &shape.path)?;
            touched_folders.extend(path.rsplit_once('/').map(|(parent, _)| parent));
            match shape.kind {
                EntryKind::Folder => drop(touched_folders.insert(path)),
                _ => made.push((path.as_str(), self.trial.symlink_metadata(&shape.path)?)),
            }
        }
        let mut touched_folders: Vec<_> = touched_folders.into_iter().collect();
        // Deepest first, since a parent's mode may shut us out.
        touched_folders.sort_unstable_by(|a, b| b.cmp(a));
        for folder in touched_folders {
            made.push((folder, self.settle_folder(&image.shapes[folder])?));
        }
        let now = self.now()?;
        for (path, meta) in made {
            // A write in the same tick of the clock would leave the stamp as it is.
            match Some(Stamp::of(&meta)).filter(|stamp| stamp.changed < now) {
                Some(stamp) => self.pristine.insert(path.to_owned(), stamp),
                None => self.pristine.remove(path),
            };
        }
        Ok(())
    }

    /// Fails if the last trial left something on the folder that only a new folder is free of.
    fn settle_folder(&self, shape: &Shape) -> io::Result<Metadata> {
        let folder = self.trial.open(&shape.path)?;
        let mut names = [0; 1024];
        let length = rustix::fs::flistxattr(&folder, &mut names[..])
            .unwrap_or_else(|error| if error == rustix::io::Errno::RANGE { usize::MAX } else { 0 });
        let is_set_by_programs =
            |name: &[u8]| name.starts_with(b"user.") || name.starts_with(b"system.posix");
        let is_marked = names
            .get(..length)
            .is_none_or(|names| names.split(|b| *b == 0).any(is_set_by_programs));
        if is_marked && !self.pristine.is_empty() {
            return Err(io::Error::other("the folder has extended attributes"));
        }
        let folder = folder.into_std();
        folder.set_modified(shape.modified)?;
        folder.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(shape.mode & 0o777))?;
        Metadata::from_file(&folder)
    }

    /// The file system's clock, which ticks more coarsely than the process's.
    pub(super) fn now(&self) -> io::Result<(i64, i64)> {
        let mut clock = self.folder.dir().create("clock")?;
        // Once a time has been looked at, newer kernels make the next one exact.
        clock.metadata()?;
        clock.write_all(b".")?;
        Ok(Stamp::of(&clock.metadata()?).changed)
    }

    /// An agent whose writes failed has shown nothing, whether its checks would pass or fail.
    pub fn require_free_space(&self) -> io::Result<()> {
        const LITTLE: usize = 64 << 10;
        let disk = rustix::fs::fstatvfs(&self.trial)?;
        let is_out_of_inodes = disk.f_files > 0 && disk.f_favail == 0;
        if is_out_of_inodes || disk.f_bavail.saturating_mul(disk.f_frsize) < LITTLE as u64 {
            // Some file systems report no figures, and root may use a reserve.
            self.folder.dir().write("ballast", [1; LITTLE])?;
            self.folder.dir().remove_file("ballast")?;
        }
        Ok(())
    }

    /// A copy of the workspace and origin as they are now.
    pub fn freeze(&self) -> io::Result<Image> {
        Image::copy_of(&self.trial)
    }

    /// Gives a new HOME and temp folder. The git settings there serve repositories that the agent
    /// makes, and let it reach origin from any folder.
    pub fn renew_home(&self) -> io::Result<()> {
        let dir = self.folder.dir();
        for name in [HOME, TEMP] {
            remove(dir, name)?;
            dir.create_dir(name)?;
            self.give(dir, Path::new(name))?;
        }
        let origin = self.path().join(TRIAL).join(ORIGIN).display().to_string();
        let origin = origin.replace('\\', "\\\\").replace('"', "\\\"");
        let settings = format!(
            "{WORKSPACE_IDENTITY}[init]\n\tdefaultBranch = main\n[url \"{origin}\"]\n\tinsteadOf = ../{ORIGIN}\n"
        );
        let file = Path::new(HOME).join(".gitconfig");
        dir.write(&file, settings)?;
        self.give(dir, &file)
    }

    /// A fresh folder beside the trial's, for files that a confined program is to read.
    pub fn side_folder(
        &self,
        name: &str,
        fill: impl FnOnce(&Dir) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        remove(self.folder.dir(), name)?;
        self.folder.dir().create_dir(name)?;
        let dir = self.folder.dir().open_dir(name)?;
        fill(&dir)?;
        if self.owner.is_some() {
            super::fixture::open_to_all(&dir)?;
        }
        Ok(self.path().join(name))
    }

    /// Call after writing into the trial's folders by any means but `reset`.
    pub fn give_all(&self) -> io::Result<()> {
        let Some((uid, _)) = self.owner else { return Ok(()) };
        walk(&self.trial, &mut |found| {
            if found.meta.uid() != uid {
                self.give(found.parent, Path::new(found.name))?;
            }
            Ok(Then::Descend)
        })
    }

    /// Only for paths that we have just made, whose parents therefore are no symlinks.
    pub(super) fn give(&self, dir: &Dir, path: &Path) -> io::Result<()> {
        let Some((uid, gid)) = self.owner else { return Ok(()) };
        let (uid, gid) = (Uid::from_raw(uid), Gid::from_raw(gid));
        Ok(rustix::fs::chownat(dir, path, Some(uid), Some(gid), AtFlags::SYMLINK_NOFOLLOW)?)
    }
}
