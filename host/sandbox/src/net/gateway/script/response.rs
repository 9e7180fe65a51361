//! Writing a scripted answer in each protocol, streamed or whole. It reports that no tokens were
//! used.

use hyper::{Response, StatusCode, Uri};
use redfirst_core::suite::SCRIPTED_MODEL;
use serde_json::{Value, json};

use super::tool::ScriptedCall;
use crate::net::gateway::request::full_name;
use crate::net::gateway::routes::Protocol;
use crate::net::message::{Body, response};

pub enum ScriptedAnswer<'a> {
    Text(&'a str),
    /// With the call's id.
    Call(String, ScriptedCall),
}

type AnswerAndEvents = (Value, Vec<Value>);

pub fn respond(
    protocol: Protocol,
    address: &Uri,
    request: &Value,
    content: &ScriptedAnswer<'_>,
    serial: usize,
) -> Response<Body> {
    let id = format!("scripted_{serial}");
    let (answer, events) = match protocol {
        Protocol::Messages => messages(content, &id),
        Protocol::Responses => responses(content, &id),
        Protocol::Chat => chat(content, &id),
        Protocol::Gemini => gemini(content, &id),
    };
    let frame = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let asks_for_events = address.query().is_some_and(|query| query.contains("alt=sse"));
    let (kind, text) = if request["stream"] == true || asks_for_events {
        let end = if protocol == Protocol::Chat { "data: [DONE]\n\n" } else { "" };
        ("text/event-stream", events.iter().map(frame).collect::<String>() + end)
    } else if address.path().ends_with(":streamGenerateContent") {
        ("application/json", json!(events).to_string())
    } else {
        ("application/json", answer.to_string())
    };
    response(StatusCode::OK, kind, text)
}

fn messages(content: &ScriptedAnswer<'_>, id: &str) -> AnswerAndEvents {
    let (block, empty_fields, delta, reason) = match content {
        ScriptedAnswer::Text(text) => (
            json!({ "type": "text", "text": text }),
            json!({ "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        ScriptedAnswer::Call(id, call) => (
            json!({ "type": "tool_use", "id": id, "name": name(call), "input": call.input }),
            json!({ "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": call.input.to_string() }),
            "tool_use",
        ),
    };
    let usage = json!({ "input_tokens": 0, "output_tokens": 0 });
    let start = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": SCRIPTED_MODEL,
        "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage,
    });
    let stop = json!({ "stop_reason": reason, "stop_sequence": null });
    let events = vec![
        json!({ "type": "message_start", "message": start }),
        json!({ "type": "content_block_start", "index": 0, "content_block": merged(&block, empty_fields) }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": stop, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    (merged(&start, json!({ "content": [block], "stop_reason": reason })), events)
}

fn responses(content: &ScriptedAnswer<'_>, id: &str) -> AnswerAndEvents {
    let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
    let (item, empty_fields, pieces) = match content {
        ScriptedAnswer::Text(text) => (
            json!({ "type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [part(text)] }),
            json!({ "content": [] }),
            vec![
                json!({ "type": "response.content_part.added", "part": part("") }),
                json!({ "type": "response.output_text.delta", "delta": text }),
            ],
        ),
        ScriptedAnswer::Call(call_id, ScriptedCall { namespace, name, input }) => {
            let (kind, field, text) = match input {
                Value::String(text) => ("custom_tool_call", "input", text.clone()),
                _ => ("function_call", "arguments", input.to_string()),
            };
            let mut item = json!({
                "type": kind, "id": format!("fc_{id}"), "call_id": call_id, "name": name, field: text,
            });
            if let Some(namespace) = namespace {
                item["namespace"] = namespace.as_str().into();
            }
            let piece = json!({ "type": format!("response.{kind}_{field}.delta"), "delta": text });
            (item, json!({ field: "" }), vec![piece])
        }
    };
    let start = json!({
        "id": format!("resp_{id}"), "object": "response", "created_at": 0, "model": SCRIPTED_MODEL,
        "status": "in_progress", "output": [],
    });
    let done = merged(&item, json!({ "status": "completed" }));
    let usage = json!({ "input_tokens": 0, "output_tokens": 0, "total_tokens": 0 });
    let answer = merged(&start, json!({ "status": "completed", "output": [done], "usage": usage }));
    let place = json!({ "item_id": item["id"], "output_index": 0, "content_index": 0 });
    let mut events = vec![
        json!({ "type": "response.created", "response": start }),
        json!({ "type": "response.output_item.added", "output_index": 0, "item": merged(&item, empty_fields) }),
    ];
    events.extend(pieces.into_iter().map(|piece| merged(&place, piece)));
    events.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": done }));
    events.push(json!({ "type": "response.completed", "response": answer }));
    (answer, events)
}

fn chat(content: &ScriptedAnswer<'_>, id: &str) -> AnswerAndEvents {
    let (message, reason) = match content {
        ScriptedAnswer::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        ScriptedAnswer::Call(id, call) => {
            let function = json!({ "name": name(call), "arguments": call.input.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "content": null, "tool_calls": [call] }), "tool_calls")
        }
    };
    let wrap = |object: &str, field: &str| {
        json!({
            "id": format!("chatcmpl-{id}"), "object": object, "created": 0, "model": SCRIPTED_MODEL,
            "choices": [{ "index": 0, field: message, "finish_reason": reason }],
            "usage": { "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 },
        })
    };
    (wrap("chat.completion", "message"), vec![wrap("chat.completion.chunk", "delta")])
}

fn gemini(content: &ScriptedAnswer<'_>, id: &str) -> AnswerAndEvents {
    let part = match content {
        ScriptedAnswer::Text(text) => json!({ "text": text }),
        ScriptedAnswer::Call(id, call) => {
            json!({ "functionCall": { "id": id, "name": name(call), "args": call.input } })
        }
    };
    let content = json!({ "role": "model", "parts": [part] });
    let answer = json!({
        "responseId": id, "modelVersion": SCRIPTED_MODEL,
        "candidates": [{ "index": 0, "content": content, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0 },
    });
    (answer.clone(), vec![answer])
}

fn name(call: &ScriptedCall) -> String {
    full_name(call.namespace.as_deref(), &call.name)
}

fn merged(object: &Value, changes: Value) -> Value {
    let mut object = object.clone();
    if let (Value::Object(fields), Value::Object(changes)) = (&mut object, changes) {
        fields.extend(changes);
    }
    object
}
