//! The contents of requests, kept in memory to fill in what an agent's own output leaves out.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use redfirst_core::model::{LenientJson, now_us};
use serde_json::Value;

use super::history::{Entry, entries};
use super::request::{first_prompt, messages, offered_tools};

/// Nothing more is kept after this many bytes, so the results of later calls are unknown.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RequestContents {
    /// The text of the first request that offered tools or, if none did, of the first request.
    pub first_request_text: Option<Arc<str>>,
    /// The first prompt of each conversation.
    pub first_prompts: Vec<Arc<str>>,
    /// Each result once, in the order of arrival.
    pub results: Vec<Arc<CallResult>>,
    has_seen_tools: bool,
    /// Each result's conversation and id, and how many with that id came before it there. Every
    /// request repeats the results so far, and some providers use an id again.
    seen: Arc<HashSet<(usize, String, usize)>>,
    bytes: usize,
}

/// The result of a tool call, as it was sent to the model.
#[derive(Debug, Default, PartialEq)]
pub struct CallResult {
    /// The id that the model gave the call or, if it gave none, the one that the agent made up.
    pub id: String,
    pub name: String,
    pub input: Value,
    pub output: String,
    /// None where the protocol does not say.
    pub is_error: Option<bool>,
    /// The conversation of the first request that held it, and when that arrived, by `now_us`.
    pub conversation: Option<usize>,
    pub seen_us: u64,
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
            is_error: Some(response.get("error").is_some()),
            ..Self::default()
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
        self.capture_results(history, conversation);
        Some(conversation)
    }

    fn capture_results(&mut self, history: &[Value], conversation: usize) {
        let (mut open, mut counts) = (HashMap::<_, VecDeque<_>>::new(), HashMap::new());
        let seen_us = now_us();
        for entry in entries(history) {
            match entry {
                Entry::Call(call) => open.entry(call.key()).or_default().push_back(call),
                Entry::Result(result) => {
                    let call = open.get_mut(result.key).and_then(VecDeque::pop_front);
                    let count = counts.entry(result.key).and_modify(|it| *it += 1).or_insert(0);
                    let identity = (conversation, result.key.to_owned(), *count);
                    if self.seen.contains(&identity) {
                        continue;
                    }
                    Arc::make_mut(&mut self.seen).insert(identity);
                    let result = CallResult {
                        id: result.id.into(),
                        name: call.as_ref().map(|it| it.name()).unwrap_or_default(),
                        input: call.map(|it| it.input()).unwrap_or_default(),
                        output: result.output(),
                        is_error: result.is_error,
                        conversation: Some(conversation),
                        seen_us,
                    };
                    self.bytes += format!("{result:?}").len();
                    self.results.push(result.into());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The results after these requests, each as `ID NAME INPUT OUTPUT IS_ERROR`.
    fn results(requests: &[Value]) -> Vec<String> {
        let mut contents = RequestContents::default();
        for request in requests {
            contents.capture(request);
        }
        let line = |it: &Arc<CallResult>| {
            format!("{} {} {} {} {:?}", it.id, it.name, it.input, it.output, it.is_error)
        };
        contents.results.iter().map(line).collect()
    }

    #[test]
    fn a_result_is_read_in_each_protocol() {
        let (input, text) = (json!({ "n": 1 }), r#"{"n":1}"#);
        let messages = json!({ "messages": [
            { "content": [{ "type": "tool_use", "id": "a", "name": "f", "input": input }] },
            { "content": [{ "tool_use_id": "a", "is_error": true, "content": [{ "text": "no" }] }] },
        ] });
        let chat = json!({ "messages": [
            { "tool_calls": [{ "id": "a", "function": { "name": "f", "arguments": text } }] },
            { "role": "tool", "tool_call_id": "a", "content": "yes" },
        ] });
        let responses = json!({ "input": [
            { "type": "function_call", "call_id": "a", "namespace": "n", "name": "f", "arguments": text },
            { "type": "function_call_output", "call_id": "a", "output": "yes" },
        ] });
        let gemini = json!({ "contents": [
            { "parts": [{ "functionCall": { "name": "f", "args": input } }] },
            { "parts": [{ "functionResponse": { "name": "f", "response": { "output": "yes" } } }] },
        ] });
        for (request, expected) in [
            (messages, r#"a f {"n":1} no Some(true)"#),
            (chat, r#"a f {"n":1} yes None"#),
            (responses, r#"a n.f {"n":1} yes None"#),
            (gemini, r#" f {"n":1} yes Some(false)"#),
        ] {
            assert_eq!(results(&[request.clone(), request]), [expected]);
        }
    }

    #[test]
    fn an_id_that_is_used_again_has_a_result_each_time() {
        let step = |n: u32| {
            let call = json!({ "type": "tool_use", "id": "a", "name": "f", "input": n });
            let result = json!({ "tool_use_id": "a", "content": n.to_string() });
            [json!({ "role": "assistant", "content": [call] }), json!({ "content": [result] })]
        };
        let [first, both] = [step(1).to_vec(), [step(1), step(2)].concat()];
        let requests = [first, both].map(|messages| json!({ "messages": messages }));
        assert_eq!(results(&requests), ["a f 1 1 Some(false)", "a f 2 2 Some(false)"]);
    }
}
