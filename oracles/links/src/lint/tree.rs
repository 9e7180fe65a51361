//! The files of one snapshot, as an agent's program would find them.

use std::collections::BTreeMap;

use redfirst_oracle::select::{Glob, locate, resolve_path};
use redfirst_oracle::{Evidence, FileKind};
use serde_json::Value;

pub struct Tree<'a> {
    pub evidence: &'a dyn Evidence,
    pub at: &'a str,
    pub files: BTreeMap<String, FileKind>,
}

pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.into() } else { format!("{folder}/{path}") }
}

/// A path's folder and name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The root, and then each folder on the way to `path`.
pub fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    [""].into_iter().chain(path.match_indices('/').map(|(end, _)| &path[..end]))
}

impl<'a> Tree<'a> {
    pub fn new(evidence: &'a dyn Evidence, at: &'a str) -> Self {
        let entries = evidence.list_files(at, "").unwrap_or_default();
        Self { evidence, at, files: entries.into_iter().map(|it| (it.path, it.kind)).collect() }
    }

    pub fn has(&self, folder: &str, path: &str) -> bool {
        self.files.contains_key(&join(folder, path))
    }

    /// The regular file that `path` leads to, through any symlinks.
    pub fn real(&self, path: &str) -> Option<String> {
        let is_file = |path: &str| {
            matches!(self.files.get(path), Some(FileKind::File | FileKind::Executable))
        };
        if is_file(path) {
            return Some(path.into());
        }
        locate(self.evidence, self.at, path).map(|it| it.1).filter(|real| is_file(real))
    }

    /// Null if it is missing or malformed, which is reported where the file itself is checked.
    pub fn json(&self, path: &str) -> Value {
        let text = self.real(path).and_then(|real| self.evidence.read_text(self.at, &real));
        let text = text.unwrap_or_default();
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
    }

    /// Whether `path`, seen from `folder`, is known not to exist. A snapshot cannot show that of a
    /// path outside it, behind a symlink that leaves it, in a submodule, or among what git ignores.
    pub fn lacks(&self, folder: &str, path: &str) -> bool {
        let Some(path) = resolve_path(folder, path) else { return false };
        !self.files.contains_key(&path)
            && locate(self.evidence, self.at, &path).is_none()
            && !ancestors(&path).any(|folder| self.leads_out(folder) || self.omits(folder, &path))
    }

    /// The target of a symlink that leads to nothing inside the snapshot.
    pub fn dangling_target(&self, path: &str) -> Option<String> {
        if self.files.get(path) != Some(&FileKind::Symlink) {
            return None;
        }
        let target = self.evidence.read_text(self.at, path)?;
        (!target.starts_with('/') && self.lacks(split(path).0, &target)).then_some(target)
    }

    fn leads_out(&self, path: &str) -> bool {
        self.files.get(path) == Some(&FileKind::Symlink)
            && locate(self.evidence, self.at, path).is_none()
    }

    /// Whether `folder`'s `.gitignore` or `.gitmodules` covers the path. A `!` line is not applied,
    /// so this errs toward silence.
    fn omits(&self, folder: &str, path: &str) -> bool {
        let read = |name| self.evidence.read_text(self.at, &join(folder, name)).unwrap_or_default();
        let (ignored, modules) = (read(".gitignore"), read(".gitmodules"));
        let ignored = ignored.lines().map(|line| line.trim().trim_end_matches('/'));
        let ignored =
            ignored.filter(|it| !it.is_empty() && !it.starts_with(['#', '!'])).map(|it| {
                if it.contains('/') {
                    it.trim_start_matches('/').into()
                } else {
                    format!("**/{it}")
                }
            });
        let modules = modules.lines().filter_map(|line| line.trim().strip_prefix("path = "));
        let inside = path[folder.len()..].trim_start_matches('/');
        let mut patterns = ignored.chain(modules.map(String::from));
        patterns.any(|pattern| Glob::new("", &pattern).is_ok_and(|glob| glob.matches(inside)))
    }
}
