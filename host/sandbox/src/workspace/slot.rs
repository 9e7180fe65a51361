//! The folders that one trial at a time runs in. Between trials, only what changed is put back.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, MetadataExt};
use parking_lot::Mutex;
use redfirst_core::evidence::{ORIGIN, WORKSPACE};
use redfirst_core::files::{
    FileTime, Found, Owner, Scratch, Then, below, clock_in, flags_of, give, make_folder, remove,
    set_mode, walk,
};
use redfirst_core::model::parallel::alongside;

use super::Image;
use super::marks::{Mark, Marks};
use super::mend::{Pristine, Target};
use super::permissions::{make_world_readable, require_no_attributes};
use super::repository::WORKSPACE_IDENTITY;
use crate::confine::Loopback;

const TRIAL: &str = "trial";
const HOME: &str = "home";
const TEMP: &str = "tmp";

pub struct Slot {
    pub(super) folder: Scratch,
    /// Holds the workspace, origin, and whatever the agent puts beside them.
    pub trial: Dir,
    pub owner: Owner,
    /// Where the services of the trial that it holds are, if that has any.
    pub loopback: Mutex<Option<Arc<Loopback>>>,
    flags: u32,
    pub(super) pristine: Pristine,
    side_copies: Mutex<HashMap<&'static str, Pristine>>,
    /// HOME, the temp folder and what they hold, as `renew_home` left them.
    new_home: Mutex<Marks>,
}

