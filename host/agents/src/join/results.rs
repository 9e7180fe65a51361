//! What a call's result, as the model received it, shows of how the call ended.

use redfirst_core::documents::{CallStatus, ToolCall};
use redfirst_sandbox::net::gateway::CallResult;
use regex::regex;

use crate::tools::SHELL;

/// This tool's exit code appears only in the result that is sent to the model.
pub const GEMINI_SHELL: &str = "run_shell_command";
/// The one shell whose program marks the result of a failed command as an error.
const CLAUDE_SHELL: &str = "Bash";

/// Sets the output, and the status as far as the result shows it. Most programs send a command that
/// failed as a result like any other, so a command succeeds only by a sign of its own.
pub fn apply_result(call: &mut ToolCall, result: &CallResult) {
    call.output.clone_from(&result.output);
    let is_error = result.is_error == Some(true);
    if is_error && is_denial(&result.output) {
        (call.status, call.rejected) = (CallStatus::Denied, true);
    }
    if call.status == CallStatus::Denied {
        return;
    }
    let complaint = result.output.strip_prefix("<tool_use_error>");
    call.rejected |= is_error && complaint.is_some_and(|it| !it.starts_with("Error calling tool"));
    let is_shell = call.neutral_names.iter().any(|name| name == SHELL);
    if is_shell {
        call.exit_code = call.exit_code.or_else(|| exit_code(&call.name, result));
    }
    let was_killed = call.name == GEMINI_SHELL && was_killed(&result.output);
    let shows_failure = !is_shell || [GEMINI_SHELL, CLAUDE_SHELL].contains(&&*call.name);
    if is_error || was_killed || call.exit_code.is_some_and(|code| code != 0) {
        call.status = CallStatus::Failed;
    } else if call.status == CallStatus::Unfinished
        && (call.exit_code.is_some() || shows_failure && result.is_error.is_some())
    {
        call.status = CallStatus::Ok;
    }
}

/// Each program has a place for it that the command's own output cannot take.
fn exit_code(tool: &str, CallResult { output, is_error, .. }: &CallResult) -> Option<i32> {
    let code = match tool {
        GEMINI_SHELL => last_lines(output).find_map(|line| line.strip_prefix("Exit Code: "))?,
        CLAUDE_SHELL if *is_error == Some(true) => {
            output.lines().next()?.strip_prefix("Exit code ")?
        }
        "exec_command" | "write_stdin" => {
            let mut header = output.split("Output:\n").next()?.lines();
            header.find_map(|line| line.strip_prefix("Process exited with code "))?
        }
        "bash" => {
            let found = regex!(r"<shellId: \S+ completed with exit code (\d+)>\z").captures(output);
            found?.get(1)?.as_str()
        }
        _ => return None,
    };
    code.trim().parse().ok()
}

fn was_killed(output: &str) -> bool {
    last_lines(output).any(|line| line.starts_with("Signal: "))
        || output.contains("Command was automatically cancelled")
}

fn last_lines(output: &str) -> impl Iterator<Item = &str> {
    output.lines().rev().take(5)
}

/// Whether a failed call's output says that a rule or a hook refused it.
pub fn is_denial(output: &str) -> bool {
    regex!(
        r"(?x) ^( Tool\ execution\ .*(denied\ by\ policy|blocked)
                | The\ user\ (has\ specified\ a\ rule|rejected)
                | Permission\ to\ use\ (?s:.*)\ has\ been\ denied
                | PreToolUse:\S+\ hook\ )"
    )
    .is_match(output)
}

/// Gemini CLI puts the tool's name before an id.
pub fn bare_id(id: &str) -> &str {
    id.rsplit("__").next().unwrap_or(id)
}
