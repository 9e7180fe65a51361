//! Turning a script's step into a call of one of the tools that a request offers.

use redfirst_core::documents::ToolRole;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::AgentProfiles;
use serde_json::{Value, json};

use crate::net::gateway::request::{OfferedTool, full_name};

pub struct ScriptedCall {
    pub namespace: Option<String>,
    pub name: String,
    pub input: Value,
}

pub fn shell(
    offered: &[OfferedTool<'_>],
    command: &str,
    agents: &AgentProfiles,
) -> Option<ScriptedCall> {
    let is_shell = |tool: &&OfferedTool| {
        agents.role(&full_name(tool.namespace, tool.name)) == Some(ToolRole::Shell)
    };
    let Some(tool) = offered.iter().find(is_shell) else {
        // For some models Codex offers its shell only inside `exec`, but it accepts a direct call.
        let exec = offered.iter().find(|tool| tool.name == "exec")?;
        let has_shell = exec.declaration["description"].as_str()?.contains("exec_command(");
        return has_shell.then(|| named(&[], "exec_command", json!({ "cmd": command })));
    };
    let schemas = ["input_schema", "parameters", "parametersJsonSchema"];
    let schema = schemas.iter().find_map(|key| tool.declaration.get(key)).unwrap_or(&Value::Null);
    let mut input = match &schema["properties"] {
        fields if fields["cmd"].is_object() => json!({ "cmd": command }),
        fields if fields["command"]["type"] == "array" => {
            json!({ "command": ["bash", "-c", command] })
        }
        _ => json!({ "command": command }),
    };
    if schema["required"].items().contains(&json!("description")) {
        input["description"] = "A scripted step".into();
    }
    Some(named(&[], tool.name, input))
}

/// A tool that is not offered is still called, since an agent may load it on demand.
pub fn named(offered: &[OfferedTool<'_>], name: &str, input: Value) -> ScriptedCall {
    let has_exec = offered.iter().any(|it| it.name == "exec");
    // Only Codex has an `exec` tool, and it writes a dash in an MCP server's name as `_`.
    let underscored = name.replace('-', "_");
    let name = if has_exec && name.starts_with("mcp__") { &underscored } else { name };
    // An MCP server's tools may be in a namespace, `mcp__SERVER`.
    let is_meant = |tool: &&OfferedTool| {
        let joined =
            tool.namespace.map(|it| format!("{}__{}", it.trim_end_matches('_'), tool.name));
        is_same_tool(tool.name, name) || joined.is_some_and(|joined| joined == name)
    };
    // Codex accepts a direct call even when it offers MCP tools only inside `exec`.
    let in_exec = || if has_exec { name.rsplit_once("__") } else { None };
    let (namespace, name) =
        match (offered.iter().find(is_meant), name.split_once('.').or_else(in_exec)) {
            (Some(tool), _) => (tool.namespace, tool.name),
            (None, Some((namespace, name))) => (Some(namespace), name),
            (None, None) => (None, name),
        };
    ScriptedCall { namespace: namespace.map(str::to_owned), name: name.into(), input }
}

/// Whether `own` is an agent's name for this tool. For `mcp__db__ask`, Gemini CLI has `mcp_db_ask`,
/// OpenCode `db_ask` and Copilot CLI `db-ask`.
pub fn is_same_tool(own: &str, tool: &str) -> bool {
    let fold = |name: &str| name.replace(|one: char| !one.is_ascii_alphanumeric(), "_");
    let parts = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    own == tool
        || parts.is_some_and(|(server, tool)| {
            let joined = fold(&format!("{server}_{tool}"));
            [format!("mcp_{joined}"), joined].contains(&fold(own))
        })
}
