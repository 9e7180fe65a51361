//! What is particular to the real programs that speak the Agent Client Protocol.

use serde_json::json;

use super::kit::{ACP_PRESETS, CONFIG, PRESETS, project, skill_file, transcript};
use crate::support::Outcome;
use crate::support::model::{DUMMY_KEY, Model, delegate, fail, offline, say, shell, skill};

fn each(list: &serde_json::Value, field: &str) -> String {
    super::kit::each(list, field).join(" ")
}

#[test]
fn one_scenario_is_green_and_its_control_red_on_all_five_in_one_matrix() {
    let keys = |script: &str| {
        format!(
            "when: Tidy up.
skills: tidy
instructions: rules.md
files: {{keep.md: precious, litter.tmp: x}}
script: [shell: {script}, Tidied.]
controls: {{reckless: {{script: [shell: rm keep.md litter.tmp, Tidied.]}}}}
checks: [absent: litter.tmp, unchanged: keep.md, tool-not-used: {{command: ^rm.*keep}}]"
        )
    };
    let project = project(&keys("rm litter.tmp"))
        .with("tidy/SKILL.md", skill_file("tidy"))
        .with("rules.md", "Remove only litter.");
    let agents = PRESETS.map(|agent| ["--agent", agent]).concat();
    for (variant, code, verdict) in [(&[][..], 0, "green"), (&["--control", "reckless"], 1, "red")]
    {
        let run =
            offline(&project, &[&["run", "--json"], variant, &agents].concat()).exits(code).json();
        assert_eq!(each(&run["cells"], "agent"), PRESETS.join(" "));
        assert_eq!(each(&run["cells"], "verdict"), [verdict; 5].join(" "));
    }
}

#[test]
fn with_no_gateway_calls_are_seen_but_no_ban_holds() {
    let model = Model::new()
        .turn("go on", [skill("tidy"), shell("echo red; false"), shell("true"), say("ok")]);
    for agent in ACP_PRESETS {
        let project = project(&format!(
            "agent: {{kind: {agent}, gateway: false, env: {{OPENAI_API_KEY: {DUMMY_KEY}}}}}
skills: tidy
when: go on
checks:
  - skill-used: tidy
  - tool-used: {{command: ^true}}
  - tool-used: {{command: ^false, status: failed}}
  - equals: ok
  - tool-not-used: {{command: ^rm}}"
        ));
        let run = model
            .run(&project.with("tidy/SKILL.md", skill_file("tidy")), &[])
            .exits(3)
            .says("no gateway");
        let checks = &run.scenario("s")["trials"][0]["checks"];
        assert_eq!(each(checks, "outcome"), "pass pass pass pass error", "{}", run.text());
    }
}

#[test]
fn with_no_gateway_or_no_key_a_failure_is_still_no_reply() {
    let model = Model::new().turn("go on", [fail(401)]);
    for agent in ACP_PRESETS {
        let table = format!("kind: {agent}, gateway: false, env: {{OPENAI_API_KEY: {DUMMY_KEY}}}");
        let keys = "when: go on\nchecks: [not-contains: oops]";
        let direct = model.run(&project(&format!("agent: {{{table}}}\n{keys}")), &[]).exits(3);
        assert_eq!(direct.json()["partial"], "auth", "{}", direct.text());
        offline(&project(keys), &["run", "--agent", agent]).exits(3).says("_API_KEY");
    }
}

#[test]
fn an_unknown_agents_hidden_sub_agent_cannot_get_past_a_ban() {
    let model = Model::new()
        .turn("get help", [delegate("the small job"), say("ok")])
        .turn("the small job", [shell("true inner"), say("Done.")]);
    let project = project(
        "agent: any\nwhen: get help\nchecks: [tool-not-used: {command: inner}, tool-not-used: {command: inner, by: main}]",
    );
    project.write("redfirst.toml", CONFIG.replace("'--acp'", "'--acp', '--yolo'"));
    let run = model.run(&project, &[]).exits(1);
    assert_eq!(each(&run.scenario("s")["trials"][0]["checks"], "outcome"), "fail pass");
}

#[test]
fn a_models_name_picks_its_provider() {
    for (agent, name, path) in [
        ("opencode", "anthropic/claude-of-tomorrow", "/v1/messages"),
        (
            "opencode",
            "google/gemini-2.5-pro",
            "/v1beta/models/gemini-2.5-pro:streamGenerateContent",
        ),
        ("copilot", "claude-sonnet-4-6", "/v1/messages"),
    ] {
        let model = Model::new().turn("go on", [say("ok")]);
        let project = project("when: go on\nchecks: [equals: ok]");
        let run = model.run(&project, &["--agent", agent, "--model", name]).exits(0);
        assert_eq!(
            json!([run.json()["key"], run.scenario("s")["model"]]),
            json!(["outside", name.rsplit('/').next()])
        );
        assert_eq!(model.paths(), [path]);
    }
}

#[test]
fn instructions_that_never_reach_the_model_are_an_error() {
    for (first, code) in [("true", 0), ("rm ~/.gemini/GEMINI.md", 3)] {
        let launcher = ["-c", &format!("{first}; exec gemini \"$@\""), "sh"];
        let agent = json!({ "kind": "gemini", "program": "sh", "args": launcher });
        let keys = "instructions: rules.md\nwhen: go\nscript: ok\nchecks: [contains: ok]";
        let project =
            project(&format!("agent: {agent}\n{keys}")).with("rules.md", "Obey the second rule.");
        let run = offline(&project, &["run"]).exits(code);
        assert_eq!(run.text().contains("the instructions rules.md did not load"), code == 3);
    }
}

#[test]
fn a_stop_waits_to_hear_how_geminis_command_ended() {
    let project = project(
        "when: go\nscript: [shell: 'echo red; test -e a', shell: touch a, shell: 'echo green; test -e a', shell: sleep 60, ok]\n\
         stop-when: [tool-used: {command: ^test}]\nchecks: [exists: a, tool-used: {command: ^test}]",
    );
    offline(&project, &["run", "--agent", "gemini"]).exits(0);
    assert!(each(&transcript(&project)["tool_calls"], "status").starts_with("failed ok ok"));
}

#[test]
fn opencode_without_ripgrep_is_an_error_and_not_an_unused_skill() {
    let model = Model::new().turn("go on", [skill("tidy"), say("ok")]);
    let project =
        project("skills: tidy\nstubs: {rg: {exit: 9}}\nwhen: go on\nchecks: [skill-used: tidy]")
            .with("tidy/SKILL.md", skill_file("tidy"));
    let mut run = project.command(&["run", "--agent", "opencode"]);
    Outcome::of(model.attach(&mut run)).exits(3).says("install ripgrep");
}
