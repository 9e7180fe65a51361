//! What an oracle can know about one trial.

use serde::de::DeserializeOwned;

use crate::documents::{
    CommandRecord, Git, HookRun, KnownTool, Network, Process, Request, Skills, Stubs, ToolCall,
    Tools, Trial, Turn, Usage,
};
use crate::{Result, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Executable,
    Symlink,
    /// A FIFO, socket or device.
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub kind: FileKind,
    pub size: u64,
}

pub(crate) fn is_within(folder: &str, path: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Read-only, and the same on every call. `None` always means "not there".
///
/// A snapshot is `before`, `after`, `turn-N`, `git:REF`, `git:REF@{before}`, `git:REF@{turn-N}`,
/// `project` or `left-out`. None of them holds `.git`.
pub trait Evidence {
    /// Every entry at or below `folder` ("" is the root), sorted by path.
    fn list_files(&self, at: &str, folder: &str) -> Option<Vec<Entry>>;
    /// A file's bytes, or a symlink's target.
    fn read_file(&self, at: &str, path: &str) -> Option<Vec<u8>>;
    /// The paths that differ between two snapshots, sorted.
    fn changed_paths(&self, old: &str, new: &str) -> Option<Vec<String>>;
    fn turn_count(&self) -> u32;
    /// The agent's messages to the user in one turn, counted from 1.
    fn replies(&self, turn: u32) -> Option<Vec<String>>;
    /// A document as JSON. The methods named after each document return it as a type.
    fn document(&self, name: &str) -> Option<String>;
}

/// Each row is a method, its type, the document's name, and what its absence means.
macro_rules! documents {
    ($($method:ident: $type:ty = $name:literal, $if_absent:literal;)+) => {
        $(pub fn $method(&self) -> Result<$type> { self.typed($name, $if_absent) })+
    };
}

/// An absent document is an error: a check that cannot see must not pass.
impl dyn Evidence + '_ {
    pub fn has_snapshot(&self, at: &str) -> bool {
        self.changed_paths(at, at).is_some()
    }

    /// A file as text, with bytes that are not UTF-8 replaced.
    pub fn read_text(&self, at: &str, path: &str) -> Option<String> {
        self.read_file(at, path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// All that the agent said to the user, one message after another.
    pub fn reply(&self) -> String {
        let turns = (1..=self.turn_count()).filter_map(|turn| self.replies(turn));
        turns.flatten().collect::<Vec<_>>().join("\n")
    }

    documents! {
        trial: Trial = "trial", "the trial has no record";
        turns: Vec<Turn> = "turns", "no agent ran";
        tool_calls: Vec<ToolCall> = "tool-calls", "this kind of agent does not show its tool calls";
        processes: Vec<Process> = "processes", "the trial's programs were not watched";
        tools: Tools = "tools", "the trial has no record of the tools on offer";
        tool_roles: Vec<KnownTool> = "tool-roles", "the roles of tools are not known";
        hooks: Vec<HookRun> = "hooks", "the trial has no record of hooks";
        skills: Skills = "skills", "this kind of agent does not show which skills it uses";
        git: Git = "git", "the workspace has no git repository";
        stubs: Stubs = "stubs", "the scenario declares no `stubs`";
        usage: Usage = "usage", "this kind of agent does not report its usage";
        requests: Vec<Request> = "requests", "the agent has no gateway, so its requests were not seen";
        network: Network = "network", "the trial has no record of its network use";
        command: CommandRecord = "command", "the command was not run";
    }

    fn typed<T: DeserializeOwned>(&self, name: &str, if_absent: &str) -> Result<T> {
        let json = self.document(name).ok_or(if_absent)?;
        serde_json::from_str(&json)
            .map_err(|error| Stop::Error(format!("the `{name}` document is malformed: {error}")))
    }
}
