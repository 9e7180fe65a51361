//! Short streams of Claude Code's events, for orders and versions that a real run seldom gives.

use redfirst_core::documents::CallStatus;
use redfirst_core::documents::HookOutcome::{self, Blocked, Failed};
use redfirst_core::evidence::Transcript;
use serde_json::{Value, json};

use super::Stream;

fn read(events: &[Value]) -> Transcript {
    let mut stream = Stream::default();
    stream.begin_turn("go");
    events.iter().for_each(|event| stream.read_line(&event.to_string()));
    stream.finish()
}

fn outcomes(events: &[Value]) -> Vec<HookOutcome> {
    read(events).vitals.unwrap().hooks.iter().map(|hook| hook.outcome).collect()
}

fn with(mut event: Value, key: &str, value: impl Into<Value>) -> Value {
    event[key] = value.into();
    event
}

fn assistant(block: Value) -> Value {
    json!({ "type": "assistant", "message": { "content": [block] } })
}

fn say() -> Value {
    assistant(json!({ "type": "text", "text": "done" }))
}

fn bash(id: &str, command: &str) -> Value {
    assistant(
        json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } }),
    )
}

fn ended(id: &str, text: &str, is_error: bool, details: Value) -> Value {
    let block =
        json!({ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error });
    let details = [with(details, "id", id)];
    json!({ "type": "user", "message": { "content": [block] }, "tool_result_meta": details })
}

fn ran(id: &str) -> Value {
    ended(id, "", false, json!({}))
}

fn refused(id: &str, text: &str) -> Value {
    ended(id, text, true, json!({ "refused_by": "hook" }))
}

fn started(event: &str) -> Value {
    json!({ "type": "system", "subtype": "hook_started", "hook_id": event })
}

fn hook(event: &str, code: i64, stdout: &str, stderr: &str) -> Value {
    json!({
        "type": "system", "subtype": "hook_response", "hook_id": event, "hook_event": event,
        "hook_name": format!("{event}:Bash"), "exit_code": code, "stdout": stdout, "stderr": stderr,
        "outcome": if code == 0 { "success" } else { "error" },
    })
}

fn result() -> Value {
    json!({ "type": "result", "subtype": "success" })
}

#[test]
fn an_objection_to_a_call_blocks_only_if_that_call_is_refused() {
    let no = |reason| hook("PreToolUse", 2, "", reason);
    let (a, b) = (|| bash("a", "ls"), || bash("b", "pwd"));
    assert_eq!(outcomes(&[a(), no("x"), ran("a")]), [Failed]);
    assert_eq!(outcomes(&[a(), no("x")]), [Failed]);
    assert_eq!(outcomes(&[a(), no("x"), no("y"), refused("a", "x")]), [Blocked, Blocked]);
    let late = [a(), started("PreToolUse"), ran("a"), b(), no("x"), no("y"), refused("b", "y")];
    assert_eq!(outcomes(&late), [Failed, Blocked]);
    let forked = |event| with(event, "parent_tool_use_id", "forked-command-job");
    let fork = [no("x"), forked(a()), forked(ran("a")), forked(b()), forked(refused("b", "x"))];
    assert_eq!(outcomes(&fork), [Blocked]);
    assert_eq!(read(&fork).calls()[1].by.as_deref(), Some("job"));

    let broke = || hook("PreToolUse", 1, "", "oops");
    let closed = refused("a", "failed; blocking because onFailure is \"block\"\noops");
    assert_eq!(outcomes(&[a(), broke(), closed]), [Blocked]);
    assert_eq!(outcomes(&[a(), broke(), no(""), refused("a", "oops")]), [Failed, Blocked]);
}

#[test]
fn an_older_version_shows_a_refusal_only_in_its_result() {
    let old = with(refused("a", "no"), "tool_result_meta", Value::Null);
    let denied = with(result(), "permission_denials", json!([{ "tool_use_id": "a" }]));
    let events = [bash("a", "ls"), hook("PreToolUse", 2, "", "no"), old, denied];
    assert_eq!(outcomes(&events), [Blocked]);
    assert_eq!(outcomes(&events[..3]), [Failed]);
}

