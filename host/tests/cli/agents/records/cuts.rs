//! Answers and prompts that were cut short, on the real agents.

use serde_json::{Value, json};

use crate::agents::kit::{PRESETS, project};
use crate::support::Outcome;
use crate::support::model::{Model, delegate, say};

const KEYS: &str = "when: get help\nchecks: [contains: ok]";

/// Makes the event say, in whichever protocol, that the answer ran out of tokens.
fn cut(event: &mut Value) {
    if let Some(reason) = event.pointer_mut("/delta/stop_reason") {
        *reason = "max_tokens".into();
    } else if let Some(reason) = event.pointer_mut("/candidates/0/finishReason") {
        *reason = "MAX_TOKENS".into();
    } else if event["type"] == "response.completed" {
        event["type"] = "response.incomplete".into();
        event["response"]["status"] = "incomplete".into();
        event["response"]["incomplete_details"] = json!({"reason": "max_output_tokens"});
    }
}

/// Only a sub-agent is given the job without having made the call that names it.
fn is_subagents(request: &Value) -> bool {
    let text = request.to_string();
    text.contains("NEW_TASK\\nTask name: /root/help")
        || text.contains("the small job") && !text.contains("get help")
}

fn delegating() -> Model {
    Model::new()
        .turn("get help", [delegate("the small job"), say("ok")])
        .turn("the small job", [say("half")])
}

fn assert_cut_short(outcome: Outcome, words: &str) {
    let scenario = outcome.exits(3).says(words).scenario("s");
    let causes: Vec<_> =
        scenario["trials"].as_array().unwrap().iter().map(|it| &it["cause"]).collect();
    assert_eq!(causes, ["cut-short"]);
}

#[test]
fn a_sub_agents_cut_answer_is_an_error_though_its_parent_finishes() {
    let model = delegating().amended(|request, event| {
        if is_subagents(request) {
            cut(event);
        }
    });
    for agent in PRESETS {
        let outcome = model.run(&project(KEYS), &["--agent", agent]);
        assert_cut_short(outcome, "a sub-agent's answer in turn 1 ended at a token limit");
    }
}

#[test]
fn a_cut_answer_that_the_agent_continues_is_made_good() {
    let model = delegating().amended(|request, event| {
        if is_subagents(request) && !request["messages"].to_string().contains("\"half\"") {
            cut(event);
        }
    });
    model.run(&project(KEYS), &["--agent", "claude"]).exits(0);
    assert_eq!(model.requests().iter().filter(|it| is_subagents(&it.body)).count(), 2);
}

#[test]
fn a_count_at_a_context_size_is_an_error_only_if_far_more_was_sent() {
    let model = Model::new().turn("get help", [say("ok")]);
    let run =
        |counted| model.clone().tokens(counted, 9).run(&project(KEYS), &["--agent", "claude"]);
    assert_cut_short(run(4096), "raise its context size");
    run(16_384).exits(0);
}
