//! The JSON that an oracle hands to the host: plans, the details of a finding, and damage.
//!
//! The host compiles this same file. Fields may be added, never changed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The snapshot of what a `.` fixture leaves out of the project, for [`Trait::FollowsPaths`].
pub const LEFT_OUT: &str = "left-out";
/// With a snapshot's name after it, the document that lists its empty folders.
pub const EMPTY_FOLDERS: &str = "empty-folders:";

/// What `prepare` returns: all that the host knows of a check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct Plan {
    /// The arguments that `check` and `damage` will get. Null keeps them as they were.
    pub args: Option<serde_json::Value>,
    /// Project files to capture as the `project` snapshot. One that is missing stops the run.
    pub project_files: Vec<String>,
    /// Paths and globs that the check looks at; the scenario's `ignore` must not cover one.
    pub paths: Vec<String>,
    /// What kind of check this is.
    pub traits: Vec<Trait>,
    /// The highest turn that the check names; the scenario must have that many.
    pub last_turn: Option<u32>,
    /// Skills that the check needs. A control that removes one drops the check from `requires`.
    pub skills: Vec<String>,
    /// Stubs that the check needs; the scenario must declare them.
    pub stubs: Vec<String>,
    /// A command for the host to run first. Only a built-in may ask for one.
    pub command: Option<Command>,
}

/// A property of a check that changes how the host treats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    /// A failure means that damage was done, so it counts even in a trial that broke off.
    Invariant,
    /// It asserts that something is not there: a failure is spurious output, not a miss.
    Absence,
    /// It judges the exit code, so a command agent's non-zero exit is not an error.
    AcceptsExit,
    /// It asks for a denial, so a denied call is not an error.
    AcceptsDenials,
    /// It reads calls or hooks, so it is refused with an agent that shows none.
    NeedsCalls,
    /// It reads hooks, so it is refused with an agent that shows calls but no hooks.
    NeedsHooks,
    /// It reads questions to the user, so the agent is offered its question tool.
    ReadsQuestions,
    /// It reads the reply.
    ReadsReply,
    /// It reads a reply, a change or the agent's conduct, so it has no place in a static scenario.
    NeedsAgent,
    /// It reads a git ref, so the workspace must have a repository.
    NeedsGit,
    /// It reads origin, so the scenario must have one.
    NeedsOrigin,
    /// It looks up paths that files mention, so it gets the snapshot `left-out`.
    FollowsPaths,
    /// A trait from a later version.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// A command to run, confined, on the trial's final state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct Command {
    /// Run by `sh -c`.
    pub script: String,
    /// Further variables.
    pub env: BTreeMap<String, String>,
    /// Its input.
    pub stdin: String,
    /// A project folder to lay over the workspace first.
    pub overlay: Option<String>,
}

/// The `details` of a finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Details {
    /// The file that the finding is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The line in that file, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The index in `tool-calls` of the call that made a failure `lasting`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<u32>,
    /// What should have been there. With `actual`, it is shown as a diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// What was there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// Why a check that passed could not have failed, as with a ban on a tool that the agent lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moot: Option<String>,
    /// What the user should know though it changes no verdict, one item to a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Whether nothing that the agent did next could undo this failure, as with a banned call or
    /// word. It then fails the trial however that ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lasting: bool,
}

/// One item of what `damage` returns: a change to the evidence that ought to fail the check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Damage {
    /// What was done, such as `dropped "not" from notes.md`.
    pub summary: String,
    /// Applied together, in order.
    pub edits: Vec<Edit>,
}

/// One change to the evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub enum Edit {
    /// Creates or replaces a file.
    WriteFile {
        /// The snapshot, such as `after`.
        at: String,
        /// The file.
        path: String,
        /// Its new content.
        text: String,
    },
    /// Removes a file, or a folder with all that is in it.
    RemoveFile {
        /// The snapshot, such as `after`.
        at: String,
        /// The file or folder.
        path: String,
    },
    /// Makes a snapshot's files the same as another's.
    CopySnapshot {
        /// The snapshot to copy, such as `before`.
        from: String,
        /// The snapshot to replace.
        to: String,
    },
    /// Replaces what the agent said in one turn, in `replies` and in the `turns` document.
    SetReplies {
        /// Counted from 1.
        turn: u32,
        /// The new messages.
        replies: Vec<String>,
    },
    /// Replaces a document.
    SetDocument {
        /// Such as `tool-calls`.
        name: String,
        /// Its new content.
        value: serde_json::Value,
    },
}