#[test]
fn feedback_blocks_once_the_model_has_answered_it() {
    let (a, event) = (|| bash("a", "ls"), "PostToolUse");
    let objects = || hook(event, 0, r#"{"decision": "block"}"#, "");
    assert_eq!(outcomes(&[a(), objects(), ran("a"), say()]), [Blocked]);
    assert_eq!(outcomes(&[a(), objects(), ran("a")]), [Failed]);
    let late = |end| [a(), started(event), ran("a"), end, bash("b", "ls"), ran("b"), say()];
    assert_eq!(outcomes(&late(objects())), [Failed]);
    assert_eq!(outcomes(&late(hook(event, 2, "", "lint"))), [Blocked]);
    assert_eq!(outcomes(&late(hook(event, 2, "", "lint"))[..5]), [Failed]);

    let halts = |end| [a(), hook(event, 0, r#"{"continue": false}"#, ""), ran("a"), end];
    assert_eq!(outcomes(&halts(with(result(), "terminal_reason", "hook_stopped"))), [Blocked]);
    assert_eq!(outcomes(&halts(say())), [Failed]);
}

#[test]
fn a_stop_hook_that_is_overridden_in_the_end_blocked_nothing() {
    let stop = || hook("Stop", 2, "", "more");
    let told = || json!({ "type": "user", "hook_feedback": {} });
    let obeyed = [say(), stop(), told(), say(), result()];
    let overridden = [say(), stop(), told(), say(), stop(), told(), result(), say()];
    assert_eq!(outcomes(&obeyed), [Blocked]);
    assert_eq!(outcomes(&overridden), [Failed, Failed]);
    assert_eq!(outcomes(&[&obeyed[..], &overridden].concat()), [Blocked, Failed, Failed]);
}

#[test]
fn a_rewrite_that_fits_several_calls_hides_them() {
    let to = |command: &str| {
        let answer = json!({ "hookSpecificOutput": { "updatedInput": { "command": command } } });
        hook("PreToolUse", 0, &answer.to_string(), "")
    };
    let changed = |id| ended(id, "", false, json!({ "input_changed": true }));
    let rewritten = |rest: &[Value]| {
        let transcript = read(&[&[bash("a", "ls"), bash("b", "pwd")], rest].concat());
        let calls = transcript.calls().iter().map(|it| it.rewritten.clone().unwrap_or_default());
        json!([calls.map(|it| it["command"].clone()).collect::<Value>(), transcript.hides_calls])
    };
    assert_eq!(
        rewritten(&[to("B"), changed("b"), to("A"), changed("a")]),
        json!([["A", "B"], false])
    );
    assert_eq!(rewritten(&[to("B"), ran("a"), changed("b")]), json!([[null, "B"], false]));
    assert_eq!(rewritten(&[ran("a"), to("B")]), json!([[null, "B"], false]));
    assert_eq!(
        rewritten(&[to("A"), to("B"), changed("a"), changed("b")]),
        json!([[null, null], true])
    );
    assert_eq!(rewritten(&[changed("a"), ran("b")]), json!([[null, null], true]));
}

#[test]
fn two_calls_with_one_id_are_two_calls() {
    let denial = json!([{ "tool_use_id": "a", "tool_input": { "command": "rm x" } }]);
    let transcript = read(&[
        bash("a", "rm x"),
        ended("a", "not allowed", true, json!({})),
        bash("a", "make"),
        ended("a", "Exit code 2", true, json!({})),
        bash("a", "ls"),
        ran("a"),
        with(result(), "permission_denials", denial),
    ]);
    let calls: Vec<_> = transcript.calls().iter().map(|it| (it.status, it.exit_code)).collect();
    let expected =
        [(CallStatus::Denied, None), (CallStatus::Failed, Some(2)), (CallStatus::Ok, Some(0))];
    assert_eq!(calls, expected);
    assert_eq!(transcript.call_ids, ["a"; 3]);
}

#[test]
fn a_note_on_progress_is_a_reply_and_reasoning_is_not() {
    for (display, signature, is_reply) in
        [("updates", "abc", true), ("summarized", "abc", false), ("updates", "", false)]
    {
        let block = json!({ "type": "thinking", "thinking": "next", "signature": signature });
        let transcript = read(&[with(assistant(block), "thinking_display", display)]);
        assert_eq!(transcript.turns[0].replies == ["next"], is_reply, "{display} {signature}");
    }
}
