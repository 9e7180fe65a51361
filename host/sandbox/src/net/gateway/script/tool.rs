//! Turning a script's step into a call of one of the tools that a request offers.

use itertools::Itertools;
use redfirst_core::documents::ToolRole;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::{AgentProfiles, could_spell};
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
pub fn named(offered: &[OfferedTool<'_>], name: &str, mut input: Value) -> ScriptedCall {
    let (namespace, name) = if let Some(tool) = find(offered, name) {
        // Left to itself Claude Code puts a sub-agent in the background, and the next step would
        // race with it.
        if tool.name == "Agent"
            && let Some(input) = input.as_object_mut()
        {
            input.entry("run_in_background").or_insert(false.into());
        }
        (tool.namespace.map(str::to_owned), tool.name.into())
    } else if name.starts_with("mcp__") {
        unoffered_mcp_tool(offered, name)
    } else if let Some((namespace, name)) = name.split_once('.') {
        (Some(namespace.into()), name.into())
    } else {
        (None, name.into())
    };
    ScriptedCall { namespace, name, input }
}

/// None if the name fits no tool, or several that cannot be told apart.
fn find<'a>(offered: &'a [OfferedTool<'a>], name: &str) -> Option<&'a OfferedTool<'a>> {
    let own = |tool: &OfferedTool| full_name(tool.namespace, tool.name);
    if let Some(tool) = offered.iter().find(|tool| tool.name == name || own(tool) == name) {
        return Some(tool);
    }
    let fitting = offered.iter().filter(|tool| is_same_tool(&own(tool), name)).collect_vec();
    // Of tools that are spelt alike, one may have kept its punctuation. A mock's tool is also
    // described by its own name, unless the scenario says otherwise.
    let tool_name = name.rsplit("__").next().unwrap_or(name);
    let only = |holds: &dyn Fn(&OfferedTool) -> bool| {
        fitting.iter().copied().filter(|tool| holds(tool)).exactly_one().ok()
    };
    only(&|_| true)
        .or_else(|| only(&|tool| tool.name.ends_with(tool_name)))
        .or_else(|| only(&|tool| tool.declaration["description"].text().ends_with(tool_name)))
}

/// Its namespace and name, as Codex or Claude Code would spell them. Both keep such tools out of
/// a request until they are wanted, but accept a direct call.
fn unoffered_mcp_tool(offered: &[OfferedTool<'_>], name: &str) -> (Option<String>, String) {
    let is_codex = offered.iter().any(|tool| tool.name == "exec");
    let is_replaced = |one: char| !one.is_ascii_alphanumeric() && (is_codex || one != '-');
    let spelt = |part: &str| part.replace(is_replaced, "_");
    match name.rsplit_once("__") {
        Some((namespace, name)) if is_codex => (Some(spelt(namespace)), spelt(name)),
        _ => (None, spelt(name)),
    }
}

/// Whether `own` may be an agent's name for this tool.
pub fn is_same_tool(own: &str, tool: &str) -> bool {
    let rest = tool.strip_prefix("mcp__").unwrap_or_default();
    // A server's name may itself hold `__`.
    let mut splits = rest.match_indices("__").map(|(at, _)| (&rest[..at], &rest[at + 2..]));
    own == tool || splits.any(|(server, tool)| could_spell(own, server, tool))
}
