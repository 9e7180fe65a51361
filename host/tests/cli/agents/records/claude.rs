//! What a trial records of Claude Code's hooks, sub-agents, background tasks and subject.

use serde_json::{Value, json};

use crate::agents::kit::{each, hooked, project, skill_file, transcript};
use crate::support::model::{Model, call, offline, say, shell, skill};

fn column(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn start(agent: &str, prompt: &str, in_background: bool) -> Value {
    json!({
        "description": "help", "prompt": prompt, "subagent_type": agent,
        "run_in_background": in_background,
    })
}

#[test]
fn what_became_of_each_call_decides_its_hooks_outcome() {
    let guard = r#"answer() { echo "{\"hookSpecificOutput\": {$1}}"; }
named='"hookEventName": "PreToolUse"'
case $(cat) in
  *unnamed*) answer '"permissionDecision": "deny"';;
  *denied*) answer "$named"', "permissionDecision": "deny"';;
  *silent*) exit 2;;
  *swapped*) answer "$named"', "updatedInput": {"command": "exit 4"}';;
esac"#;
    let keys = "allow-denials: true\nwhen: go\nchecks: [contains: ok, exists: unnamed]\nscript:
  [shell: touch unnamed, shell: touch denied, shell: touch silent, shell: touch swapped,
   shell: false && git diff, ok]";
    let project = hooked(&[("PreToolUse", "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh")], keys);
    project.write("kit/guard.sh", guard);
    offline(&project, &["run"]).exits(0);
    let seen = transcript(&project);
    assert_eq!(
        each(&seen["vitals"]["hooks"], "outcome"),
        ["failed", "blocked", "blocked", "ok", "ok"]
    );
    assert_eq!(column(&seen["tool_calls"], "exit_code"), json!([0, null, null, 4, 1]));
    assert_eq!(seen["tool_calls"][3]["rewritten"], json!({ "command": "exit 4" }));

    project.write("kit/guard.sh", guard.replace("esac", ""));
    offline(&project, &["run"]).exits(3).says("a hook for PreToolUse could not run");
}

#[test]
fn nested_sub_agents_get_the_subject_and_their_work_is_recorded() {
    let model = Model::new()
        .turn("go on", [call("Agent", start("general-purpose", "outer job", true)), say("ok")])
        .turn("outer job", [call("Agent", start("expert", "inner job", false)), say("All clear.")])
        .turn("inner job", [shell("echo deep"), say("Done.")]);
    let project = project(
        "when: go on\nskills: [fold, ship]\ninstructions: [team/main.md, extra.tmpl]\nfiles:
  CLAUDE.md: The fixture's rule.
  .claude/agents/expert.md: \"---\\nname: expert\\ndescription: Knows.\\nskills: [fold]\\n---\\nHelp.\"
checks: [skill-used: fold, unchanged: '**']",
    )
    .with("team/main.md", "The main rule. Write `@other.md`.\n@../rules.md\n")
    .with("team/other.md", "The unwanted rule.")
    .with("rules.md", "The imported rule.")
    .with("extra.tmpl", "The extra rule.")
    .with("fold/SKILL.md", skill_file("fold"))
    .with("ship/SKILL.md", "---\ndescription: Ships.\ndisable-model-invocation: true\n---\nShip.\n");
    model.run(&project, &[]).exits(0);
    for request in model.requests().iter().map(|request| request.body.to_string()) {
        for rule in ["fixture's", "main", "imported", "extra", "unwanted"] {
            assert_eq!(request.contains(&format!("The {rule} rule")), rule != "unwanted", "{rule}");
        }
    }
    let seen = transcript(&project);
    assert_eq!(column(&seen["tool_calls"], "by"), json!([null, "general-purpose", "expert"]));
    assert_eq!(seen["tool_calls"][0]["output"], "All clear.");
    assert_eq!(each(&seen["skills"]["used"], "by"), ["expert"]);
    assert_eq!(seen["skills"]["user_only"], json!(["ship"]));
}

#[test]
fn a_skill_that_waits_for_a_file_loads_and_instructions_outlast_setting_sources() {
    let read = call("Read", json!({ "file_path": "src/a.rs" }));
    let model = Model::new().turn("go on", [read, skill("rusty"), say("ok")]);
    let waiting =
        project("when: go on\nskills: rusty\nfiles: {src/a.rs: x}\nchecks: [skill-used: rusty]")
            .with("rusty/SKILL.md", "---\ndescription: Rusts.\npaths:\n  - src/**\n---\nRust.\n");
    model.run(&waiting, &[]).exits(0);

    let model = Model::new().turn("go on", [say("ok")]);
    let narrowed = project("when: go on\ninstructions: a.md\nchecks: [contains: ok]")
        .with("redfirst.toml", "[agents.claude]\nargs = ['--setting-sources=project']")
        .with("a.md", "The first rule.\n@b.md")
        .with("b.md", "The second rule.");
    model.run(&narrowed, &[]).exits(0);
    assert!(model.saw("The first rule.") && model.saw("The second rule."));
}

#[test]
fn background_work_gets_time_beyond_the_timeout_and_what_is_left_draws_a_warning() {
    let background = |command: &str| {
        format!("{{tool: Bash, input: {{command: {command}, run_in_background: true}}}}")
    };
    let run = |timeout: &str, steps: &str, checks: &str| {
        let scenario = format!(
            "trials: 1\ntimeout: {timeout}\nwhen: go\nscript: [{steps}]\nchecks: [{checks}]"
        );
        let project = project("").with("scenarios/s.yaml", scenario);
        (offline(&project, &["run", "--json"]), project)
    };
    let (quick, endless) = (background("sleep 2; touch built"), background("sleep 600"));
    let (outcome, project) = run("3m", &format!("{quick}, Waiting."), "exists: built");
    outcome.exits(0).omits("background-killed");
    assert_eq!(transcript(&project)["turns"][0]["replies"], json!(["Waiting."]));
    run("3m", &quick, "exists: built").0.exits(3).says("the script ran out");

    let steps = format!("{endless}, {quick}, Waiting., shell: touch sent, Sent.");
    run("25s", &steps, "exists: sent")
        .0
        .exits(0)
        .says("background-killed")
        .says("killed: `sleep 600`;");
}
