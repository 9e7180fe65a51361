//! The size of a prompt, and which conversation it belongs to.

use redfirst_core::suite::Provider;
use redfirst_sandbox::net::gateway::PromptSummary;
use serde_json::{Value, json};

use super::kit::{JSON, MESSAGES, Upstream, post};

/// The protocols' requests are read alike, so one endpoint serves for all.
fn summary(request: &Value) -> PromptSummary {
    let gateway = Upstream::saying(JSON).gateway(Provider::Anthropic);
    post(&gateway, MESSAGES, request);
    gateway.close().requests[0].prompt
}

#[test]
fn text_and_the_limit_on_output_are_found_in_each_protocol() {
    let text = "one two\n".repeat(500);
    for request in [
        json!({"system": text, "messages": [{"content": [{"type": "text", "text": text}]}], "max_tokens": 9}),
        json!({"instructions": text, "input": [{"type": "function_call_output", "output": text}], "max_output_tokens": 9}),
        json!({"tools": [{"function": {"description": text}}], "messages": [{"content": text}], "max_completion_tokens": 9}),
        json!({"systemInstruction": {"parts": [{"text": text}]}, "contents": [{"parts": [{"text": text}]}], "generationConfig": {"maxOutputTokens": 9}}),
    ] {
        let PromptSummary { min_tokens, max_output_tokens, .. } = summary(&request);
        assert_eq!((min_tokens, max_output_tokens), (2000, Some(9)));
    }
}

#[test]
fn what_the_model_may_not_read_as_text_is_not_counted() {
    let blob = "QUJD/0a+".repeat(5000);
    let content = json!([
        {"type": "image", "source": {"type": "base64", "data": blob}},
        {"type": "input_image", "image_url": blob},
        {"type": "file", "file": {"file_data": blob}},
        {"inlineData": {"data": blob}, "thoughtSignature": blob},
        {"type": "thinking", "thinking": blob},
        {"type": "compaction", "encrypted_content": blob},
        {"type": "text", "text": format!("three{}words here", " ".repeat(9000))},
    ]);
    let tools = json!([{"description": blob, "defer_loading": true}]);
    let request = json!({"messages": [{"content": content}], "tools": tools, "metadata": blob});
    assert_eq!(summary(&request).min_tokens, 3);
}

#[test]
fn long_first_prompts_are_told_apart_by_their_ends() {
    let said = |end: &str| json!({"role": "user", "content": "the same start ".repeat(99) + end});
    let opening = |messages: Value| summary(&json!({ "messages": messages })).opening;
    let continued = json!([said("a"), {"role": "assistant", "content": "so"}, said("go on")]);
    assert_eq!(opening(json!([said("a")])), opening(continued));
    assert_ne!(opening(json!([said("a")])), opening(json!([said("b")])));
}
