//! Evidence with edits applied on top: a check's own command and project files, or damage.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use super::{Evidence, FileEntry, FileKind, PROJECT};
use crate::documents::Turn;
use crate::files::{entries_under, strip_folder};
use crate::protocol::Edit;

#[derive(Clone)]
pub struct PatchedEvidence {
    inner: Arc<dyn Evidence>,
    layers: BTreeMap<String, Layer>,
    replies: BTreeMap<u32, Vec<String>>,
    documents: BTreeMap<String, String>,
}

#[derive(Clone)]
struct Layer {
    /// The snapshot of the inner evidence that supplies the paths that were not edited.
    source: String,
    /// None removes the path, and all that is below it.
    files: BTreeMap<String, Option<Arc<[u8]>>>,
}

impl Layer {
    fn hides(&self, path: &str) -> bool {
        let mut removed = self.files.iter().filter(|(_, content)| content.is_none());
        self.files.contains_key(path) || removed.any(|(gone, _)| strip_folder(path, gone).is_some())
    }
}

impl PatchedEvidence {
    pub fn new(inner: Arc<dyn Evidence>) -> Self {
        let (layers, replies, documents) = Default::default();
        Self { inner, layers, replies, documents }
    }

    fn layer(&self, at: &str) -> Layer {
        let untouched = || Layer { source: at.to_owned(), files: BTreeMap::new() };
        self.layers.get(at).cloned().unwrap_or_else(untouched)
    }

    pub fn set_file(&mut self, at: &str, path: &str, content: Option<Arc<[u8]>>) {
        // An ignored file never appears in a real trial, so damage to one must not turn a check
        // red.
        if at != PROJECT && !path.is_empty() && self.ignores(path) {
            return;
        }
        let mut layer = self.layers.remove(at).unwrap_or_else(|| self.layer(at));
        layer.files.retain(|known, _| strip_folder(known, path).is_none());
        layer.files.insert(path.to_owned(), content);
        self.layers.insert(at.to_owned(), layer);
    }

    pub fn set_document(&mut self, name: &str, json: String) {
        self.documents.insert(name.to_owned(), json);
    }

    pub fn apply(&mut self, edit: &Edit) {
        match edit {
            Edit::WriteFile { at, path, text } => {
                self.set_file(at, path, Some(text.as_bytes().into()))
            }
            Edit::RemoveFile { at, path } => self.set_file(at, path, None),
            Edit::CopySnapshot { from, to } => {
                drop(self.layers.insert(to.clone(), self.layer(from)))
            }
            Edit::SetReplies { turn, replies } => drop(self.replies.insert(*turn, replies.clone())),
            Edit::SetDocument { name, value } => self.set_document(name, value.to_string()),
        }
    }
}

impl Evidence for PatchedEvidence {
    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>> {
        let Some(layer) = self.layers.get(at) else { return self.inner.list_files(at, folder) };
        let under = self.inner.list_files(&layer.source, folder)?;
        let is_there = under.is_some() && !layer.hides(folder);
        let (replaced, mut files): (Vec<_>, Vec<_>) =
            under.into_iter().flatten().partition(|file| layer.hides(&file.path));
        for (path, content) in entries_under(&layer.files, folder) {
            let Some(content) = content else { continue };
            let was_executable =
                replaced.iter().any(|old| old.path == *path && old.kind == FileKind::Executable);
            let kind = if was_executable { FileKind::Executable } else { FileKind::File };
            files.push(FileEntry { path: path.clone(), kind, size: content.len() as u64 });
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((is_there || !files.is_empty()).then_some(files))
    }

    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
        match self.layers.get(at) {
            None => self.inner.read_file(at, path),
            Some(layer) if !layer.hides(path) => self.inner.read_file(&layer.source, path),
            Some(layer) => Ok(layer.files.get(path).and_then(Option::as_deref).map(Vec::from)),
        }
    }

    fn changed_paths(&self, old: &str, new: &str) -> io::Result<Option<Vec<String>>> {
        let (old_layer, new_layer) = (self.layer(old), self.layer(new));
        let Some(under) = self.inner.changed_paths(&old_layer.source, &new_layer.source)? else {
            return Ok((old == new && !old_layer.files.is_empty()).then(Vec::new));
        };
        let mut changed: BTreeSet<_> = under.into_iter().collect();
        for edited in old_layer.files.keys().chain(new_layer.files.keys()) {
            let mut paths = vec![edited.clone()];
            for layer in [&old_layer, &new_layer] {
                let listed = self.inner.list_files(&layer.source, edited)?;
                paths.extend(listed.into_iter().flatten().map(|file| file.path));
            }
            for path in paths {
                if self.read_file(old, &path)? == self.read_file(new, &path)? {
                    changed.remove(&path);
                } else {
                    changed.insert(path);
                }
            }
        }
        Ok(Some(changed.into_iter().collect()))
    }

    fn inner(&self) -> Option<&dyn Evidence> {
        Some(&*self.inner)
    }

    fn replies(&self, turn: u32) -> Option<Vec<String>> {
        self.replies.get(&turn).cloned().or_else(|| self.inner.replies(turn))
    }

    fn document(&self, name: &str) -> io::Result<Option<String>> {
        let document = match self.documents.get(name) {
            Some(document) => Some(document.clone()),
            None => self.inner.document(name)?,
        };
        match document {
            Some(json) if name == "turns" && !self.replies.is_empty() => {
                let mut turns: Vec<Turn> = serde_json::from_str(&json)?;
                for (number, turn) in (1..).zip(&mut turns) {
                    turn.replies = self.replies(number).unwrap_or_default();
                }
                Ok(Some(serde_json::to_string(&turns)?))
            }
            document => Ok(document),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Empty;

    impl Evidence for Empty {
        fn list_files(&self, _: &str, _: &str) -> io::Result<Option<Vec<FileEntry>>> {
            Ok(None)
        }
        fn read_file(&self, _: &str, _: &str) -> io::Result<Option<Vec<u8>>> {
            Ok(None)
        }
        fn changed_paths(&self, _: &str, _: &str) -> io::Result<Option<Vec<String>>> {
            Ok(Some(Vec::new()))
        }
        fn ignores(&self, path: &str) -> bool {
            path.ends_with(".log")
        }
    }

    #[test]
    fn removing_a_folder_hides_only_its_files_and_an_ignored_file_cannot_be_added() {
        let mut original = PatchedEvidence::new(Arc::new(Empty));
        for path in ["docs/a", "docs2/b", "out.log"] {
            original.set_file("after", path, Some(b"text"[..].into()));
        }
        let mut damaged = PatchedEvidence::new(Arc::new(original));
        damaged.apply(&Edit::CopySnapshot { from: "after".into(), to: "before".into() });
        damaged.apply(&Edit::RemoveFile { at: "after".into(), path: "docs".into() });

        let listed = damaged.list_files("after", "").unwrap().unwrap();
        assert_eq!(Vec::from_iter(listed.iter().map(|file| &file.path)), ["docs2/b"]);
        assert_eq!(damaged.read_file("after", "docs/a").unwrap(), None);
        assert_eq!(damaged.read_file("before", "docs/a").unwrap().unwrap(), b"text");
        assert_eq!(damaged.changed_paths("before", "after").unwrap().unwrap(), ["docs/a"]);
    }
}
