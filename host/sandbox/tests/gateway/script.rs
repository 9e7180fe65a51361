//! The scripted model, asked by hand.

use redfirst_core::suite::{Provider, ScriptStep, Tokens};
use redfirst_sandbox::net::gateway::{
    ExchangeOutcome, Gateway, ModelSource, NO_STEP, Refusal, ScriptedModel, SideRequests,
};
use serde_json::{Value, json};

use super::kit::*;

fn scripted(provider: Provider, side_requests: SideRequests, steps: &[ScriptStep]) -> Gateway {
    open(provider, ModelSource::Script(ScriptedModel::new(steps.into(), side_requests)))
}

fn reply(text: &str) -> ScriptStep {
    ScriptStep::Reply(text.into())
}

/// The user and the model speak by turns.
fn conversation(texts: &[&str]) -> Value {
    let said = texts.iter().zip(["user", "assistant"].iter().cycle());
    let messages: Vec<_> =
        said.map(|(text, role)| json!({"role": role, "content": text})).collect();
    json!({"messages": messages, "tools": [{"name": "Read"}]})
}

fn said(reply: Reply) -> String {
    let answer: Value = serde_json::from_str(&reply.body).unwrap();
    answer["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply:?}")).into()
}

#[test]
fn it_speaks_each_protocol_and_finds_the_shell() {
    let bash = json!({"name": "bash", "parameters": {"required": ["command", "description"]}});
    let list =
        json!({"name": "shell", "parameters": {"properties": {"command": {"type": "array"}}}});
    let gemini = json!({"functionDeclarations": [{"name": "run_shell_command"}]});
    let plain = json!({"command": "ls"});
    for (provider, path, tool, input) in [
        (Provider::Anthropic, MESSAGES, json!({"name": "Bash"}), plain.clone()),
        (Provider::OpenAi, "/v1/responses", list, json!({"command": ["bash", "-c", "ls"]})),
        (
            Provider::OpenAi,
            "/v1/chat/completions",
            json!({"type": "function", "function": bash}),
            json!({"command": "ls", "description": "A scripted step"}),
        ),
        (Provider::Gemini, "/v1/models/m:generateContent", gemini.clone(), plain.clone()),
        (Provider::Gemini, "/v1/models/m:streamGenerateContent?alt=sse", gemini, plain),
    ] {
        for stream in [true, false] {
            let gateway = scripted(
                provider,
                SideRequests::OfferNoTools,
                &[ScriptStep::Shell("ls".into()), reply("all done")],
            );
            let ask = |input: &str| {
                post(&gateway, path, &json!({"tools": [tool], "stream": stream, "input": input}))
            };
            let first = ask("go");
            assert_eq!(first.head.contains("event-stream"), stream || path.ends_with("sse"));
            let id = gateway.record().requests[0].calls.clone().unwrap().remove(0).id.unwrap();
            assert!(ask(&format!("the result of {id}")).body.contains("all done"), "{path}");
            let record = gateway.close();
            let call = &record.requests[0].calls.as_ref().unwrap()[0];
            assert_eq!(record.requests[0].tools, Some(vec![call.name.clone()]));
            assert_eq!(call.input.as_ref(), Some(&input));
            assert_eq!((answered(&record), record.steps_left), (2, Some(0)));
            assert_eq!(record.requests[1].model_answering.as_deref(), Some("scripted"));
            assert_eq!(usage_of(&record), (Tokens::default(), false));
        }
    }
}

#[test]
fn side_requests_subagents_and_retries_use_up_no_step() {
    let gateway =
        scripted(Provider::Anthropic, SideRequests::OfferNoTools, &["1", "2", "3"].map(reply));
    let ask = |request: &Value| said(post(&gateway, MESSAGES, request));
    let aside = ask(&json!({"messages": [{"role": "user", "content": "go"}]}));
    assert!(aside.contains("no step"), "{aside}");
    assert_eq!([(); 2].map(|()| ask(&conversation(&["go"]))), ["1", "1"]);
    assert_eq!(ask(&conversation(&["go and look"])), aside);
    let (next, marked) =
        (conversation(&["go", "1", "on"]), key_line(&gateway) + "x-subagent: a\r\n");
    assert_eq!(
        said(Reply::of(begin(&gateway, "POST /v1/messages", &marked, &next.to_string()))),
        aside
    );
    assert_eq!(ask(&next), "2");
    assert_eq!(gateway.close().steps_left, Some(1));
}

#[test]
fn a_turn_may_start_afresh_and_a_script_may_run_out() {
    let gateway =
        scripted(Provider::Anthropic, SideRequests::NeverComeFirst, &["1", "2"].map(reply));
    let turn = || {
        gateway.begin_turn(1);
        post(&gateway, MESSAGES, &json!({"messages": [{"role": "user", "content": "go"}]}))
    };
    assert_eq!([said(turn()), said(turn())], ["1", "2"]);
    assert_eq!(turn().status, 402);
    assert_eq!(
        gateway.close().requests[2].outcome,
        ExchangeOutcome::Refused(Refusal::ScriptRanOut)
    );
}

#[test]
fn a_shell_step_is_not_played_to_an_agent_with_no_shell() {
    let gateway = scripted(
        Provider::Anthropic,
        SideRequests::OfferNoTools,
        &[ScriptStep::Shell("ls".into())],
    );
    assert_eq!(post(&gateway, MESSAGES, &conversation(&["go"])).status, 402);
    let record = gateway.close();
    assert_eq!(
        (&record.requests[0].outcome, record.steps_left),
        (&ExchangeOutcome::Refused(Refusal::NoShell), Some(1))
    );
}

#[test]
fn a_wake_up_may_go_past_the_last_step_until_the_next_turn() {
    let gateway = scripted(Provider::Anthropic, SideRequests::OfferNoTools, &[reply("one")]);
    let ask = |texts: &[&str]| post(&gateway, MESSAGES, &conversation(texts));
    gateway.allow_wake_ups();
    assert_eq!(said(ask(&["go"])), "one");
    assert_eq!(said(ask(&["go", "one", "a task ended"])), NO_STEP);
    gateway.begin_turn(2);
    ask(&["go", "one", "more"]);
    let ran_out = ExchangeOutcome::Refused(Refusal::ScriptRanOut);
    assert_eq!(gateway.close().requests[2].outcome, ran_out);
}
