//! A scripted answer in each protocol, streamed or whole. It uses no tokens.

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, Uri};
use redfirst_core::suite::SCRIPTED_MODEL;
use serde_json::{Value, json};

use super::tool::ToolCall;
use crate::net::client::{Body, whole};
use crate::net::gateway::offer::full_name;
use crate::net::gateway::routes::Protocol;

pub enum Speech<'a> {
    Text(&'a str),
    /// With the call's id.
    Call(String, ToolCall),
}

/// The whole answer, and the events that stream it.
type Forms = (Value, Vec<Value>);

pub fn respond(
    protocol: Protocol,
    address: &Uri,
    request: &Value,
    speech: &Speech<'_>,
    serial: usize,
) -> Response<Body> {
    let id = format!("scripted_{serial}");
    let (answer, events) = match protocol {
        Protocol::Messages => messages(speech, &id),
        Protocol::Responses => responses(speech, &id),
        Protocol::Chat => chat(speech, &id),
        Protocol::Gemini => gemini(speech, &id),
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
    let mut response = Response::new(whole(text));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

fn messages(speech: &Speech<'_>, id: &str) -> Forms {
    let (block, emptied, delta, reason) = match speech {
        Speech::Text(text) => (
            json!({ "type": "text", "text": text }),
            json!({ "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Speech::Call(id, call) => (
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
        json!({ "type": "content_block_start", "index": 0, "content_block": with(&block, emptied) }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": stop, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    (with(&start, json!({ "content": [block], "stop_reason": reason })), events)
}

fn responses(speech: &Speech<'_>, id: &str) -> Forms {
    let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
    let (item, emptied, pieces) = match speech {
        Speech::Text(text) => (
            json!({ "type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [part(text)] }),
            json!({ "content": [] }),
            vec![
                json!({ "type": "response.content_part.added", "part": part("") }),
                json!({ "type": "response.output_text.delta", "delta": text }),
            ],
        ),
        Speech::Call(call_id, ToolCall { namespace, name, input }) => {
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
    let done = with(&item, json!({ "status": "completed" }));
    let usage = json!({ "input_tokens": 0, "output_tokens": 0, "total_tokens": 0 });
    let answer = with(&start, json!({ "status": "completed", "output": [done], "usage": usage }));
    let place = json!({ "item_id": item["id"], "output_index": 0, "content_index": 0 });
    let mut events = vec![
        json!({ "type": "response.created", "response": start }),
        json!({ "type": "response.output_item.added", "output_index": 0, "item": with(&item, emptied) }),
    ];
    events.extend(pieces.into_iter().map(|piece| with(&place, piece)));
    events.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": done }));
    events.push(json!({ "type": "response.completed", "response": answer }));
    (answer, events)
}

fn chat(speech: &Speech<'_>, id: &str) -> Forms {
    let (message, reason) = match speech {
        Speech::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Speech::Call(id, call) => {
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

fn gemini(speech: &Speech<'_>, id: &str) -> Forms {
    let part = match speech {
        Speech::Text(text) => json!({ "text": text }),
        Speech::Call(id, call) => {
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

fn name(call: &ToolCall) -> String {
    full_name(call.namespace.as_deref(), &call.name)
}

fn with(object: &Value, changes: Value) -> Value {
    let mut object = object.clone();
    if let (Value::Object(fields), Value::Object(changes)) = (&mut object, changes) {
        fields.extend(changes);
    }
    object
}
