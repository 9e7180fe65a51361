//! A trial's files at one moment, stored as the fixture's file list and the differences from it.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::FileKind;
use crate::files::{FIXTURE_TIME, SpecialFile, entries_under};
use crate::model::Hash;

/// The agent's home folder, both in snapshots and in checks.
pub const HOME: &str = "~";
/// Every other path in a snapshot starts with one of these two folders.
pub const WORKSPACE: &str = "workspace";
pub const ORIGIN: &str = "origin.git";
pub const WORKSPACE_GIT: &str = "workspace/.git";

pub type Tree = BTreeMap<String, Entry>;
/// None marks a path that was removed.
pub type Delta = BTreeMap<String, Option<Entry>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: EntryKind,
    /// Permission, set-id and sticky bits.
    pub mode: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub size: u64,
    /// The hash of a file's content, or of a symlink's target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<Hash>,
    /// In seconds. Kept because git's index compares it.
    #[serde(default = "fixture_time", skip_serializing_if = "is_fixture_time")]
    pub modified: i64,
    /// The path's real bytes, if they are not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw_path: Option<Vec<u8>>,
    /// Equal for all the hard links to one file. None if it has only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<SpecialFile>,
}

fn is_zero(size: &u64) -> bool {
    *size == 0
}

fn fixture_time() -> i64 {
    FIXTURE_TIME
}

fn is_fixture_time(time: &i64) -> bool {
    *time == FIXTURE_TIME
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntryKind {
    File,
    Symlink,
    Folder,
    /// A FIFO, socket or device.
    Special,
}

impl EntryKind {
    pub fn of(kind: cap_std::fs::FileType) -> Self {
        match kind {
            kind if kind.is_file() => Self::File,
            kind if kind.is_dir() => Self::Folder,
            kind if kind.is_symlink() => Self::Symlink,
            _ => Self::Special,
        }
    }

    /// The kind that an oracle sees. None for a folder, which oracles are not shown.
    pub fn with_mode(self, mode: u32) -> Option<FileKind> {
        match self {
            Self::File if mode & 0o100 != 0 => Some(FileKind::Executable),
            Self::File => Some(FileKind::File),
            Self::Symlink => Some(FileKind::Symlink),
            Self::Special => Some(FileKind::Special),
            Self::Folder => None,
        }
    }
}

impl Entry {
    pub fn new(kind: EntryKind, mode: u32, content: Option<(Hash, u64)>) -> Self {
        let (hash, size) = (content.map(|(hash, _)| hash), content.map_or(0, |(_, size)| size));
        let (raw_path, link, node) = Default::default();
        Self { kind, mode, size, hash, modified: FIXTURE_TIME, raw_path, link, node }
    }

    pub fn file_kind(&self) -> Option<FileKind> {
        self.kind.with_mode(self.mode)
    }

    pub fn real_path<'a>(&'a self, path: &'a str) -> &'a Path {
        Path::new(OsStr::from_bytes(self.raw_path.as_deref().unwrap_or(path.as_bytes())))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub base: Arc<Tree>,
    pub delta: Arc<Delta>,
}

impl Snapshot {
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.delta.get(path).map_or_else(|| self.base.get(path), Option::as_ref)
    }

    /// Sorted by path, so a folder comes before what it holds.
    pub fn at_or_below<'a>(&'a self, folder: &'a str) -> Vec<(&'a str, &'a Entry)> {
        let kept =
            entries_under(&self.base, folder).filter(|(path, _)| !self.delta.contains_key(*path));
        let changed = entries_under(&self.delta, folder)
            .filter_map(|(path, entry)| Some((path, entry.as_ref()?)));
        let sorted = kept.merge_by(changed, |(one, _), (other, _)| one < other);
        sorted.map(|(path, entry)| (path.as_str(), entry)).collect()
    }

    pub fn changed_paths<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let mut candidates: BTreeSet<_> = self.delta.keys().chain(other.delta.keys()).collect();
        if !Arc::ptr_eq(&self.base, &other.base) {
            candidates.extend(self.base.keys().chain(other.base.keys()));
        }
        // Only a difference in kind, executable bit or content is a change. Folders do not count.
        let comparable =
            |of: &Self, path| of.get(path).and_then(|entry| Some((entry.file_kind()?, entry.hash)));
        let paths = candidates.into_iter().map(String::as_str);
        paths.filter(move |path| comparable(self, path) != comparable(other, path))
    }
}
