//! The messages of a trial. A tool call's arguments, result and processes are set apart.

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, ToolCall};
use redfirst_core::evidence::{TimelineEvent, Transcript, timeline};
use serde_json::{Value, json};

use super::panel::SizeLimit;
use crate::trial_details::{Message, Speaker};

/// Under one call.
const MOST_PROCESSES: usize = 40;
/// A call with more arguments is shown as its JSON.
const MOST_ARGUMENTS: usize = 20;

/// Each message, with the call that it tells of, if any.
pub(super) fn with_calls(
    messages: Vec<Message>,
    transcript: &Transcript,
) -> Vec<(Message, Option<&ToolCall>)> {
    let calls = timeline(transcript).into_iter().filter_map(|moment| match moment {
        TimelineEvent::Call(call) => Some((call, call.input.to_string())),
        _ => None,
    });
    let mut calls = calls.peekable();
    let paired = messages.into_iter().map(|message| {
        let first_line = message.text.lines().next().unwrap_or_default();
        let call = calls.next_if(|(call, input)| {
            message.speaker == Speaker::Program
                && message.label.contains(&call.name)
                && first_line == input
        });
        (message, call.map(|(call, _)| call))
    });
    paired.collect()
}

pub(super) fn message(limit: &mut SizeLimit, message: &Message, call: Option<&ToolCall>) -> Value {
    let label = limit.take(&message.label);
    let input = call.and_then(|it| it.input.as_object()).filter(|it| it.len() <= MOST_ARGUMENTS);
    let arguments = input.into_iter().flatten().map(|(name, value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        [limit.take(name), limit.take(value.trim_end_matches('\n'))]
    });
    let arguments = arguments.collect_vec();
    let text = match input {
        Some(_) => message.text.split_once('\n').map_or("", |(_, result)| result),
        None => &message.text,
    };
    let text = limit.take(text);
    let processes = message.processes.lines(MOST_PROCESSES).join("\n");
    let processes = if processes.is_empty() { processes } else { limit.take(&processes) };
    let has_failed = |line| regex::regex!("^(exit [^0]|signal )").is_match(line);
    json!({
        "voice": message.speaker,
        "label": label,
        "is_nested": call.is_some_and(|it| it.subagent),
        "has_failed": call.is_some_and(|it| it.status != CallStatus::Ok),
        "arguments": arguments,
        "text": text,
        "processes": processes.split_inclusive('\n').map(|it| (has_failed(it), it)).collect_vec(),
    })
}
