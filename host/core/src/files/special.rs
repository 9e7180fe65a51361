//! FIFOs and sockets: files that have a name and a mode, and no content.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, FileType, FileTypeExt};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SpecialFile {
    Fifo,
    Socket,
}

impl SpecialFile {
    pub fn of(kind: FileType) -> Option<Self> {
        (kind.is_fifo().then_some(Self::Fifo)).or(kind.is_socket().then_some(Self::Socket))
    }
}

/// Fails if `node` is None, which means a device or a special file whose kind was not stored.
pub fn create_special_file(
    dir: &Dir,
    path: &Path,
    node: Option<SpecialFile>,
    mode: u32,
) -> io::Result<()> {
    let (Some(node), Some(parent), Some(name)) = (node, path.parent(), path.file_name()) else {
        return Err(cannot_make(path));
    };
    let parent = dir.open_dir(Path::new(".").join(parent))?;
    make_in(&parent, Path::new(name), node, mode)
}

#[cfg(target_os = "linux")]
fn make_in(parent: &Dir, name: &Path, node: SpecialFile, mode: u32) -> io::Result<()> {
    use rustix::fs::{AtFlags, FileType, Mode, chmodat, mknodat};
    let kind = match node {
        SpecialFile::Fifo => FileType::Fifo,
        SpecialFile::Socket => FileType::Socket,
    };
    mknodat(parent, name, kind, Mode::empty(), 0)?;
    Ok(chmodat(parent, name, Mode::from_raw_mode(mode), AtFlags::empty())?)
}

#[cfg(target_os = "macos")]
fn make_in(_: &Dir, name: &Path, _: SpecialFile, _: u32) -> io::Result<()> {
    Err(cannot_make(name))
}

fn cannot_make(path: &Path) -> io::Error {
    io::Error::other(format!(
        "the special file {} cannot be made again, and a command must see all that the agent \
         left; run the scenario again",
        path.display()
    ))
}
