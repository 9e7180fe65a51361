//! Tools by their roles, whichever agent's names they have.

use redfirst_core::documents::ToolRole;
use redfirst_core::suite::AgentProfiles;

pub const SHELL: &str = "shell";
pub const READ: &str = "read";
pub const WRITE: &str = "write";

pub fn neutral_names(role: Option<ToolRole>) -> Vec<String> {
    role.and_then(ToolRole::neutral_name).map(str::to_owned).into_iter().collect()
}

/// The role that stands for all of the tools that a scenario's `tools` grants together.
pub fn group(role: ToolRole) -> ToolRole {
    match (role, role.neutral_name()) {
        (ToolRole::ShellControl, _) | (_, Some(SHELL)) => ToolRole::Shell,
        (_, Some(READ)) => ToolRole::Read,
        (_, Some(WRITE)) => ToolRole::Write,
        (ToolRole::SubagentControl, _) => ToolRole::Subagent,
        _ => role,
    }
}

/// The role of a neutral name, or of any agent's tool.
pub fn role(name: &str, agents: &AgentProfiles) -> Option<ToolRole> {
    match name {
        SHELL => Some(ToolRole::Shell),
        READ => Some(ToolRole::Read),
        WRITE => Some(ToolRole::Write),
        _ => agents.role(name).filter(|role| *role != ToolRole::Other),
    }
}

pub fn neutral(name: &str, agents: &AgentProfiles) -> Option<&'static str> {
    role(name, agents)?.neutral_name()
}

/// How the names of an MCP server's tools start.
pub fn server_prefix(server: &str) -> String {
    let is_foreign = |one: char| !one.is_ascii_alphanumeric() && one != '-';
    format!("mcp__{}__", server.replace(is_foreign, "_"))
}
