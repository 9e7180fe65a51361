//! A call as an ACP agent reported it.

use agent_client_protocol_schema::v1::{ToolCallStatus, ToolKind};
use itertools::Itertools;
use redfirst_core::documents::{CallStatus, ToolCall, ToolRole};
use redfirst_core::model::LenientJson;
use serde_json::{Value, json};

use super::stream::ReportedCall;
use crate::join::{GEMINI_SHELL, is_denial};
use crate::setup::Setup;
use crate::tools::{self, READ, SHELL, WRITE};

/// Where the programs put a command's exit code. They report any call that ran as completed.
const EXIT_CODES: [&str; 4] = ["/metadata/exit", "/contents/0/exitCode", "/exit_code", "/exitCode"];

pub fn read(reported: &ReportedCall, setup: &Setup<'_>) -> ToolCall {
    let call = &reported.call;
    let raw = call.raw_output.clone().unwrap_or_default();
    let content = json!(call.content);
    let texts = content.items().iter().filter_map(|it| it["content"]["text"].as_str()).join("\n");
    let others = [&raw, &raw["output"], &raw["content"], &raw["error"], &raw["message"]];
    let other = || others.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned();
    let output = if texts.is_empty() { other() } else { texts };
    let is_invalid = call.title == "Invalid Tool";
    let exit_code = EXIT_CODES.iter().find_map(|at| raw.pointer(at));
    let status = match call.status {
        _ if reported.is_denied && call.status != ToolCallStatus::Completed => CallStatus::Denied,
        ToolCallStatus::Failed if raw["code"] == "denied" || is_denial(&output) => {
            CallStatus::Denied
        }
        ToolCallStatus::Failed => CallStatus::Failed,
        ToolCallStatus::Completed if is_invalid || exit_code.is_some_and(|it| it != 0) => {
            CallStatus::Failed
        }
        ToolCallStatus::Completed if !awaits_result(reported, setup) => CallStatus::Ok,
        _ => CallStatus::Unfinished,
    };
    let neutral = match call.kind {
        ToolKind::Execute => Some(SHELL),
        ToolKind::Read | ToolKind::Search => Some(READ),
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Some(WRITE),
        _ => None,
    };
    let paths: Vec<_> = call.locations.iter().map(|it| it.path.to_string_lossy()).collect();
    let input = call.raw_input.clone().unwrap_or_else(|| match neutral {
        Some(SHELL) => json!({ "command": call.title }),
        _ => json!({ "title": call.title, "paths": paths }),
    });
    let name = own_name(reported);
    let neutral = match tools::role(&name, &setup.profiles) {
        // The protocol's kinds are coarse: a web search is a `search`, like `grep`.
        Some(role) if setup.is_preset() => role.neutral_name(),
        role => role.and_then(ToolRole::neutral_name).or(neutral),
    };
    let neutral = neutral.filter(|_| !name.starts_with("mcp__"));
    let exit_code = exit_code.and_then(Value::as_i64).filter(|_| neutral == Some(SHELL));
    ToolCall {
        turn: reported.turn,
        name,
        neutral_names: neutral.map(Into::into).into_iter().collect(),
        input,
        output,
        status,
        subagent: reported.is_subagent,
        rejected: is_invalid || status == CallStatus::Denied,
        exit_code: exit_code.and_then(|code| code.try_into().ok()),
        parallel: reported.overlaps,
        ..ToolCall::default()
    }
}

/// Whether it has ended, and only the result that the model gets will show how.
pub fn awaits_result(reported: &ReportedCall, setup: &Setup<'_>) -> bool {
    reported.call.status == ToolCallStatus::Completed
        && setup.is_preset()
        && own_name(reported) == GEMINI_SHELL
}

/// Few agents report a tool's name. Gemini CLI puts it in the call's id, and others in the first
/// title.
fn own_name(ReportedCall { call, first_title, .. }: &ReportedCall) -> String {
    let in_id = call.tool_call_id.0.rsplit_once("__").map(|(name, _)| name);
    let is_word = !first_title.is_empty() && !first_title.contains(char::is_whitespace);
    let skill = first_title.starts_with("Using skill: ").then_some("skill");
    // When a background command ends, Copilot CLI makes this call itself, and reports it as a read.
    let polls = call.kind == ToolKind::Read
        && call.raw_input.as_ref().is_some_and(|input| input["shellId"].is_string());
    let in_title =
        skill.or(polls.then_some("read_bash")).or(is_word.then_some(first_title.as_str()));
    let kind = json!(call.kind);
    call.name.as_deref().or(in_id).or(in_title).unwrap_or(kind.as_str().unwrap_or("other")).into()
}
