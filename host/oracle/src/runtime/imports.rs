//! The `evidence` interface, as a plugin imports it.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use redfirst_core::evidence::{Evidence, FileEntry, FileKind, Read};
use wasmtime::component::Linker;
use wasmtime::{AsContextMut, StoreContextMut, bail, format_err};

use super::bindings::{self, Entry, PACKAGE, VERSION};
use super::engine::{self, State};

/// The record of reads is the host's memory, which the plugin's own limit does not cover.
const RECORD_BYTES: usize = 256 << 20;
const LARGE_FILE_BYTES: usize = 8 << 20;

/// The evidence of one call, and what has been asked of it.
pub struct Reader {
    /// None before any trial, when nothing is there.
    evidence: Option<Arc<dyn Evidence>>,
    reads: BTreeSet<Read>,
    record_bytes: usize,
    /// The size and path of the largest file that was asked for.
    largest: (usize, String),
}

impl Reader {
    pub fn new(evidence: Option<Arc<dyn Evidence>>) -> Self {
        Self { evidence, reads: BTreeSet::new(), record_bytes: 0, largest: Default::default() }
    }

    /// To follow the reason why a call stopped, if one file is large enough to be the cause.
    pub fn suspect(&self) -> String {
        match &self.largest {
            (bytes, path) if *bytes >= LARGE_FILE_BYTES => format!(
                "; it had read {path}, of {} MiB, which `except` or `ignore` can leave out",
                bytes >> 20
            ),
            _ => String::new(),
        }
    }

    pub fn take_reads(&mut self) -> Vec<Read> {
        std::mem::take(&mut self.reads).into_iter().collect()
    }

    /// Returns whether the read is new.
    fn record(&mut self, read: Read) -> wasmtime::Result<bool> {
        let names = match &read {
            Read::Listing { at: one, folder: other }
            | Read::File { at: one, path: other }
            | Read::Changes { old: one, new: other } => one.len() + other.len(),
            Read::Document { name } => name.len(),
            Read::Replies { .. } => 0,
        };
        let is_new = self.reads.insert(read);
        self.record_bytes += usize::from(is_new) * (names + size_of::<Read>());
        if self.record_bytes > RECORD_BYTES {
            bail!("it asked for more paths than any snapshot holds");
        }
        Ok(is_new)
    }
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let (major, minor) = VERSION;
    let mut interface = linker.instance(&format!("{PACKAGE}/evidence@{major}.{minor}.0"))?;
    interface.func_wrap("list-files", |store, (at, folder): (String, String)| {
        let read = Read::Listing { at: at.clone(), folder: folder.clone() };
        let size = |entries: &Vec<Entry>| entries.iter().map(|entry| entry.path.len()).sum();
        answer(store, read, size, |evidence| {
            Ok(evidence.list_files(&at, &folder)?.map(|all| all.into_iter().map(entry).collect()))
        })
    })?;
    interface.func_wrap("read-file", |mut store, (at, path): (String, String)| {
        let read = Read::File { at: at.clone(), path: path.clone() };
        let (file,) =
            answer(store.as_context_mut(), read, Vec::len, |it| it.read_file(&at, &path))?;
        let (bytes, largest) =
            (file.as_ref().map_or(0, Vec::len), &mut store.data_mut().reader.largest);
        if bytes > largest.0 {
            *largest = (bytes, path);
        }
        Ok((file,))
    })?;
    interface.func_wrap("changed-paths", |store, (old, new): (String, String)| {
        let read = Read::Changes { old: old.clone(), new: new.clone() };
        let size = |all: &Vec<String>| total_len(all);
        answer(store, read, size, |evidence| evidence.changed_paths(&old, &new))
    })?;
    interface.func_wrap("turn-count", |mut store, (): ()| {
        engine::spend(&mut store, 0)?;
        Ok((store.data().reader.evidence.as_ref().map_or(0, |evidence| evidence.turn_count()),))
    })?;
    interface.func_wrap("replies", |store, (turn,): (u32,)| {
        let size = |all: &Vec<String>| total_len(all);
        answer(store, Read::Replies { turn }, size, |evidence| Ok(evidence.replies(turn)))
    })?;
    interface.func_wrap("document", |store, (name,): (String,)| {
        let read = Read::Document { name: name.clone() };
        answer(store, read, String::len, |evidence| evidence.document(&name))
    })
}

fn answer<T>(
    mut store: StoreContextMut<State>,
    read: Read,
    size: impl FnOnce(&T) -> usize,
    ask: impl FnOnce(&dyn Evidence) -> io::Result<Option<T>>,
) -> wasmtime::Result<(Option<T>,)> {
    let reader = &mut store.data_mut().reader;
    let is_new = reader.record(read)?;
    let found = reader.evidence.as_deref().map_or(Ok(None), ask);
    let found = found.map_err(|error| format_err!("the evidence could not be read: {error}"))?;
    match found.as_ref().map(size) {
        Some(bytes) if is_new => engine::earn(&mut store, bytes)?,
        bytes => engine::spend(&mut store, bytes.unwrap_or(0))?,
    }
    Ok((found,))
}

fn total_len(texts: &[String]) -> usize {
    texts.iter().map(String::len).sum()
}

fn entry(FileEntry { path, kind, size }: FileEntry) -> Entry {
    let kind = match kind {
        FileKind::File => bindings::FileKind::File,
        FileKind::Executable => bindings::FileKind::Executable,
        FileKind::Symlink => bindings::FileKind::Symlink,
        FileKind::Special => bindings::FileKind::Special,
    };
    Entry { path, kind, size }
}
