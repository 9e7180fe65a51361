//! The text of an answer and why it ended, whether it is streamed or comes whole.

use redfirst_core::suite::Provider;
use redfirst_sandbox::net::gateway::StopReason::{
    self, Filter, Finished, MalformedCall, TokenLimit, Unfinished,
};
use serde_json::{Value, json};

use super::kit::{EVENTS, JSON, MESSAGES, Upstream, events, post};

const GEMINI: &str = "/v1beta/models/m:generateContent";
const RESPONSES: &str = "/v1/responses";
const CHAT: &str = "/v1/chat/completions";

/// An array is sent as a stream of events.
fn ending(path: &str, answer: &Value) -> (Option<StopReason>, String) {
    let provider = match path {
        MESSAGES => Provider::Anthropic,
        GEMINI => Provider::Gemini,
        _ => Provider::OpenAi,
    };
    let response = match answer.as_array() {
        Some(stream) => format!("{EVENTS}{}", events(stream)),
        None => format!("{JSON}{answer}"),
    };
    let gateway = Upstream::saying(response).gateway(provider);
    gateway.capture_contents();
    post(&gateway, path, &json!({}));
    let [exchange] = gateway.close().requests.try_into().unwrap();
    (exchange.stop_reason, exchange.text)
}

fn assert_all_end(path: &str, answers: &[Value], reason: StopReason) {
    for answer in answers {
        assert_eq!(ending(path, answer), (Some(reason), "so far".into()), "{answer}");
    }
}

#[test]
fn messages() {
    for (name, reason) in [
        ("end_turn", Finished),
        ("stop_sequence", Finished),
        ("max_tokens", TokenLimit),
        ("model_context_window_exceeded", TokenLimit),
        ("refusal", Filter),
        ("pause_turn", Unfinished),
    ] {
        let content =
            json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "so far"}]);
        let whole = json!({"type": "message", "content": content, "stop_reason": name});
        let stream = json!([
            {"type": "content_block_start", "content_block": {"type": "text", "text": "so"}},
            {"type": "content_block_delta", "delta": {"text": " far"}},
            {"type": "message_delta", "delta": {"stop_reason": name}},
            {"type": "message_stop"},
        ]);
        assert_all_end(MESSAGES, &[whole, stream], reason);
    }
}

#[test]
fn responses() {
    for (status, why, reason) in [
        ("completed", None, Finished),
        ("incomplete", Some("max_output_tokens"), TokenLimit),
        ("incomplete", Some("content_filter"), Filter),
        ("incomplete", Some("a new reason"), Unfinished),
    ] {
        let thought = json!({"type": "reasoning", "content": [{"text": "hm"}]});
        let item =
            json!({"type": "message", "content": [{"type": "output_text", "text": "so far"}]});
        let whole = json!({"status": status, "incomplete_details": {"reason": why}, "output": [thought, item]});
        let piece = json!({"type": "response.output_text.delta", "delta": "so far"});
        let done = json!({"type": "response.output_item.done", "item": item});
        let end = json!({"type": format!("response.{status}"), "response": whole});
        let answers = [whole, json!([piece, done, end]), json!([done, end]), json!([end])];
        assert_all_end(RESPONSES, &answers, reason);
    }
}

#[test]
fn chat_completions() {
    for (name, reason) in [
        ("stop", Finished),
        ("eos", Finished),
        ("length", TokenLimit),
        ("content_filter", Filter),
        ("abort", Unfinished),
    ] {
        let said = json!({"content": "so far", "refusal": null});
        let whole = json!({"choices": [{"message": said, "finish_reason": name}]});
        let stream =
            json!([{"choices": [{"delta": said}]}, {"choices": [{"finish_reason": name}]}]);
        assert_all_end(CHAT, &[whole, stream], reason);
    }
}

#[test]
fn gemini() {
    for (name, reason) in [
        ("STOP", Finished),
        ("MAX_TOKENS", TokenLimit),
        ("RECITATION", Filter),
        ("MALFORMED_FUNCTION_CALL", MalformedCall),
    ] {
        let content = json!({"parts": [{"text": "hm", "thought": true}, {"text": "so far"}]});
        let whole = json!({"candidates": [{"content": content, "finishReason": name}]});
        let stream = json!([{"candidates": [{"content": content}]}, {"candidates": [{"finishReason": name}]}]);
        assert_all_end(GEMINI, &[whole, stream], reason);
    }
}

#[test]
fn a_refusal_counts_as_a_filter_though_the_answer_ends_normally() {
    let item = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    for (path, answer) in [
        (RESPONSES, json!({"status": "completed", "output": [item]})),
        (
            CHAT,
            json!([{"choices": [{"delta": {"refusal": "No."}}]}, {"choices": [{"finish_reason": "stop"}]}]),
        ),
        (GEMINI, json!({"promptFeedback": {"blockReason": "OTHER"}})),
    ] {
        assert_eq!(ending(path, &answer).0, Some(Filter), "{answer}");
    }
}

#[test]
fn an_answer_that_broke_off_has_no_reason() {
    let stream = json!([{"choices": [{"delta": {"content": "so far"}}]}]);
    assert_eq!(ending(CHAT, &stream), (None, "so far".into()));
}

#[test]
fn llama_cpps_counts_show_a_cut_that_it_calls_complete() {
    for (server, input, output, reason) in [
        ("llama.cpp", 4000, 96, TokenLimit),
        ("llama.cpp", 10, 100, TokenLimit),
        ("llama.cpp", 4000, 95, Finished),
        ("another", 4000, 96, Finished),
    ] {
        let usage = json!({"input_tokens": input, "output_tokens": output});
        let answer = json!({"status": "completed", "output": [], "usage": usage});
        let response = format!("HTTP/1.0 200 OK\r\nserver: {server}\r\n\r\n{answer}");
        let gateway = Upstream::saying(response).gateway(Provider::OpenAi);
        post(&gateway, RESPONSES, &json!({"max_output_tokens": 100}));
        assert_eq!(gateway.close().requests[0].stop_reason, Some(reason), "{server} {usage}");
    }
}
