//! The `evidence` interface, as a plugin imports it.

use std::io;

use redfirst_core::evidence::{Evidence, EvidenceRead, FileEntry, FileKind};
use wasmtime::component::Linker;
use wasmtime::{AsContextMut, StoreContextMut, format_err};

use super::bindings::{self, Entry, PACKAGE, VERSION};
use super::engine::{self, State};

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let (major, minor) = VERSION;
    let mut interface = linker.instance(&format!("{PACKAGE}/evidence@{major}.{minor}.0"))?;
    interface.func_wrap("list-files", |store, (at, folder): (String, String)| {
        let read = EvidenceRead::Listing { at: at.clone(), folder: folder.clone() };
        let size = |entries: &Vec<Entry>| entries.iter().map(|entry| entry.path.len()).sum();
        answer(store, read, size, |evidence| {
            Ok(evidence.list_files(&at, &folder)?.map(|all| all.into_iter().map(entry).collect()))
        })
    })?;
    interface.func_wrap("read-file", |mut store, (at, path): (String, String)| {
        let read = EvidenceRead::File { at: at.clone(), path: path.clone() };
        let (file,) =
            answer(store.as_context_mut(), read, Vec::len, |it| it.read_file(&at, &path))?;
        let (bytes, largest) =
            (file.as_ref().map_or(0, Vec::len), &mut store.data_mut().reads.largest);
        if bytes > largest.0 {
            *largest = (bytes, path);
        }
        Ok((file,))
    })?;
    interface.func_wrap("changed-paths", |store, (old, new): (String, String)| {
        let read = EvidenceRead::Changes { old: old.clone(), new: new.clone() };
        answer(store, read, total_len, |evidence| evidence.changed_paths(&old, &new))
    })?;
    interface.func_wrap("turn-count", |mut store, (): ()| {
        engine::charge_fuel(&mut store, 0)?;
        Ok((store.data().evidence.as_ref().map_or(0, |evidence| evidence.turn_count()),))
    })?;
    interface.func_wrap("replies", |store, (turn,): (u32,)| {
        answer(store, EvidenceRead::Replies { turn }, total_len, |it| Ok(it.replies(turn)))
    })?;
    interface.func_wrap("document", |store, (name,): (String,)| {
        let read = EvidenceRead::Document { name: name.clone() };
        answer(store, read, String::len, |evidence| evidence.document(&name))
    })
}

fn answer<T>(
    mut store: StoreContextMut<State>,
    read: EvidenceRead,
    size: impl FnOnce(&T) -> usize,
    ask: impl FnOnce(&dyn Evidence) -> io::Result<Option<T>>,
) -> wasmtime::Result<(Option<T>,)> {
    let is_new = store.data_mut().reads.record(read)?;
    let found = store.data().evidence.as_deref().map_or(Ok(None), ask);
    let found = found.map_err(|error| format_err!("the evidence could not be read: {error}"))?;
    match found.as_ref().map(size) {
        Some(bytes) if is_new => engine::grant_fuel(&mut store, bytes)?,
        bytes => engine::charge_fuel(&mut store, bytes.unwrap_or(0))?,
    }
    Ok((found,))
}

fn total_len(texts: &impl AsRef<[String]>) -> usize {
    texts.as_ref().iter().map(String::len).sum()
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
