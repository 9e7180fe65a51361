//! The contents of requests, kept in memory for an agent whose own output leaves things out. None
//! of this is stored with the run.

use std::collections::HashSet;
use std::sync::Arc;

use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::request::{first_prompt, messages, offered_tools};

/// Nothing more is kept after this many bytes, so the results of later calls are unknown.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RequestContents {
    /// The text of the first request that offered tools or, if none did, of the first request.
    pub first_request_text: Option<Arc<str>>,
    /// The first prompt of each conversation.
    pub first_prompts: Vec<Arc<str>>,
    /// Only Gemini's protocol says whether a call failed, so only its results are here.
    pub results: Vec<Arc<CallResult>>,
    has_seen_tools: bool,
    /// The conversation and number of messages of each request so far, so that a retry adds
    /// nothing.
    seen: HashSet<(usize, usize)>,
    bytes: usize,
}

/// The result of a tool call, as it was sent to the model.
#[derive(Debug, PartialEq)]
pub struct CallResult {
    /// The id that the model gave the call or, if it gave none, the one that the agent made up.
    pub id: String,
    pub name: String,
    pub input: Value,
    pub output: String,
    pub is_error: bool,
}

impl CallResult {
    /// From a `functionCall` and its `functionResponse`.
    pub fn of(call: &Value, answer: &Value) -> Option<Self> {
        let response = answer.get("response")?;
        Some(Self {
            id: call["id"].as_str()?.into(),
            name: call["name"].as_str()?.into(),
            input: call["args"].clone(),
            output: response.all_texts().join("\n"),
            is_error: response.get("error").is_some(),
        })
    }
}

impl RequestContents {
    /// Returns the index of the request's conversation, or None if the size limit has been reached.
    pub(super) fn capture(&mut self, request: &Value) -> Option<usize> {
        let has_tools = !offered_tools(request).is_empty();
        if self.first_request_text.is_none() || has_tools && !self.has_seen_tools {
            self.first_request_text = Some(request.all_texts().join("\n").into());
        }
        self.has_seen_tools |= has_tools;
        if self.bytes > MAX_BYTES {
            return None;
        }
        let (history, prompt) = (messages(request), first_prompt(request));
        let known = self.first_prompts.iter().position(|known| **known == prompt);
        let conversation = known.unwrap_or_else(|| {
            self.bytes += prompt.len();
            self.first_prompts.push(prompt.into());
            self.first_prompts.len() - 1
        });
        if self.seen.insert((conversation, history.len())) {
            for result in last_results(history) {
                self.bytes += format!("{result:?}").len();
                self.results.push(result.into());
            }
        }
        Some(conversation)
    }
}

/// The results of the calls in the model's last message.
fn last_results(history: &[Value]) -> Vec<CallResult> {
    let last = history.iter().rposition(|message| message["role"] == "model");
    let since = &history[last.unwrap_or(history.len())..];
    let parts = || since.iter().flat_map(|message| message["parts"].items());
    let result = |part: &Value| {
        let call = part.get("functionCall")?;
        let mut answers = parts().map(|part| &part["functionResponse"]);
        CallResult::of(call, answers.find(|answer| answer["id"] == call["id"])?)
    };
    parts().filter_map(result).collect()
}
