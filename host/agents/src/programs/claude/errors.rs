//! The failures that Claude Code reports, as a trial's errors.

use redfirst_core::documents::{CallStatus, ToolCall};
use redfirst_core::model::{Cause, LenientJson, TrialError, trial_error};
use serde_json::Value;

use crate::failure;

const LOGIN: &str = "set ANTHROPIC_API_KEY or, for a subscription, run `claude setup-token` and \
                     set CLAUDE_CODE_OAUTH_TOKEN";
/// Its messages for a skill that did not load because an inline `!` command failed.
const INLINE_FAILURES: [&str; 2] =
    ["Shell command failed for pattern", "Shell command permission check failed for pattern"];

/// `event` is an `assistant` event in which the program reports the failure.
pub fn api_failure(event: &Value) -> TrialError {
    let message = &event["message"];
    let is_cut =
        matches!(message["stop_reason"].text(), "refusal" | "model_context_window_exceeded");
    let cause = match (event["error"].text(), event["api_error_status"].as_u64()) {
        _ if is_cut => Cause::CutShort,
        ("authentication_failed" | "billing_error", _) => Cause::Auth,
        ("rate_limit", _) => Cause::RateLimit,
        ("server_error", _) => Cause::ApiUnavailable,
        ("max_output_tokens", _) => Cause::CutShort,
        (_, Some(status)) => failure::cause_of_status(status),
        (_, None) => Cause::ApiRefused,
    };
    failure::reported_error(cause, &message["content"].content(), LOGIN)
}

pub fn result_failure(event: &Value) -> TrialError {
    let errors = event["errors"].strings().join("; ");
    let said = [&errors, event["result"].text(), event["subtype"].text()];
    let said = said.into_iter().find(|text| !text.is_empty()).unwrap_or("no reason given");
    let cause = match event["subtype"].text() {
        "error_max_budget_usd" => Cause::Budget,
        "error_max_turns" => Cause::Limit,
        _ => event["api_error_status"].as_u64().map_or(Cause::Crashed, failure::cause_of_status),
    };
    failure::reported_error(cause, said, LOGIN)
}

/// `call` is an ended call to the `Skill` tool.
pub fn skill_failure(call: &ToolCall) -> Option<TrialError> {
    let (name, said) = (call.input["skill"].text(), call.output.trim());
    (call.status != CallStatus::Ok && INLINE_FAILURES.iter().any(|words| said.contains(words)))
        .then(|| trial_error!(SubjectNotLoaded, "the skill {name} did not load: {said}"))
}