impl Slot {
    pub fn new(folder: Scratch, owner: Owner) -> io::Result<Self> {
        folder.dir().create_dir(TRIAL)?;
        if owner.is_some() {
            set_mode(folder.dir(), ".", 0o711)?;
            give(folder.dir(), Path::new(TRIAL), owner)?;
        }
        let trial = folder.dir().open_dir(TRIAL)?;
        let flags = flags_of(folder.dir().open(TRIAL)?);
        let (pristine, side_copies, new_home, loopback) = Default::default();
        Ok(Self { folder, trial, owner, loopback, flags, pristine, side_copies, new_home })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Of what it was last reset to.
    pub fn image_id(&self) -> Option<u64> {
        self.pristine.image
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
        vec![self.path().join(TRIAL), self.home(), self.temp()]
    }

    /// A program may have shut us out of the folder that holds its workspace.
    pub fn reopen(&self) -> io::Result<()> {
        set_mode(self.folder.dir(), TRIAL, 0o755)
    }

    pub(super) fn home_dir(&self) -> io::Result<Dir> {
        set_mode(self.folder.dir(), HOME, 0o755)?;
        self.folder.dir().open_dir(HOME)
    }

    /// A fresh folder beside the trial's, for a confined program to write in.
    pub fn side_home(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.side_folder(name, |_| Ok(()))?;
        give(self.folder.dir(), Path::new(name), self.owner).map(|()| path)
    }

    /// Makes the workspace and origin exactly what the image holds.
    pub fn reset(&mut self, image: &Image) -> io::Result<()> {
        self.reopen()?;
        if self.pristine.image.is_some() {
            require_no_attributes(&self.folder.dir().open(TRIAL)?.into_std(), self.flags)?;
        }
        let mut pristine = std::mem::take(&mut self.pristine);
        pristine.reset(self.target(&self.trial), image)?;
        self.pristine = pristine;
        image.relocation.apply(&self.trial, self.path(), self.owner)
    }

    /// Removes the slots on two cores, even if there is only one. What fails is tried again as each is dropped.
    pub fn discard_all(slots: Vec<Self>) {
        let workspaces = slots.iter().flat_map(|slot| slot.trial.open_dir_nofollow(WORKSPACE));
        let workspaces: Vec<_> = workspaces.collect();
        let entries = workspaces.iter().flat_map(|dir| {
            let entries = dir.entries().into_iter().flatten().map_while(Result::ok);
            entries.map(move |entry| (dir, entry.file_name()))
        });
        let entries: Vec<_> = entries.collect();
        let (some, others) = entries.split_at(entries.len() / 2);
        let remove_all = |entries: &[(&Dir, OsString)]| {
            entries.iter().for_each(|(dir, name)| drop(remove(dir, name)));
        };
        alongside(|| remove_all(others), || remove_all(some));
    }

    /// Takes the workspace and origin as they are now for what they started as.
    pub fn mark_all(&mut self) -> io::Result<()> {
        let now = self.now()?;
        self.pristine = Pristine::default();
        walk(&self.trial, &mut |found| {
            self.pristine.marks.set(found.path, Mark::of_found(found), now);
            Ok(Then::Descend)
        })
    }

    /// A folder beside the trial's that holds exactly what the image does.
    pub(super) fn side_copy(&self, name: &'static str, image: &Image) -> io::Result<PathBuf> {
        make_folder(self.folder.dir(), Path::new(name))?;
        let dir = self.folder.dir().open_dir(name)?;
        let mut copies = self.side_copies.lock();
        copies.entry(name).or_default().reset(self.target(&dir), image)?;
        Ok(self.path().join(name))
    }

    pub(super) fn target<'a>(&'a self, dir: &'a Dir) -> Target<'a> {
        Target { dir, owner: self.owner, beside: self.folder.dir(), flags: self.flags }
    }

    pub(super) fn now(&self) -> io::Result<FileTime> {
        clock_in(self.folder.dir())
    }

    /// An agent whose writes failed has shown nothing, whether its checks would pass or fail.
    pub fn require_free_space(&self) -> io::Result<()> {
        const LITTLE: usize = 64 << 10;
        let disk = rustix::fs::fstatvfs(&self.trial)?;
        let is_out_of_inodes = disk.f_files > 0 && disk.f_favail == 0;
        if is_out_of_inodes || disk.f_bavail.saturating_mul(disk.f_frsize) < LITTLE as u64 {
            // Some file systems report no figures, and root may use a reserve.
            self.folder.dir().write("ballast", [1; LITTLE]).map_err(|error| {
                let said = "the temp folder's disk was full, so the trial's writes may have failed";
                io::Error::new(error.kind(), format!("{said}: {error}"))
            })?;
            self.folder.dir().remove_file("ballast")?;
        }
        Ok(())
    }

    /// Gives a new HOME and temp folder, unless nothing has touched the last. The git settings there serve repositories that the agent
    /// makes, and let it reach origin from any folder.
    pub fn renew_home(&self) -> io::Result<()> {
        let mut marks = self.new_home.lock();
        if self.is_home_as_marked(&marks) {
            return Ok(());
        }
        *marks = Marks::default();
        self.make_home()?;
        let now = self.now()?;
        self.walk_home(&mut |found| {
            marks.set(found.path, Mark::of_found(found), now);
            Then::Descend
        })
    }

    fn is_home_as_marked(&self, marks: &Marks) -> bool {
        let (mut intact, mut others) = (0, 0);
        let walked = self.walk_home(&mut |found| {
            let is_intact = marks.intact(found).is_some();
            *(if is_intact { &mut intact } else { &mut others }) += 1;
            if is_intact { Then::Descend } else { Then::Skip }
        });
        // The two folders and git's settings.
        walked.is_ok() && (intact, others) == (3, 0)
    }

    fn walk_home(&self, visit: &mut dyn FnMut(&Found<'_>) -> Then) -> io::Result<()> {
        walk(self.folder.dir(), &mut |found| {
            let is_ours = [HOME, TEMP].iter().any(|folder| below(found.path, folder).is_some());
            Ok(if is_ours { visit(found) } else { Then::Skip })
        })
    }

    fn make_home(&self) -> io::Result<()> {
        let dir = self.folder.dir();
        for name in [HOME, TEMP] {
            remove(dir, name)?;
            dir.create_dir(name)?;
            give(dir, Path::new(name), self.owner)?;
        }
        let origin = self.path().join(TRIAL).join(ORIGIN).display().to_string();
        let origin = origin.replace('\\', "\\\\").replace('"', "\\\"");
        let settings = format!(
            "{WORKSPACE_IDENTITY}[init]\n\tdefaultBranch = main\n[url \"{origin}\"]\n\tinsteadOf = ../{ORIGIN}\n"
        );
        let file = Path::new(HOME).join(".gitconfig");
        dir.write(&file, settings)?;
        give(dir, &file, self.owner)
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
            make_world_readable(&dir)?;
        }
        Ok(self.path().join(name))
    }

    /// Call after writing into the trial's folders by any means but `reset`.
    pub fn give_all(&self) -> io::Result<()> {
        let Some((uid, _)) = self.owner else { return Ok(()) };
        walk(&self.trial, &mut |found| {
            if found.meta.uid() != uid {
                give(found.parent, Path::new(found.name), self.owner)?;
            }
            Ok(Then::Descend)
        })
    }
}
