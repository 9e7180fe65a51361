//! Redaction inside git objects, where compression would hide a secret from the usual search.
//!
//! An object that holds a secret is dropped, and `refs/replace` points to a redacted copy. That way
//! every commit keeps its id, and git can still read the repository.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Read};

use gix_object::Write;

use super::objects::{Objects, SHA1, damaged, split_object_path};
use crate::evidence::{Blobs, Entry, EntryKind, Redactor, Tree};
use crate::files::{Scratch, WalkAction, WalkEntry, walk};

/// Object files that are held back from the store until they have been searched.
#[derive(Default)]
pub struct ObjectFiles(BTreeMap<String, Objects>);

impl ObjectFiles {
    pub fn hold(&mut self, path: &str, content: impl Read) -> io::Result<()> {
        let (repository, inside) = split_object_path(path).ok_or(io::ErrorKind::InvalidInput)?;
        if !self.0.contains_key(repository) {
            self.0.insert(repository.to_owned(), Objects::new()?);
        }
        self.0[repository].add_file(inside, content)
    }

    /// Stores the objects with secrets redacted, and returns the entries that replace the held
    /// files.
    pub fn store(self, blobs: &Blobs, redactor: &Redactor) -> io::Result<Tree> {
        let mut tree = Tree::new();
        for (repository, objects) in &self.0 {
            let reader = objects.reader()?;
            let ids: Vec<_> = reader.handle.iter().into_iter().flatten().collect();
            let is_unchanged = |data: &[u8]| matches!(redactor.bytes(data), Cow::Borrowed(_));
            let is_clean = |id| reader.read(id).is_ok_and(|(_, data)| is_unchanged(&data));
            let all_clean = ids.iter().all(|id| id.as_ref().is_ok_and(|id| is_clean(*id)));
            let rewritten;
            let kept = if all_clean && !ids.is_empty() {
                &objects.folder
            } else {
                rewritten = Scratch::new()?;
                let loose = gix_odb::loose::Store::at(rewritten.path(), SHA1);
                // An object that cannot be read cannot be shown to be free of secrets.
                let readable =
                    ids.into_iter().flatten().filter_map(|id| Some((id, reader.read(id).ok()?)));
                for (id, (kind, data)) in readable {
                    let new = loose.write_buf(kind, &redactor.bytes(&data)).map_err(damaged)?;
                    if new != id {
                        let content = format!("{new}\n");
                        let stored = (blobs.put(content.as_bytes())?, content.len() as u64);
                        let entry = Entry::new(EntryKind::File, 0o644, Some(stored));
                        tree.insert(format!("{repository}/refs/replace/{id}"), entry);
                    }
                }
                &rewritten
            };
            walk(kept.dir(), &mut |found: &WalkEntry<'_>| {
                if found.meta.is_file() {
                    let (file, size) = (found.open()?, found.meta.len());
                    let stored = blobs.loose_writer().put_redacted(file, size, redactor)?;
                    let entry = Entry::new(EntryKind::File, 0o444, Some(stored));
                    tree.insert(format!("{repository}/objects/{}", found.path), entry);
                }
                Ok(WalkAction::Descend)
            })?;
        }
        Ok(tree)
    }
}
