//! Projects for the real agents.

use serde_json::{Value, json};

use crate::support::Project;

/// Those that take plugins, and show their hooks.
pub const AGENTS: [&str; 2] = ["claude", "codex"];
pub const ACP_PRESETS: [&str; 3] = ["gemini", "opencode", "copilot"];
pub const PRESETS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "copilot"];
/// `any` is Gemini CLI as a program of which nothing is known. It asks before it acts.
pub const EVERY_AGENT: [&str; 6] = ["claude", "codex", "gemini", "opencode", "copilot", "any"];

/// With these, each scripted request costs $0.003 on any agent.
pub const CONFIG: &str = "
[agents.claude]
model = 'sonnet'

[agents.codex]
price = {input = 2, output = 10}

[agents.gemini]
model = 'gemini-2.5-pro'
price = {input = 2, output = 10}

[agents.opencode]
model = 'openai/gpt-5.4'
price = {input = 2, output = 10}

[agents.copilot]
price = {input = 2, output = 10}

[agents.any]
kind = 'acp'
program = 'gemini'
args = ['--acp', '--skip-trust']
env = {GEMINI_CLI_NO_RELAUNCH = 'true'}
model = 'gemini-2.5-pro'
gateway = 'gemini'
price = {input = 2, output = 10}
";

/// One scenario, `s`, of one trial. `keys` is more YAML: its turns and checks, at least.
pub fn project(keys: &str) -> Project {
    let scenario = format!("trials: 1\ntimeout: 3m\n{keys}");
    Project::bare().with("redfirst.toml", CONFIG).with("scenarios/s.yaml", scenario)
}

pub fn skill_file(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Use this to {name}.\n---\nThe body of {name}.\n")
}

/// An MCP server in shell, whose one tool is `ask`.
const SERVER: &str = r#"while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"db","version":"1"}}';;
    *tools/list*) result='{"tools":[{"name":"ask","inputSchema":{"type":"object"}}]}';;
    *) result='{}';;
  esac
  [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done"#;

/// The scenario, with a plugin `kit` that holds this one file.
fn with_plugin(keys: &str, path: &str, content: Value) -> Project {
    project(&format!("plugins: kit\n{keys}"))
        .with("kit/.claude-plugin/plugin.json", r#"{"name": "kit", "version": "1.0.0"}"#)
        .with(&format!("kit/{path}"), content.to_string())
}

/// Each hook is an event and its command.
pub fn hooked(hooks: &[(&str, &str)], keys: &str) -> Project {
    let group = |command| json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    let hooks: Value = hooks.iter().map(|(event, command)| (*event, group(command))).collect();
    with_plugin(keys, "hooks/hooks.json", json!({ "hooks": hooks }))
}

/// With a server `db`, which runs `first` before it serves.
pub fn served(first: &str, keys: &str) -> Project {
    let server = json!({ "command": "sh", "args": ["-c", format!("{first}\n{SERVER}")] });
    with_plugin(keys, ".mcp.json", json!({ "mcpServers": { "db": server } }))
}

/// Of the latest run's first trial.
pub fn transcript(project: &Project) -> Value {
    project.redfirst(&["show", "--json", "s:1"]).exits(0).json()["transcript"].take()
}

/// The text of that field in each item.
pub fn each<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
