//! Why a model ended its answer, in any of the protocols.

use redfirst_core::model::LenientJson;
use redfirst_core::suite::Tokens;
use serde_json::Value;

use super::routes::Protocol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// The model had said all that it meant to, or waits for the results of its calls.
    Finished,
    /// The limit on output, or the end of the context.
    TokenLimit,
    /// A content filter stopped the answer, or the model declined to give one.
    Filter,
    /// The model wrote a call that the provider could not read. Agents discard such an answer.
    MalformedCall,
    /// The provider paused or dropped the answer for another reason.
    Unfinished,
}

impl StopReason {
    /// The reason that a whole answer, or one event of a stream, gives. Responses gives it only at
    /// the end, so `response` is the answer inside the event. Of several choices, one that was not
    /// finished counts.
    pub(super) fn read(protocol: Protocol, event: &Value, response: &Value) -> Option<Self> {
        let named = |name: &Value| name.as_str().filter(|it| !it.is_empty()).map(Self::from_name);
        let refused = |text: &Value| (!text.text().is_empty()).then_some(Self::Filter);
        let reasons: Vec<_> = match protocol {
            Protocol::Messages => {
                vec![named(&event["stop_reason"]), named(&event["delta"]["stop_reason"])]
            }
            Protocol::Responses => {
                let is_incomplete =
                    event["type"] == "response.incomplete" || response["status"] == "incomplete";
                let why = named(&response["incomplete_details"]["reason"]);
                let why = why.filter(|it| *it != Self::Finished).unwrap_or(Self::Unfinished);
                let items = response["output"].items().iter().chain([&event["item"]]);
                let parts = items.flat_map(|item| item["content"].items());
                let refusals = parts.map(|part| refused(&part["refusal"]));
                [is_incomplete.then_some(why)].into_iter().chain(refusals).collect()
            }
            Protocol::Chat => {
                let of_choice = |it: &Value| {
                    let refusal = refused(&it["message"]["refusal"]);
                    [named(&it["finish_reason"]), refusal, refused(&it["delta"]["refusal"])]
                };
                event["choices"].items().iter().flat_map(of_choice).collect()
            }
            Protocol::Gemini => {
                let given = event["candidates"].items().iter().map(|it| named(&it["finishReason"]));
                given.chain([refused(&event["promptFeedback"]["blockReason"])]).collect()
            }
        };
        reasons.into_iter().flatten().min_by_key(|it| *it == Self::Finished)
    }

    /// For a server that calls every answer complete. One that used up its limit on output, or ended
    /// just where a context of a usual size does, was almost surely cut there.
    pub(super) fn from_usage(usage: Tokens, max_output_tokens: Option<u64>) -> Self {
        let total = usage.input.saturating_add(usage.output);
        let fills_context = matches!(total, 256 | 512) || total > 0 && total.is_multiple_of(1024);
        let is_at_limit = max_output_tokens.is_some_and(|limit| usage.output >= limit);
        if fills_context || is_at_limit { Self::TokenLimit } else { Self::Finished }
    }

    /// One list serves every protocol, since proxies often pass on another provider's word. Servers
    /// have many words for a normal end, so an unknown one is taken as that.
    fn from_name(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "max_tokens" | "max_output_tokens" | "length" | "model_length" => Self::TokenLimit,
            "model_context_window_exceeded" => Self::TokenLimit,
            "refusal" | "content_filter" | "content_filtered" | "guardrail_intervened" => {
                Self::Filter
            }
            "safety"
            | "recitation"
            | "language"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "model_armor"
            | "image_safety"
            | "image_prohibited_content"
            | "image_recitation" => Self::Filter,
            "malformed_function_call" | "unexpected_tool_call" | "malformed_response" => {
                Self::MalformedCall
            }
            "pause_turn"
            | "other"
            | "image_other"
            | "too_many_tool_calls"
            | "error"
            | "abort"
            | "missing_thought_signature"
            | "insufficient_system_resource" => Self::Unfinished,
            _ => Self::Finished,
        }
    }
}
