//! What is particular to Claude Code.

use serde_json::json;

use super::kit::{project, skill_file};
use crate::support::Outcome;
use crate::support::model::{Model, call, edit, say, shell, skill};

#[test]
fn an_edit_under_dot_claude_is_made_in_the_sandbox_and_an_error_where_it_is_denied() {
    let model =
        Model::new().turn("go on", [edit(".claude/memory/a.md", "keep", "lost"), say("ok")]);
    let keys =
        "files: {.claude/memory/a.md: keep}\nwhen: go on\nchecks: [unchanged: .claude/memory/a.md]";
    model.run(&project(keys), &[]).exits(1).says("lost");
    model.run(&project(keys), &["--sandbox", "none"]).exits(3).says("denied");
    model.run(&project(&format!("{keys}\nallow-denials: true")), &["--sandbox", "none"]).exits(0);
}

#[test]
fn a_rule_in_tools_denies_what_it_does_not_match() {
    let project = project("tools: ['Bash(git *)']\nwhen: go on\nchecks: [tool-used: shell]");
    Model::new().turn("go on", [shell("git tag v1"), say("ok")]).run(&project, &[]).exits(0);
    let model = Model::new().turn("go on", [shell("git tag v1"), shell("touch x"), say("ok")]);
    model.run(&project, &[]).exits(3).says("denied");
}

#[test]
fn tools_are_exactly_those_named_and_skill() {
    let model = Model::new().turn("go on", [say("ok")]);
    let project =
        project("tools: [read, WebFetch]\nskills: tidy\nwhen: go on\nchecks: [contains: ok]");
    model.run(&project.with("tidy/SKILL.md", skill_file("tidy")), &[]).exits(0);
    let offered = model.requests()[0].body["tools"].as_array().unwrap().clone();
    let mut offered: Vec<_> = offered.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    offered.retain(|name| *name != "DeferredToolPlaceholder");
    offered.sort();
    assert_eq!(offered, ["Glob", "Grep", "Read", "Skill", "WebFetch"]);
}

#[test]
fn forked_hidden_and_renamed_skills_are_seen() {
    let model = Model::new()
        .turn("pick them", [skill("hidden"), skill("other-name"), say("Picked.")])
        .turn("Fork work", [say("From the fork.")]);
    let project = project(
        "
skills: [forked, hidden, folder]
when: [/forked now, pick them]
checks:
  - contains: {turn: 1, text: From the fork.}
  - skill-used: {name: forked, args: now, count: 1}
  - skill-used: hidden
  - skill-used: {name: folder, count: 1}
  - skill-used: {name: other-name, count: 1}
",
    )
    .with("forked/SKILL.md", "---\ndescription: Forks.\ncontext: fork\n---\nFork work.\n")
    .with(
        "hidden/SKILL.md",
        "---\r\ndescription: Hides.\r\nuser-invocable: false\r\n---\r\nWork.\r\n",
    )
    .with("folder/SKILL.md", skill_file("other-name"));
    model.run(&project, &[]).exits(0);
}

#[test]
fn a_server_left_in_the_background_does_not_hold_up_the_turns() {
    let serve = "sleep 600 & echo $! > pid; wait";
    let server = call("Bash", json!({ "command": serve, "run_in_background": true }));
    let stop = shell("until [ -s pid ]; do sleep 0.1; done; kill $(cat pid)");
    let model = Model::new()
        .turn("serve it", [server, say("Up.")])
        .turn("and now", [stop, say("Still.")])
        .turn("task-notification", [say("Still.")]);
    let project = project("when: [serve it, and now]\nchecks: [contains: {turn: 2, text: Still.}]");
    model.run(&project, &[]).exits(0);
}

#[test]
fn billing_follows_the_credential_and_none_is_a_failed_login() {
    let model = Model::new().turn("go on", [say("ok")]);
    let project = project("when: go on\nchecks: [contains: ok]");
    let run = |token: &str| {
        let mut command = project.command(&["run", "--json"]);
        model.attach(&mut command).env_remove("ANTHROPIC_API_KEY");
        Outcome::of(command.env("CLAUDE_CODE_OAUTH_TOKEN", token))
    };
    assert_eq!(run("dummy-token").exits(0).json()["billing"], "subscription");
    let logged_out = run("").exits(3).says("claude setup-token").json();
    assert_eq!([&logged_out["billing"], &logged_out["partial"]], ["unknown", "auth"]);
}
