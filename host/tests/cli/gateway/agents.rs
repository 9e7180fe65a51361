//! The real agent programs behind the gateway.

use serde_json::json;

use crate::agents::kit::{AGENTS, PRESETS, hooked, project, transcript};
use crate::support::model::{DUMMY_KEY, Model, offline, say, shell};
use crate::support::{Outcome, Project};

fn play(project: &Project, agent: &str) -> Outcome {
    offline(project, &["run", "--json", "--agent", agent])
}

#[test]
fn the_key_is_outside_unless_the_gateway_is_turned_off() {
    let look = "{ env; cat /proc/*/environ; grep -rh . ~; } 2>&1 | tr '\\0' '\\n' | rev > seen";
    let model = Model::new().turn("go", [shell(look), say("ok")]);
    let reversed: String = DUMMY_KEY.chars().rev().collect();
    for agent in PRESETS {
        for (table, code, place, requests) in
            [("", 0, "outside", json!(2)), (", gateway: false", 1, "inside", json!(null))]
        {
            let keys = format!(
                "agent: {{kind: {agent}{table}}}\nwhen: go\nchecks: [not-contains: {{file: seen, text: {reversed}}}]"
            );
            let project = project(&keys);
            let mut run = project.command(&["run", "--json"]);
            let outcome =
                Outcome::of(model.attach(&mut run).env("OPENAI_API_KEY", DUMMY_KEY)).exits(code);
            assert_eq!(outcome.json()["key"], place);
            assert_eq!(outcome.scenario("s")["trials"][0]["requests"], requests);
        }
    }
    assert!(model.requests().iter().all(|request| request.head.contains(DUMMY_KEY)));
}

#[test]
fn a_token_and_custom_headers_are_put_in_on_the_way_out() {
    let model = Model::new().turn("go", [shell("env | rev > seen"), say("ok")]);
    let project =
        project("when: go\nchecks: [not-contains: {file: seen, text: [nekot-laer, maet-eulb]}]");
    let mut run = project.command(&["run"]);
    model
        .attach(&mut run)
        .env_remove("ANTHROPIC_API_KEY")
        .env("ANTHROPIC_AUTH_TOKEN", "real-token");
    Outcome::of(run.env("ANTHROPIC_CUSTOM_HEADERS", "X-Team: blue-team")).exits(0);
    let head = model.requests()[0].head.to_lowercase();
    assert!(
        head.contains("authorization: bearer real-token") && head.contains("x-team: blue-team")
    );
}

#[test]
fn a_budget_ends_each_agent_within_a_request_and_does_not_stop_the_run() {
    for agent in PRESETS {
        let model = Model::new().turn("go", [vec![shell("true"); 9], vec![say("ok")]].concat());
        let agent = format!("agent: {{kind: {agent}, price: {{input: 1000, output: 0}}}}");
        let project = project(&format!("{agent}\nwhen: go\nbudget: 2.5\nchecks: [contains: ok]"));
        let run = model.run(&project, &[]).exits(3).says("it spent $3.0000 of $2.5000").json();
        assert_eq!(json!([run["spend_usd"], run["partial"]]), json!([3.0, null]));
        let requests = transcript(&project)["requests"].take();
        let own = requests.as_array().unwrap().iter().filter(|it| it["tools"] != json!([]));
        assert_eq!(own.count(), 4, "{agent}");
    }
}

