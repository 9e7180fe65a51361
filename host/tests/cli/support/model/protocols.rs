//! The Messages, Responses and Gemini APIs, as server-sent events.

use serde_json::{Value, json};

use super::script::{Past, Script, Step};
use super::terms::{
    for_claude, for_codex, for_copilot, for_gemini, for_geminis_subagent, for_opencode,
};

const SKILL_BODY: &str = "Base directory for this skill";
/// How the text that the agents themselves add to a user's message begins.
const NOT_THE_USER: [&str; 8] = [
    "<system-reminder>",
    "<task-notification>",
    SKILL_BODY,
    "<environment_context>",
    "<skill>",
    "<skill-context",
    "<session_context>",
    "# AGENTS.md",
];

#[derive(Clone, Copy)]
pub enum Protocol {
    Messages,
    Responses,
    Gemini,
}

impl Protocol {
    pub fn at(path: &str) -> Option<Self> {
        match path {
            "/v1/messages" => Some(Self::Messages),
            "/v1/responses" => Some(Self::Responses),
            _ => path.ends_with(":streamGenerateContent").then_some(Self::Gemini),
        }
    }

    /// The status, content type and body. `head` is in lower case, and `serial` keeps ids apart.
    pub fn answer(
        self,
        script: &Script,
        head: &str,
        request: &Value,
        serial: usize,
    ) -> (u16, &'static str, String) {
        let others =
            [("x-opencode-", for_opencode as fn(&Step) -> Vec<Step>), ("x-initiator", for_copilot)];
        let other =
            others.into_iter().find(|(mark, _)| head.contains(mark)).map(|(_, terms)| terms);
        let is_subagent = request["tools"].to_string().contains(r#""complete_task""#);
        let mut steps = match self {
            Self::Messages => {
                script.next(&history(&request["messages"]), other.unwrap_or(for_claude))
            }
            Self::Responses => script.next(&history(&request["input"]), other.unwrap_or(for_codex)),
            Self::Gemini if is_subagent => {
                script.next(&history(&request["contents"]), for_geminis_subagent)
            }
            Self::Gemini => script.next(&history(&request["contents"]), for_gemini),
        };
        if let Some(Step::Fail(status)) = steps.last() {
            let kind = match status {
                401 => "authentication_error",
                429 => "rate_limit_error",
                500.. => "api_error",
                _ => "invalid_request_error",
            };
            let why = if *status == 401 { ": a bad API key" } else { "" };
            let error = json!({ "type": kind, "message": format!("scripted {status}{why}") });
            return (
                *status,
                "application/json",
                json!({ "type": "error", "error": error }).to_string(),
            );
        }
        steps.retain(|step| !matches!(step, Step::Say(text) if text.is_empty()));
        let mut events = match self {
            Self::Messages => messages(&steps, &request["model"], script.tokens, serial),
            Self::Responses => responses(&steps, script.tokens, serial),
            Self::Gemini => vec![gemini(&steps, head, script.tokens)],
        };
        if other.is_some() {
            events = events.into_iter().flat_map(in_pieces).collect();
            let done = events.iter().filter(|it| it["type"] == "response.output_item.done");
            let output: Value = done.map(|it| it["item"].clone()).collect();
            if let Some(response) = events.last_mut().unwrap().get_mut("response") {
                response["output"] = output;
            }
        }
        events.iter_mut().for_each(|event| (script.amend)(request, event));
        let frame = |event: &Value| match event["type"].as_str() {
            Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        (200, "text/event-stream", events.iter().map(frame).collect())
    }
}

fn history(items: &Value) -> Vec<Past<'_>> {
    let mut history = Vec::new();
    for item in items.as_array().unwrap() {
        let blocks = match item.get("parts").unwrap_or(&item["content"]) {
            Value::Array(blocks) => blocks.as_slice(),
            text => std::slice::from_ref(text),
        };
        for block in blocks {
            let text = block.as_str().or(block["text"].as_str());
            let kind = block["type"].as_str().or(item["type"].as_str()).unwrap_or_default();
            history.extend(match (item["role"].as_str(), kind, text) {
                (_, "tool_use" | "function_call" | "custom_tool_call", _) => Some(Past::Call),
                _ if block.get("functionCall").is_some() => Some(Past::Call),
                (_, "encrypted_content", _) => block[kind].as_str().map(Past::Prompt),
                (Some("assistant" | "model"), _, Some(_)) => Some(Past::Reply),
                (Some("user"), _, Some(text)) => {
                    let added = NOT_THE_USER.iter().any(|start| text.starts_with(start));
                    // A skill that runs in a fork has no other prompt.
                    let forked = history.is_empty() && text.starts_with(SKILL_BODY);
                    (!added || forked).then_some(Past::Prompt(text))
                }
                _ => None,
            });
        }
    }
    history
}

fn messages(
    steps: &[Step],
    model: &Value,
    (input, output): (u64, u64),
    serial: usize,
) -> Vec<Value> {
    let mut events = vec![json!({ "type": "message_start", "message": {
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "usage": { "input_tokens": input, "output_tokens": 1 },
    }})];
    for (index, step) in steps.iter().enumerate() {
        let (block, delta) = match step {
            Step::Say(text) => (
                json!({ "type": "text", "text": "" }),
                json!({ "type": "text_delta", "text": text }),
            ),
            Step::Call { name, input } => (
                json!({ "type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {} }),
                json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            ),
            _ => unreachable!(),
        };
        events.extend([
            json!({ "type": "content_block_start", "index": index, "content_block": block }),
            json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            json!({ "type": "content_block_stop", "index": index }),
        ]);
    }
    let reason =
        if matches!(steps.last(), Some(Step::Call { .. })) { "tool_use" } else { "end_turn" };
    let usage = json!({ "output_tokens": output });
    events.push(
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
    );
    events.push(json!({ "type": "message_stop" }));
    events
}

fn responses(steps: &[Step], (input, output): (u64, u64), serial: usize) -> Vec<Value> {
    let (id, call_id) = (format!("resp_{serial}"), format!("call_{serial}"));
    let mut events = vec![json!({ "type": "response.created", "response": { "id": id } })];
    for (index, step) in steps.iter().enumerate() {
        let item = match step {
            Step::Say(text) => json!({
                "type": "message", "role": "assistant", "id": format!("msg_{serial}_{index}"),
                "content": [{ "type": "output_text", "text": text }],
            }),
            Step::Call { name, input: Value::String(input) } => {
                json!({ "type": "custom_tool_call", "call_id": call_id, "name": name, "input": input })
            }
            Step::Call { name, input } => json!({
                "type": "function_call", "call_id": call_id, "arguments": input.to_string(),
                "namespace": name.split_once('.').map(|(namespace, _)| namespace),
                "name": name.rsplit('.').next(),
            }),
            _ => unreachable!(),
        };
        events.push(json!({ "type": "response.output_item.done", "item": item }));
    }
    let usage =
        json!({ "input_tokens": input, "output_tokens": output, "total_tokens": input + output });
    events.push(json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }));
    events
}

/// Codex takes a finished item alone. The others need it announced, and its text as a delta.
fn in_pieces(mut event: Value) -> Vec<Value> {
    if event["type"] == "response.created" {
        event["response"]["created_at"] = 0.into();
        event["response"]["model"] = "".into();
    }
    if event["type"] != "response.output_item.done" {
        return vec![event];
    }
    let item = &mut event["item"];
    let id = item.get("id").unwrap_or(&item["call_id"]).clone();
    (item["id"], item["status"]) = (id.clone(), "completed".into());
    item.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let index = usize::from(item["type"] != "message");
    let mut events =
        vec![json!({ "type": "response.output_item.added", "output_index": index, "item": item })];
    events.extend(item.pointer("/content/0/text").map(|text| {
        json!({ "type": "response.output_text.delta", "item_id": id, "output_index": index, "content_index": 0, "delta": text })
    }));
    event["output_index"] = index.into();
    events.push(event);
    events
}

/// As with the real API's earlier models, a call has no id.
fn gemini(steps: &[Step], head: &str, (input, output): (u64, u64)) -> Value {
    let part = |step: &Step| match step {
        Step::Say(text) => json!({ "text": text }),
        Step::Call { name, input } => json!({ "functionCall": { "name": name, "args": input } }),
        _ => unreachable!(),
    };
    let content = json!({ "role": "model", "parts": steps.iter().map(part).collect::<Value>() });
    json!({
        "modelVersion": head.split(':').next().unwrap().rsplit('/').next(),
        "candidates": [{ "content": content, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": input, "candidatesTokenCount": output },
    })
}
