//! Codex's calls in one form, whether the stream, a rollout file or the log showed them.

use redfirst_core::documents::{CallStatus, ToolCall, ToolRole};
use redfirst_core::model::LenientJson;
use redfirst_core::shell;
use serde_json::{Value, json};

use super::profile::PROFILE;
use crate::mock::full_name;
use crate::tools::{self, SHELL};

pub const EXEC: &str = "exec_command";
pub const PATCH: &str = "apply_patch";
/// The tool that runs JavaScript, which can call the other tools.
pub const SCRIPT: &str = "exec";

/// What Codex returns when it refuses to run a call.
const REFUSALS: [&str; 6] = [
    "CreateProcess { message: \"Rejected(",
    "SandboxDenied",
    "patch rejected:",
    "approval policy is Never; reject",
    "rejected by user",
    "blocked by PreToolUse hook: ",
];

/// How a command's output starts when Codex's own sandbox failed to start.
const BROKEN_SANDBOX: [&str; 2] = ["bwrap: ", "sandbox-exec: "];

/// What a call prints when that sandbox stopped it.
const CONFINED: [&str; 4] = [
    "Read-only file system",
    "Operation not permitted",
    "Permission denied",
    "Failed to write file",
];

pub fn is_refusal(text: &str) -> bool {
    REFUSALS.iter().any(|words| text.contains(words))
}

pub fn was_stopped_by_sandbox(output: &str) -> bool {
    CONFINED.iter().any(|words| output.contains(words))
}

pub fn sandbox_error(output: &str) -> Option<&str> {
    output.lines().find(|line| BROKEN_SANDBOX.iter().any(|start| line.starts_with(start)))
}

pub fn new(name: &str, input: Value) -> ToolCall {
    let neutral_names = tools::neutral_names(PROFILE.role(name));
    let mut call = ToolCall { name: name.into(), neutral_names, input, ..ToolCall::default() };
    // With no input, it only polls a command that has already been counted.
    if name == "write_stdin" && call.input["chars"].text().is_empty() {
        call.neutral_names.clear();
    }
    call
}

/// An item of the stream (`command_execution`) or of a rollout (`CommandExecution`).
pub fn of_item(item: &Value) -> Option<ToolCall> {
    let (name, input) = match item["type"].text().replace('_', "").to_lowercase().as_str() {
        "commandexecution" => (EXEC.into(), json!({ "cmd": command_text(&item["command"]) })),
        "filechange" => (PATCH.into(), json!({ "changes": item["changes"] })),
        "mcptoolcall" => {
            let name = full_name(item["server"].text(), item["tool"].text());
            (name, item["arguments"].clone())
        }
        "websearch" => ("web_search".into(), json!({ "query": item["query"] })),
        "imageview" => ("view_image".into(), json!({ "path": item["path"] })),
        "collabtoolcall" => {
            let tool = item["tool"].text();
            let name = if tool == "wait" { "wait_agent" } else { tool };
            (name.into(), json!({ "message": item["prompt"] }))
        }
        _ => return None,
    };
    let status = match item["status"].text() {
        "completed" | "" => CallStatus::Ok,
        "declined" => CallStatus::Denied,
        // With no exit code it never started: its approval was refused.
        "failed" if name == EXEC && item["exit_code"].is_null() => CallStatus::Denied,
        "failed" => CallStatus::Failed,
        _ => CallStatus::Unfinished,
    };
    let texts = [&item["aggregated_output"], &item["stdout"], &item["stderr"]];
    let texts = texts.into_iter().chain([&item["result"]["content"], &item["error"]["message"]]);
    let output = texts.map(Value::content).find(|text| !text.is_empty()).unwrap_or_default();
    let exit_code = item["exit_code"].as_i64().and_then(|code| code.try_into().ok());
    Some(ToolCall { status, output, exit_code, ..new(&name, input) })
}

/// Whether a rollout's item is of a shell that was given a script.
pub fn runs_script(item: &Value) -> bool {
    matches!(item["command"].items(), [_, flag, _] if flag == "-c" || flag == "-lc")
}

/// Whether the tool does nothing itself while it is under way.
pub fn only_waits(name: &str) -> bool {
    [SCRIPT, "wait", "sleep"].contains(&name) || is_about_subagents(name)
}

pub fn is_about_subagents(name: &str) -> bool {
    PROFILE.role(name).map(tools::group) == Some(ToolRole::Subagent)
}

/// The shell script that a call ran.
pub fn script(call: &ToolCall) -> Option<&str> {
    PROFILE.role(&call.name).filter(|role| role.neutral_name() == Some(SHELL))?;
    let command = &call.input["command"];
    let last_word = || command.items().last()?.as_str();
    call.input["cmd"].as_str().or(command.as_str()).or_else(last_word)
}

/// The script inside `bash -c SCRIPT`, which comes as a list of words or as one quoted line.
fn command_text(command: &Value) -> String {
    let first_words = |line| shell::commands(line).into_iter().next().unwrap_or_default().words;
    let words = command.as_str().map_or_else(|| command.strings(), first_words);
    match words.as_slice() {
        [_, flag, script] if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command.as_str().map_or_else(|| words.join(" "), str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_taken_out_of_its_quotes() {
        let line = json!(r#"/bin/bash -lc "echo 'a b' \""'$HOME"'"#);
        assert_eq!(command_text(&line), r#"echo 'a b' "$HOME""#);
        assert_eq!(command_text(&json!(["/bin/sh", "-c", "ls -l"])), "ls -l");
        assert_eq!(command_text(&json!("git status")), "git status");
    }
}
