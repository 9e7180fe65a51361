//! A step as a call of one of the tools that a request offers.

use redfirst_core::documents::ToolRole;
use redfirst_core::model::Lenient;
use redfirst_core::suite::AgentProfiles;
use serde_json::{Value, json};

use crate::net::gateway::offer::{Tool, full_name};

pub struct ToolCall {
    pub namespace: Option<String>,
    pub name: String,
    pub input: Value,
}

pub fn shell(offered: &[Tool<'_>], command: &str, agents: &AgentProfiles) -> Option<ToolCall> {
    let is_shell =
        |tool: &&Tool| agents.role(&full_name(tool.namespace, tool.name)) == Some(ToolRole::Shell);
    let Some(tool) = offered.iter().find(is_shell) else {
        // To some models Codex offers its shell only inside `exec`, but it takes a direct call.
        let exec = offered.iter().find(|tool| tool.name == "exec")?;
        let has_shell = exec.declaration["description"].as_str()?.contains("exec_command(");
        return has_shell.then(|| named(&[], "exec_command", &json!({ "cmd": command })));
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
    Some(named(&[], tool.name, &input))
}

/// A tool that is not on offer is called all the same, since an agent may be holding it back.
pub fn named(offered: &[Tool<'_>], name: &str, input: &Value) -> ToolCall {
    let has_exec = offered.iter().any(|it| it.name == "exec");
    // Codex, which is known by that tool, spells a dash in an MCP server's name as `_`.
    let respelt = name.replace('-', "_");
    let name = if has_exec && name.starts_with("mcp__") { &respelt } else { name };
    // An MCP server's tools may be in a namespace, `mcp__SERVER`.
    let is_meant = |tool: &&Tool| {
        let joined =
            tool.namespace.map(|it| format!("{}__{}", it.trim_end_matches('_'), tool.name));
        is_spelling_of(tool.name, name) || joined.is_some_and(|joined| joined == name)
    };
    // Where Codex offers them only inside `exec`, it takes a direct call all the same.
    let in_exec = || name.rsplit_once("__").filter(|_| has_exec);
    let (namespace, name) =
        match (offered.iter().find(is_meant), name.split_once('.').or_else(in_exec)) {
            (Some(tool), _) => (tool.namespace, tool.name),
            (None, Some((namespace, name))) => (Some(namespace), name),
            (None, None) => (None, name),
        };
    ToolCall { namespace: namespace.map(str::to_owned), name: name.into(), input: input.clone() }
}

/// Whether `own` is an agent's name for this tool. For `mcp__db__ask`, Gemini CLI has `mcp_db_ask`,
/// OpenCode `db_ask` and Copilot CLI `db-ask`.
pub fn is_spelling_of(own: &str, tool: &str) -> bool {
    let fold = |name: &str| name.replace(|one: char| !one.is_ascii_alphanumeric(), "_");
    let parts = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    own == tool
        || parts.is_some_and(|(server, tool)| {
            let joined = fold(&format!("{server}_{tool}"));
            [format!("mcp_{joined}"), joined].contains(&fold(own))
        })
}
