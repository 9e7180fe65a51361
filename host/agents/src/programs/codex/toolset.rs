//! A scenario's `tools`, as far as Codex can honour them. What it cannot is an error.

use redfirst_core::documents::{CallStatus, ToolCall, ToolRole};
use redfirst_core::model::{TrialError, trial_error};
use redfirst_core::suite::AgentProfiles;

use super::calls::PATCH;
use crate::tools;

#[derive(Clone, Copy, Debug, Default)]
pub struct Toolset {
    pub shell: bool,
    pub read: bool,
    pub write: bool,
    pub web: bool,
    pub subagents: bool,
}

impl Toolset {
    pub fn new(
        names: &[String],
        has_skills: bool,
        profiles: &AgentProfiles,
    ) -> Result<Self, TrialError> {
        let mut set = Self::default();
        for name in names {
            match tools::role(name, profiles).map(tools::group) {
                Some(ToolRole::Shell) => set.shell = true,
                Some(ToolRole::Read) => set.read = true,
                Some(ToolRole::Write) => set.write = true,
                Some(ToolRole::WebSearch) => set.web = true,
                Some(ToolRole::Subagent) => set.subagents = true,
                Some(ToolRole::Skill) => {}
                _ if name.starts_with("mcp__") => {}
                _ => {
                    return Err(trial_error!(
                        Harness,
                        "Codex has no tool like `{name}`; in `tools`, use shell, read, write, \
                         web_search or spawn_agent"
                    ));
                }
            }
        }
        if (set.read || has_skills) && !set.shell {
            let why = "Codex reads files, skills included, only through its shell";
            return Err(trial_error!(Harness, "{why}; add shell to `tools`"));
        }
        Ok(set)
    }

    /// Codex's `apply_patch` cannot be taken away while it has a shell that can write.
    pub fn enforce(&self, calls: &[ToolCall]) -> Result<(), TrialError> {
        let patched = |call: &ToolCall| call.name == PATCH && call.status == CallStatus::Ok;
        if self.write || !calls.iter().any(patched) {
            return Ok(());
        }
        let why = "Codex used apply_patch, which it keeps whatever `tools` says";
        Err(trial_error!(Harness, "{why}; add write to `tools`"))
    }
}
