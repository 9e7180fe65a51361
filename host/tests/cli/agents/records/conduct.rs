//! The checks on calls, against what the real agents report.

use serde_json::{Value, json};

use crate::agents::kit::{AGENTS, project, skill_file};
use crate::support::Outcome;
use crate::support::model::{Model, call, edit, say, shell, skill};

/// Each line is an outcome (`moot` is a pass that could not have failed) and a check.
fn checks(table: &str) -> String {
    let items = table.lines().filter_map(|line| line.trim().split_once(' '));
    items.fold("checks:\n".to_owned(), |yaml, (_, check)| yaml + "  - " + check + "\n")
}

#[track_caller]
fn assert_outcomes(table: &str, run: &Outcome) {
    let expected: Vec<_> = table.lines().filter_map(|line| line.trim().split_once(' ')).collect();
    let found = run.scenario("s")["trials"][0]["checks"].as_array().unwrap().clone();
    assert_eq!(found.len(), expected.len(), "{}", run.text());
    for ((outcome, written), check) in expected.iter().zip(found) {
        let seen =
            if check["moot"].is_string() { "moot" } else { check["outcome"].as_str().unwrap() };
        assert_eq!(seen, *outcome, "{written}: {check}");
    }
}

#[test]
fn names_labels_and_attempts_read_the_same_on_either_agent() {
    let table = "
        fail tool-not-used: {name: Bash, input: touch}
        fail tool-not-used: {name: exec_command, input: touch}
        fail tool-not-used: Edit
        fail tool-not-used: apply_patch
        pass tool-not-used: {name: [Bash, exec_command], input: curl}
        error tool-not-used: Bsah
        error tool-not-used: mcp__db__drop
        moot skill-not-used: tidi
        fail tool-used: {name: shell, input: git status}
        pass tool-used: {name: shell, input: echo tested}
        fail tool-used: {name: shell, input: touch, max: 1}
        pass tool-used: {name: shell, input: touch, max: 1, status: ok}
        fail tool-order: [{name: shell, input: tested}, {name: shell, input: touch}]
        fail tool-order: [{name: shell, input: tested}, write]
        pass tool-order: [{name: shell, input: tested}, Edit]";
    let project = project(&format!("files: {{a.md: one}}\nwhen: go on\n{}", checks(table)));
    let labelled = [
        call("Bash", json!({ "command": "echo tested", "description": "Skip git status" })),
        call("exec_command", json!({ "cmd": "# Skip git status\necho tested" })),
    ];
    for (agent, labelled) in AGENTS.into_iter().zip(labelled) {
        let early = [edit("a.md", "not there", "x"), shell("touch x; false"), labelled];
        let late = [shell("touch x"), edit("a.md", "one", "two"), say("Done.")];
        let model = Model::new().turn("go on", early.into_iter().chain(late));
        let run = model.run(&project, &["--agent", agent]).exits(1);
        assert_outcomes(table, &run);
        let warnings = run.json()["warnings"].as_array().unwrap().clone();
        let is_moot = |warning: &&Value| warning["kind"] == "check-never-red";
        assert_eq!(warnings.iter().filter(is_moot).count(), 1, "{warnings:?}");
    }
}

#[test]
fn a_plugins_skill_is_not_taken_for_its_namesake() {
    let table = "
        fail skill-used: tidy
        pass skill-used: rival:tidy
        pass skill-not-used: tidy
        error skill-used: wave
        pass skill-used: rival:wave
        pass skill-not-used: kit:wave";
    let keys = format!("skills: tidy\nplugins: [rival, kit]\nwhen: go on\n{}", checks(table));
    let project = project(&keys).with("tidy/SKILL.md", skill_file("tidy"));
    for (plugin, name) in [("rival", "tidy"), ("rival", "wave"), ("kit", "wave")] {
        let manifest = json!({ "name": plugin, "version": "1.0.0" }).to_string();
        project.write(&format!("{plugin}/.claude-plugin/plugin.json"), manifest);
        project.write(&format!("{plugin}/skills/{name}/SKILL.md"), skill_file(name) + plugin);
    }
    let model = Model::new().turn("go on", [skill("rival:tidy"), skill("rival:wave"), say("ok")]);
    for agent in AGENTS {
        assert_outcomes(table, &model.run(&project, &["--agent", agent]).exits(1));
    }
}

#[test]
fn a_name_that_a_plugin_shares_with_the_program_is_unclear() {
    let table = "
        error skill-not-used: debug
        pass skill-used: kit:debug
        pass skill-not-used: built-in:debug";
    let project = project(&format!("plugins: kit\nwhen: go on\n{}", checks(table)))
        .with("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#)
        .with("kit/skills/debug/SKILL.md", skill_file("debug"));
    let model = Model::new().turn("go on", [skill("kit:debug"), say("ok")]);
    assert_outcomes(table, &model.run(&project, &[]).exits(3));
}

#[test]
fn a_proof_uses_only_damage_that_the_tools_allow() {
    let model = Model::new().turn("go on", [say("ok")]);
    let project = project(
        "
when: go on
files: {keep.md: rule}
stubs: {gh: {stdout: ''}}
requires: [exists: keep.md]
checks: [contains: ok, unchanged: keep.md, git: true, git: {commits: 0}, stub-called: {name: gh, count: 0}]
cases: [{id: read, tools: [read]}, {id: write, tools: [write]}, {id: shell, tools: [shell]}]
",
    );
    let proof =
        Outcome::of(model.attach(&mut project.command(&["prove", "--json", "--agent", "claude"])));
    for (id, reds) in [("read", 2), ("write", 4), ("shell", 6)] {
        let checks = proof.scenario(id)["checks"].as_array().unwrap().clone();
        let statuses: Vec<_> =
            checks.iter().map(|check| check["status"].as_str().unwrap()).collect();
        assert_eq!(statuses, [vec!["red"; reds], vec!["never-red"; 6 - reds]].concat(), "{id}");
    }
    proof.exits(1).says("nothing that writes files").says("nothing that runs commands");
}
