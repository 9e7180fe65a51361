//! A scenario's `tools`, in an agent's own names. What cannot be honoured is an error.

use redfirst_core::documents::{CallStatus, ToolCall, ToolRole};
use redfirst_core::model::{TrialError, trial_error};
use redfirst_core::suite::{AgentProfile, AgentProfiles};

use crate::tools::{self, READ, SHELL, WRITE};

#[derive(Clone)]
pub struct Toolset {
    /// The agent's own names or, if its tools are not known, neutral ones.
    kept: Vec<String>,
    profiles: AgentProfiles,
}

impl Toolset {
    pub fn new(
        names: &[String],
        has_skills: bool,
        agent: &AgentProfile,
        profiles: &AgentProfiles,
    ) -> Result<Self, TrialError> {
        let mut kept = Vec::new();
        let names = names.iter().map(String::as_str).chain(has_skills.then_some("Skill"));
        for name in names.filter(|name| !name.starts_with("mcp__")) {
            let is_own =
                ![SHELL, READ, WRITE].contains(&name) && agent.tools.iter().any(|it| it.0 == name);
            let group = tools::role(name, profiles).map(tools::group);
            let found = agent.tools.iter().filter(|(own, role)| {
                if is_own { *own == name } else { Some(tools::group(*role)) == group }
            });
            let mut found: Vec<_> = found.map(|(own, _)| own.to_string()).collect();
            if agent.tools.is_empty() && !name.contains('(') {
                found.push(tools::neutral(name, profiles).unwrap_or(name).into());
            }
            if found.is_empty() {
                return Err(trial_error!(
                    Harness,
                    "this agent has no tool like `{name}`; in `tools`, use shell, read, write or \
                     one of its own names"
                ));
            }
            kept.append(&mut found);
        }
        Ok(Self { kept, profiles: profiles.clone() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.kept.iter().any(|kept| kept == name)
    }

    pub fn allows(&self, name: &str, neutral_names: &[String]) -> bool {
        name.starts_with("mcp__") || self.has(name) || neutral_names.iter().any(|it| self.has(it))
    }

    /// Fails if the agent used an excluded tool. It need not ask for permission, and one setting
    /// may cover several tools.
    pub fn enforce(&self, calls: &[ToolCall]) -> Result<(), TrialError> {
        let kept = self.kept.iter().filter_map(|kept| tools::neutral(kept, &self.profiles));
        let is_breach = |call: &&ToolCall| {
            let is_same_job =
                kept.clone().any(|it| call.neutral_names.iter().any(|name| name == it));
            let has_run = call.status != CallStatus::Denied && !call.rejected;
            has_run && !call.neutral_names.is_empty() && !is_same_job && !self.has(&call.name)
        };
        let Some(call) = calls.iter().find(is_breach) else { return Ok(()) };
        Err(trial_error!(
            Harness,
            "the agent used {}, which `tools` could not take from it; add {} to `tools`",
            call.name,
            call.neutral_names[0]
        ))
    }
}

/// The tools to take from an agent. With no `tools` in the scenario, those whose roles are `hosted`.
pub fn unwanted_tools(
    agent: &AgentProfile,
    toolset: Option<&Toolset>,
    hosted: &[ToolRole],
) -> Vec<&'static str> {
    let is_unwanted = |(name, role): &&(&str, ToolRole)| {
        toolset.map_or(hosted.contains(role), |it| !it.has(name))
    };
    agent.tools.iter().filter(is_unwanted).map(|it| it.0).collect()
}
