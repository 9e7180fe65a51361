//! The text of a shell call, and what the agent's own account says of it.

use serde_json::Value;

use crate::documents::{CallStatus, ToolCall};
use crate::shell::{Command, SequencedCommand, quoted};

/// How the programs say that a call has returned while its command goes on.
const STILL_RUNNING: [&str; 4] = [
    "Process running",
    "Command running in background with ID",
    "was moved to the background",
    "Command moved to background",
];
/// Claude Code reports no error when a line that ends in one of these exits with 1.
const MAY_EXIT_1: [&str; 8] = ["grep", "egrep", "fgrep", "rg", "diff", "find", "test", "["];

pub fn is_shell(call: &ToolCall) -> bool {
    call.neutral_names.iter().any(|name| name == "shell")
}

/// What the shell was given. None for another kind of call.
pub fn script_of(call: &ToolCall) -> Option<String> {
    is_shell(call).then(|| script_in(call.rewritten.as_ref().unwrap_or(&call.input)))
}

/// `chars` and `input` are what an agent types into a shell that it left running.
pub fn script_in(input: &Value) -> String {
    match ["command", "cmd", "chars", "input"].iter().find_map(|key| input.get(key)) {
        Some(Value::Array(words)) => {
            words.iter().filter_map(Value::as_str).map(|word| quoted(word) + " ").collect()
        }
        text => text.and_then(Value::as_str).unwrap_or_default().into(),
    }
}

pub fn is_typed(call: &ToolCall) -> bool {
    ["command", "cmd"].iter().all(|key| call.input.get(key).is_none())
}

pub fn was_refused(call: &ToolCall) -> bool {
    call.rejected || call.status == CallStatus::Denied
}

/// Such a call succeeds as soon as its script starts.
pub fn is_background(call: &ToolCall) -> bool {
    let says_so = call.name == "bash" && call.output.contains("still running")
        || STILL_RUNNING.iter().any(|words| call.output.contains(words));
    call.input["run_in_background"] == true
        || call.input["is_background"] == true
        || call.input["mode"] == "async"
        || call.name == "Monitor"
        || is_typed(call)
        || says_so && call.exit_code.is_none()
}

/// Whether the script exited with 0, by the agent's account. None if that does not show it.
pub fn reported_success(call: &ToolCall, commands: &[SequencedCommand]) -> Option<bool> {
    let may_exit_1 = |command: &Command| {
        let is_listed = |word: &str| MAY_EXIT_1.contains(&word);
        let is_git = command.program() == Some("git");
        command.program().is_some_and(is_listed)
            || is_git && command.arguments().iter().any(|word| is_listed(word))
    };
    let is_doubtful =
        call.name == "Bash" && commands.last().is_some_and(|it| may_exit_1(&it.command));
    match (call.exit_code, call.status) {
        _ if is_background(call) => None,
        (Some(code), _) => Some(code == 0),
        (None, CallStatus::Ok) if !is_doubtful => Some(true),
        (None, CallStatus::Failed) => Some(false),
        (None, _) => None,
    }
}
