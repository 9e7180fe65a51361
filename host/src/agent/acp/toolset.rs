//! A scenario's `tools`, in an agent's own names. What cannot be honoured is an error.

use super::presets::{Dialect, copilot, gemini, opencode};
use crate::agent::tools::{self, READ, SHELL, WRITE};
use crate::documents::{CallStatus, ToolCall};
use crate::model::{TrialError, fault};

/// The jobs that have no neutral name.
pub const FETCH: &str = "WebFetch";
pub const SEARCH: &str = "WebSearch";
pub const DELEGATE: &str = "Agent";
pub const SKILL: &str = "Skill";
pub const TODO: &str = "TodoWrite";
pub const OTHER: &str = "";

/// Own names and, for an agent that we do not know, neutral ones.
pub struct Toolset(pub Vec<String>);

impl Toolset {
    pub fn new(names: &[String], has_skills: bool, dialect: &Dialect) -> Result<Self, TrialError> {
        let mut kept = Vec::new();
        let names = names.iter().map(String::as_str).chain(has_skills.then_some(SKILL));
        for name in names.filter(|name| !name.starts_with("mcp__")) {
            let is_neutral = [SHELL, READ, WRITE].contains(&name);
            let is_own = !is_neutral && dialect.tools.iter().any(|(own, _)| *own == name);
            let job = job(name).filter(|_| !is_own);
            let found =
                dialect.tools.iter().filter(|it| job.map_or(it.0 == name, |job| it.1 == job));
            let mut found: Vec<_> = found.map(|(own, _)| own.to_string()).collect();
            if dialect.tools.is_empty() && !name.contains('(') {
                found.push(tools::neutral(name).unwrap_or(name).into());
            }
            if found.is_empty() {
                return Err(fault!(
                    Harness,
                    "this agent has no tool like `{name}`; in `tools`, use shell, read, write or \
                     one of its own names"
                ));
            }
            kept.append(&mut found);
        }
        Ok(Self(kept))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|kept| kept == name)
    }

    pub fn allows(&self, name: &str, neutral_names: &[String]) -> bool {
        name.starts_with("mcp__") || self.has(name) || neutral_names.iter().any(|it| self.has(it))
    }

    /// An agent need not ask before it uses a tool, and one setting may stand for several.
    pub fn enforce(&self, calls: &[ToolCall]) -> Result<(), TrialError> {
        let is_breach = |call: &&ToolCall| {
            let is_same_job = |kept: &String| {
                tools::neutral(kept)
                    .is_some_and(|it| call.neutral_names.iter().any(|name| name == it))
            };
            let has_run = call.status != CallStatus::Denied && !call.rejected;
            has_run
                && !call.neutral_names.is_empty()
                && !self.0.iter().any(is_same_job)
                && !self.has(&call.name)
        };
        let Some(call) = calls.iter().find(is_breach) else { return Ok(()) };
        Err(fault!(
            Harness,
            "the agent used {}, which `tools` could not take from it; add {} to `tools`",
            call.name,
            call.neutral_names[0]
        ))
    }
}

/// What a tool of any agent is for.
pub fn job(name: &str) -> Option<&'static str> {
    let dialects = [&gemini::DIALECT, &opencode::DIALECT, &copilot::DIALECT];
    let theirs = [("web_search", SEARCH), ("spawn_agent", DELEGATE), ("Task", DELEGATE)];
    let mut known = dialects.into_iter().flat_map(|it| it.tools).chain(&theirs);
    let listed = known.find(|(own, job)| *own == name || *job == name).map(|(_, job)| *job);
    tools::neutral(name).or(listed).filter(|job| *job != OTHER)
}
