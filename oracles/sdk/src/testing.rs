//! Evidence in memory, so that `cargo test` can run an oracle with no host and no WebAssembly.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::documents::{Trial, Turn};
use crate::evidence::is_within;
use crate::{Damage, Edit, Entry, Evidence, Export, FileKind, Finding, Oracle};

type Files = BTreeMap<String, (FileKind, Vec<u8>)>;

/// A trial's evidence, built up call by call.
#[derive(Clone, Debug)]
pub struct Memory {
    snapshots: BTreeMap<String, Files>,
    turns: Vec<Turn>,
    documents: BTreeMap<String, String>,
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl Memory {
    /// Empty `before` and `after` snapshots, and no turn.
    pub fn new() -> Self {
        let snapshots = ["before", "after"].map(|at| (at.to_owned(), Files::new())).into();
        Self { snapshots, turns: Vec::new(), documents: BTreeMap::new() }
            .with_document("trial", &Trial { number: 1, ..Trial::default() })
    }

    /// A file in one snapshot, which is created if it is new.
    pub fn file(self, at: &str, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.entry(at, path, FileKind::File, content)
    }

    /// A file that the trial left alone: the same in `before` and `after`.
    pub fn fixture(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.file("before", path, &content).file("after", path, &content)
    }

    /// Any kind of file. A symlink's content is its target.
    pub fn entry(
        mut self,
        at: &str,
        path: &str,
        kind: FileKind,
        content: impl AsRef<[u8]>,
    ) -> Self {
        self.snapshot(at).insert(path.to_owned(), (kind, content.as_ref().to_vec()));
        self
    }

    /// One more turn, in which the agent sent these messages.
    pub fn turn(self, replies: &[&str]) -> Self {
        let replies = replies.iter().map(|&reply| reply.to_owned()).collect();
        self.with_turn(Turn { replies, ..Turn::default() })
    }

    pub fn with_turn(mut self, turn: Turn) -> Self {
        self.turns.push(turn);
        self
    }

    /// A document, such as `tool-calls`, from its type or from `serde_json::json!`.
    pub fn with_document(self, name: &str, value: &impl Serialize) -> Self {
        self.edited(&Edit::document(name, value))
    }

    /// The evidence as `redfirst prove` would show it to the check.
    pub fn damaged(&self, damage: &Damage) -> Self {
        damage.edits.iter().fold(self.clone(), Self::edited)
    }

    /// Whether some damage that the oracle proposes makes its own check fail.
    pub fn goes_red(&self, oracle: &impl Oracle) -> bool {
        oracle.damage(self).unwrap_or_default().iter().any(|damage| {
            let outcome = crate::Stop::settle(oracle.check(&self.damaged(damage)));
            outcome.is_ok_and(|finding| !finding.passed)
        })
    }

    /// Prepares and makes a check from arguments in JSON, written out in full.
    pub fn check(&self, oracle: &Export, args: &Value) -> Result<Finding, String> {
        let known = &(oracle.schema)()["properties"];
        let mut keys = args.as_object().into_iter().flat_map(|args| args.keys());
        if let Some(key) = keys.find(|key| known.get(key).is_none()) {
            return Err(format!("`{key}`: {} has no such argument", oracle.name));
        }
        let plan = (oracle.prepare)(&args.to_string())?;
        (oracle.check)(&plan.args.as_ref().unwrap_or(args).to_string(), self)
    }

    fn snapshot(&mut self, at: &str) -> &mut Files {
        self.snapshots.entry(at.to_owned()).or_default()
    }

    fn edited(mut self, edit: &Edit) -> Self {
        match edit {
            Edit::WriteFile { at, path, text } => {
                let kind = match self.snapshot(at).get(path) {
                    Some((FileKind::Executable, _)) => FileKind::Executable,
                    _ => FileKind::File,
                };
                return self.entry(at, path, kind, text);
            }
            Edit::RemoveFile { at, path } => {
                self.snapshot(at).retain(|file, _| !is_within(path, file))
            }
            Edit::CopySnapshot { from, to } => *self.snapshot(to) = self.snapshot(from).clone(),
            Edit::SetReplies { turn, replies } => {
                self.turns[*turn as usize - 1].replies.clone_from(replies);
            }
            Edit::SetDocument { name, value } if name == "turns" => {
                self.turns = serde_json::from_value(value.clone()).expect("a list of turns");
            }
            Edit::SetDocument { name, value } => {
                self.documents.insert(name.clone(), value.to_string());
            }
        }
        self
    }
}

impl Evidence for Memory {
    fn list_files(&self, at: &str, folder: &str) -> Option<Vec<Entry>> {
        let entries: Vec<_> = (self.snapshots.get(at)?.iter())
            .filter(|(path, _)| is_within(folder, path))
            .map(|(path, (kind, bytes))| Entry {
                path: path.clone(),
                kind: *kind,
                size: bytes.len() as u64,
            })
            .collect();
        (folder.is_empty() || !entries.is_empty()).then_some(entries)
    }

    fn read_file(&self, at: &str, path: &str) -> Option<Vec<u8>> {
        Some(self.snapshots.get(at)?.get(path)?.1.clone())
    }

    fn changed_paths(&self, old: &str, new: &str) -> Option<Vec<String>> {
        let (old, new) = (self.snapshots.get(old)?, self.snapshots.get(new)?);
        let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        Some(paths.into_iter().filter(|&path| old.get(path) != new.get(path)).cloned().collect())
    }

    fn turn_count(&self) -> u32 {
        self.turns.len() as u32
    }

    fn replies(&self, turn: u32) -> Option<Vec<String>> {
        Some(self.turns.get(turn.checked_sub(1)? as usize)?.replies.clone())
    }

    fn document(&self, name: &str) -> Option<String> {
        match name {
            "turns" if !self.turns.is_empty() => serde_json::to_string(&self.turns).ok(),
            _ => self.documents.get(name).cloned(),
        }
    }
}
