//! The agent's throwaway home. Steps and the agent itself write there, so nothing in it is trusted.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, OpenOptions};
use rustix::fs::{AtFlags, Gid, Uid};

use super::Conversation;

/// A settings file that a step left may be this large.
const SETTINGS_BYTES: u64 = 1 << 20;

/// The home, or a folder in it.
pub struct Folder {
    dir: Dir,
    pub path: PathBuf,
    owner: Option<(u32, u32)>,
}

impl Folder {
    pub fn home(conversation: &Conversation<'_>) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(conversation.home, cap_std::ambient_authority())?;
        Ok(Self { dir, path: conversation.home.into(), owner: conversation.sandbox.owner() })
    }

    pub fn open(&self, name: &str) -> io::Result<Self> {
        let dir = self.dir.open_dir_nofollow(name)?;
        Ok(Self { dir, path: self.path.join(name), owner: self.owner })
    }

    /// Opens a folder, making it if need be.
    pub fn make(&self, name: &str) -> io::Result<Self> {
        match self.dir.create_dir(name) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => made.and_then(|()| self.hand_over(name))?,
        }
        self.open(name)
    }

    /// Replaces whatever is there, and returns the file's path.
    pub fn write(&self, name: &str, content: &str) -> io::Result<PathBuf> {
        match self.dir.remove_file(name) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let mut file = self.dir.open_with(name, OpenOptions::new().write(true).create_new(true))?;
        file.write_all(content.as_bytes())?;
        self.hand_over(name)?;
        Ok(self.path.join(name))
    }

    pub fn link(&self, name: &str, target: &Path) -> io::Result<()> {
        self.dir.symlink_contents(target, name)?;
        self.hand_over(name)
    }

    /// None if there is no such file.
    pub fn read_settings(&self, name: &str) -> io::Result<Option<String>> {
        match self.read_from(name, 0, SETTINGS_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => Ok(Some(String::from_utf8_lossy(&read?).into_owned())),
        }
    }

    /// Fails with `FileTooLarge` if more than `limit` bytes follow `offset`.
    pub fn read_from(&self, name: &str, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
        let mut file = self.open_file(name)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::new();
        if file.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 > limit {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                format!("{name} is too large"),
            ));
        }
        Ok(bytes)
    }

    /// The names of the folders and of the plain files, each sorted.
    pub fn list(&self) -> io::Result<(Vec<String>, Vec<String>)> {
        let (mut folders, mut files) = (Vec::new(), Vec::new());
        for entry in self.dir.entries()? {
            let entry = entry?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            match entry.file_type()? {
                kind if kind.is_dir() => folders.push(name),
                kind if kind.is_file() => files.push(name),
                _ => {}
            }
        }
        folders.sort();
        files.sort();
        Ok((folders, files))
    }

    /// A login shell resets PATH, which would lose the stubs, so each profile puts it back.
    pub fn keep_path_in_login_shells(&self, path: &str) -> io::Result<()> {
        for (name, wanted) in [(".profile", true), (".zprofile", true), (".bash_profile", false)] {
            if let Some(profile) = self.read_settings(name)?.or(wanted.then(String::new)) {
                self.write(name, &format!("{}{profile}", put_first(path)))?;
            }
        }
        Ok(())
    }

    fn open_file(&self, name: &str) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.dir.open_with(name, &options)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other(format!("{name} is not a plain file")));
        }
        Ok(file)
    }

    fn hand_over(&self, name: &str) -> io::Result<()> {
        let Some((user, group)) = self.owner else { return Ok(()) };
        let (user, group) = (Some(Uid::from_raw(user)), Some(Gid::from_raw(group)));
        Ok(rustix::fs::chownat(&self.dir, name, user, group, AtFlags::SYMLINK_NOFOLLOW)?)
    }
}

/// A line of shell that puts these folders at the front of PATH.
pub fn put_first(path: &str) -> String {
    format!("export PATH={}:\"$PATH\"\n", quoted(path))
}

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
