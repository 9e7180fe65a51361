//! The `left-out` snapshot: the parts of the project that a `.` fixture omits, but that a link may
//! still point to. They are read from the project on demand.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use redfirst_core::evidence::{Evidence, FileEntry, FileKind};
use redfirst_core::files::{join, strip_folder};
use redfirst_core::protocol::LEFT_OUT;

use super::Listing;

pub struct LeftOut {
    pub root: PathBuf,
    /// Files and folders, relative to `root`.
    pub parts: Vec<String>,
}

impl LeftOut {
    pub fn added_to(self: &Arc<Self>, inner: Arc<dyn Evidence>) -> Arc<dyn Evidence> {
        Arc::new(WithLeftOut { inner, left_out: self.clone() })
    }

    /// Resolves a path. It comes from an oracle, so it is refused if it leads anywhere else.
    fn real(&self, path: &str) -> Option<PathBuf> {
        let is_inside =
            self.parts.iter().any(|part| !part.is_empty() && strip_folder(path, part).is_some())
                && !path.split('/').any(|name| name == "..");
        let real = if is_inside { self.root.join(path).canonicalize().ok() } else { None };
        real.filter(|real| real.starts_with(&self.root))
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

struct WithLeftOut {
    inner: Arc<dyn Evidence>,
    left_out: Arc<LeftOut>,
}

impl Evidence for WithLeftOut {
    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>> {
        if at == LEFT_OUT { self.left_out.list(folder) } else { self.inner.list_files(at, folder) }
    }

    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
        if at != LEFT_OUT {
            return self.inner.read_file(at, path);
        }
        self.left_out.real(path).filter(|real| real.is_file()).map(std::fs::read).transpose()
    }

    fn inner(&self) -> Option<&dyn Evidence> {
        Some(&*self.inner)
    }
}