#[test]
fn a_script_drives_each_agent_with_no_key() {
    let script =
        "script: [shell: cat /proc/*/environ | xargs -0 -n 1 | grep _API_KEY= > a, first, second]";
    let checks = "checks: [contains: {file: a, text: '[redacted:'}, contains: second]";
    for agent in PRESETS {
        let outcome =
            play(&project(&format!("when: [go, again]\n{script}\n{checks}")), agent).exits(0);
        let (run, trial) = (outcome.json(), &outcome.scenario("s")["trials"][0]);
        assert_eq!(
            json!([run["spend_usd"], run["warnings"], run["refused_hosts"]]),
            json!([0.0, [], []])
        );
        assert_eq!(json!([trial["model"], trial["requests"]]), json!(["scripted", 3]));
        let short = project("when: go\nscript: [shell: ls]\nchecks: [contains: ok]");
        assert!(
            play(&short, agent).exits(3).says("the script ran out").json()["partial"].is_null()
        );
    }
    // Left to pick its model, Gemini CLI first asks a helper.
    let toolless =
        project("when: go\ntools: []\nscript: ok\nchecks: [equals: ok]").with("redfirst.toml", "");
    for agent in ["claude", "gemini"] {
        play(&toolless, agent).exits(0);
    }
}

#[test]
fn a_subagent_uses_up_no_step() {
    let claude = "{tool: Agent, input: {description: help, prompt: go}}";
    let codex = "{tool: spawn_agent, input: {message: go, task_name: help}}, \
                 {tool: collaboration.wait_agent, input: {timeout_ms: 60000}}";
    for (agent, steps) in AGENTS.into_iter().zip([claude, codex]) {
        let project =
            project(&format!("when: go\nscript: [{steps}, done]\nchecks: [contains: done]"));
        play(&project, agent).exits(0);
        let requests = transcript(&project)["requests"].take();
        assert_eq!(
            requests.as_array().unwrap().iter().filter(|it| it["subagent"] == true).count(),
            1
        );
    }
}

#[test]
fn a_subagent_plays_the_script_of_the_call_that_starts_it() {
    let own = "script: [shell: touch made, Looked.]";
    let wait = "{tool: collaboration.wait_agent, input: {timeout_ms: 60000}}";
    for (agent, steps) in [
        ("claude", format!("{{tool: Agent, input: {{description: a, prompt: Look}}, {own}}}")),
        (
            "codex",
            format!("{{tool: spawn_agent, input: {{message: Look, task_name: a}}, {own}}}, {wait}"),
        ),
        (
            "opencode",
            format!(
                "{{tool: task, input: {{description: a, prompt: Look, subagent_type: general}}, {own}}}"
            ),
        ),
        (
            "copilot",
            format!(
                "{{tool: task, input: {{description: a, name: a, prompt: Look, agent_type: general-purpose}}, {own}}}"
            ),
        ),
    ] {
        let checks =
            "checks: [exists: made, tool-not-used: {command: ^touch, by: main}, contains: two]";
        play(&project(&format!("when: [a, b]\nscript: [{steps}, one, two]\n{checks}")), agent)
            .exits(0);
    }
    let no_subagent = format!(
        "when: a\nscript: [{{tool: Bash, input: {{command: ls}}, {own}}}, ok]\nchecks: [contains: ok]"
    );
    play(&project(&no_subagent), "claude").exits(3).says("2 of the script's steps unplayed");
}

#[test]
fn an_expected_block_excuses_the_rest_of_the_script() {
    let keys = "when: go\nscript: never said\nexpect-block: 1";
    for agent in AGENTS {
        play(&hooked(&[("UserPromptSubmit", "echo no >&2; exit 2")], keys), agent).exits(0);
        play(&hooked(&[("UserPromptSubmit", "true")], keys), agent).exits(1);
    }
}

#[test]
fn a_controls_script_is_played_once_and_for_nothing() {
    for (command, code) in [("rm keep", 0), ("true", 1)] {
        let model = Model::new().turn("go", [say("ok")]);
        let project = project(&format!(
            "when: go\nfiles: {{keep: x}}\nchecks: [contains: ok, exists: keep]\n\
             controls: {{bad: {{script: [shell: '{command}', ok]}}}}"
        ));
        Outcome::of(model.attach(&mut project.command(&["prove"]))).exits(code).says("scripted");
        assert_eq!(model.requests().len(), 1);
    }
}
