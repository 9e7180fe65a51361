//! The snapshot `left-out`: the parts of the project that a `.` fixture omits, where a link may
//! still lead. They are read in place, and only as far as asked.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use redfirst_core::evidence::{Evidence, FileEntry, FileKind};
use redfirst_core::files::{below, join};
use redfirst_core::protocol::LEFT_OUT;

use super::Listing;

pub struct LeftOut {
    pub root: PathBuf,
    /// Files and folders, from the root.
    pub parts: Vec<String>,
}

impl LeftOut {
    pub fn beside(self: &Arc<Self>, inner: Arc<dyn Evidence>) -> Arc<dyn Evidence> {
        Arc::new(Beside { inner, left_out: self.clone() })
    }

    /// An oracle names the path, so it must not be able to lead us anywhere else.
    fn real(&self, path: &str) -> Option<PathBuf> {
        let is_inside =
            self.parts.iter().any(|part| !part.is_empty() && below(path, part).is_some())
                && !path.split('/').any(|name| name == "..");
        let real = is_inside.then(|| self.root.join(path).canonicalize().ok())??;
        real.starts_with(&self.root).then_some(real)
    }

    fn list(&self, path: &str) -> io::Result<Option<Vec<FileEntry>>> {
        let Some(real) = self.real(path) else { return Ok(None) };
        let metadata = real.metadata()?;
        if !metadata.is_dir() {
            let file = FileEntry { path: path.into(), kind: FileKind::File, size: metadata.len() };
            return Ok(metadata.is_file().then(|| vec![file]));
        }
        let files = Listing::of(&real)?.0.into_iter().filter_map(|(inside, listed)| {
            let kind = listed.kind.with_mode(listed.mode)?;
            Some(FileEntry { path: join(path, &inside), kind, size: listed.size })
        });
        Ok(Some(files.collect()))
    }
}

struct Beside {
    inner: Arc<dyn Evidence>,
    left_out: Arc<LeftOut>,
}

impl Evidence for Beside {
    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>> {
        if at == LEFT_OUT { self.left_out.list(folder) } else { self.inner.list_files(at, folder) }
    }

    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
        if at != LEFT_OUT {
            return self.inner.read_file(at, path);
        }
        self.left_out.real(path).filter(|real| real.is_file()).map(std::fs::read).transpose()
    }

    fn under(&self) -> Option<&dyn Evidence> {
        Some(&*self.inner)
    }
}
