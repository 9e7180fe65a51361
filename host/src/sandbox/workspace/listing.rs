//! The files of a folder that the user wrote: a fixture, the subject, or the project itself.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_std::fs::Dir;
use ignore::WalkBuilder;

use crate::evidence::{EntryKind, Hash};
use crate::files::{create_file, make_folder, make_room, path_text, set_mode};

#[derive(Clone, Debug)]
pub struct Listed {
    /// Where it goes, as real bytes.
    pub path: PathBuf,
    /// Where it is read from.
    pub source: PathBuf,
    pub kind: EntryKind,
    pub mode: u32,
    pub size: u64,
}

/// By path, so a folder comes before what it holds.
#[derive(Clone, Debug, Default)]
pub struct Listing(pub BTreeMap<String, Listed>);

#[derive(Clone, Copy, PartialEq)]
pub enum GitIgnore {
    Disregard,
    Honour,
    /// Also the rules of the repository that the folder is part of.
    HonourWithParents,
}

impl Listing {
    /// Adds what is below `source`, as if it were at `to`. `skip` is asked with that path and the real one.
    pub fn add(
        &mut self,
        source: &Path,
        to: &Path,
        git_ignore: GitIgnore,
        skip: impl Fn(&str, &Path) -> bool + Send + Sync + 'static,
    ) -> io::Result<()> {
        let source = source.canonicalize().map_err(|error| naming(source, error))?;
        let place = {
            let (source, to) = (source.clone(), to.to_owned());
            move |real: &Path| -> PathBuf {
                to.iter().chain(real.strip_prefix(&source).unwrap_or(real)).collect()
            }
        };
        let mut walker = WalkBuilder::new(&source);
        walker.standard_filters(false);
        if git_ignore != GitIgnore::Disregard {
            let parents = git_ignore == GitIgnore::HonourWithParents;
            walker.git_ignore(true).git_exclude(true).parents(parents).require_git(parents);
        }
        let placed = place.clone();
        walker.filter_entry(move |entry| !skip(&path_text(&placed(entry.path())), entry.path()));
        for entry in walker.build() {
            let entry = entry.map_err(io::Error::other)?;
            let meta = entry.metadata().map_err(io::Error::other)?;
            let kind = match meta.file_type() {
                kind if kind.is_file() => EntryKind::File,
                kind if kind.is_dir() => EntryKind::Folder,
                kind if kind.is_symlink() => EntryKind::Symlink,
                _ => continue,
            };
            let (path, mode, size) = (place(entry.path()), meta.mode() & 0o777, meta.len());
            if !path.as_os_str().is_empty() {
                let listed = Listed { path, source: entry.into_path(), kind, mode, size };
                self.0.insert(path_text(&listed.path), listed);
            }
        }
        Ok(())
    }

    /// Everything in a folder.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut listing = Self::default();
        listing.add(folder, Path::new(""), GitIgnore::Disregard, |_, _| false).map(|()| listing)
    }

    /// Of paths, content and executable bits: what git would carry to another machine.
    pub fn hash(&self) -> io::Result<Hash> {
        let mut hasher = blake3::Hasher::new();
        for (path, listed) in &self.0 {
            let Some(kind) = listed.kind.with_mode(listed.mode) else { continue };
            hasher.update(format!("{path}\0{kind:?}\0{}\0", listed.size).as_bytes());
            hasher.update_reader(listed.open()?).map_err(|error| naming(&listed.source, error))?;
        }
        Ok(hasher.finalize().into())
    }

    /// Copies over whatever is there. A folder is always left writable, so that a checkout with no
    /// write bits cannot stop an agent from doing what a check is looking for.
    pub fn copy_into(&self, dir: &Dir, time: SystemTime) -> io::Result<()> {
        for listed in self.0.values() {
            let make = || match listed.kind {
                EntryKind::File => {
                    let mut file = std::fs::File::open(&listed.source)?;
                    create_file(dir, &listed.path, &mut file, listed.mode | 0o400, time).map(drop)
                }
                EntryKind::Symlink => {
                    dir.symlink_contents(listed.source.read_link()?, &listed.path)
                }
                EntryKind::Folder | EntryKind::Special => {
                    make_folder(dir, &listed.path)?;
                    set_mode(dir, &listed.path, listed.mode | 0o700)
                }
            };
            let made = make().or_else(|_| make_room(dir, &listed.path).and_then(|()| make()));
            made.map_err(|error| naming(&listed.source, error))?;
        }
        Ok(())
    }
}

impl Listed {
    /// A file's bytes, or a symlink's target.
    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        let opened = || -> io::Result<Box<dyn Read>> {
            if self.kind == EntryKind::Symlink {
                let target = self.source.read_link()?.into_os_string().into_encoded_bytes();
                return Ok(Box::new(io::Cursor::new(target)));
            }
            Ok(Box::new(std::fs::File::open(&self.source)?))
        };
        opened().map_err(|error| naming(&self.source, error))
    }
}

fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
