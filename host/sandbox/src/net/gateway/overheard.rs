//! What requests say, for an agent whose own account leaves things out. None of it is stored.

use std::collections::HashSet;
use std::sync::Arc;

use redfirst_core::model::Lenient;
use serde_json::Value;

use super::history::History;
use super::offer::tools;

/// Past this, nothing more is kept, and so it is not known how further calls ended.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overheard {
    /// The text of the first request that offered tools, or else of the first of all.
    pub briefing: Option<Arc<str>>,
    /// How each conversation began.
    pub openings: Vec<Arc<str>>,
    /// Only Gemini's protocol says whether a call failed, so only its results are here.
    pub results: Vec<Arc<CallResult>>,
    has_seen_tools: bool,
    /// A conversation and its length, since a request may be sent twice.
    places: HashSet<(usize, usize)>,
    bytes: usize,
}

/// What the model was told of a call.
#[derive(Debug, PartialEq)]
pub struct CallResult {
    /// The agent's own, if the model gave none.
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

impl Overheard {
    /// Returns the index in `openings` of the request's conversation.
    pub(super) fn hear(&mut self, request: &Value) -> Option<usize> {
        let has_tools = !tools(request).is_empty();
        if self.briefing.is_none() || has_tools && !self.has_seen_tools {
            self.briefing = Some(request.all_texts().join("\n").into());
        }
        self.has_seen_tools |= has_tools;
        if self.bytes > MAX_BYTES {
            return None;
        }
        let history = History::of(request);
        let opening = history.opening();
        let known = self.openings.iter().position(|known| **known == opening);
        let conversation = known.unwrap_or_else(|| {
            self.bytes += opening.len();
            self.openings.push(opening.into());
            self.openings.len() - 1
        });
        if self.places.insert((conversation, history.0.len())) {
            for result in last_results(history.0) {
                self.bytes += format!("{result:?}").len();
                self.results.push(result.into());
            }
        }
        Some(conversation)
    }
}

/// Those of the calls in the model's last message.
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
