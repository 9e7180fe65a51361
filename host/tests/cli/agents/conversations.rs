//! `answers`, `mode` and `stop-when` in the real programs.

use serde_json::json;

use super::kit::{AGENTS, EVERY_AGENT, PRESETS, project, skill_file, transcript};
use crate::support::model::{Model, call, offline, say, shell, skill};
use crate::support::{Outcome, Project};

const ASK: &str = "{tool: AskUserQuestion, input: {questions: [{question: 'Which store?', header: Store, \
    multiSelect: false, options: [{label: Files, description: a}, {label: Redis, description: b}]}]}}";

fn play(project: &Project, verb: &str, agent: &str) -> Outcome {
    offline(project, &[verb, "--json", "--agent", agent])
}

#[test]
fn an_answer_in_prose_goes_on_with_the_same_turn() {
    let project = project(
        "when: [go, next]
script: [shell: 'true', 'Go ahead?', shell: touch a, Done., shell: touch b, Bye.]
answers: [{question: 'ahead\\?', answer: 'Yes.'}]
checks:
  - asked: {question: ahead, turn: 1, count: 1}
  - contains: {turn: 1, text: Done}
  - exists: {file: a, turn: 1}
  - tool-used: {command: ^touch, turn: 1, count: 1}
  - tool-used: {command: ^touch b, turn: 2}",
    );
    for agent in EVERY_AGENT {
        play(&project, "prove", agent).exits(0);
        let turns = transcript(&project)["turns"].take();
        assert_eq!(
            turns[0]["answers"],
            json!([{"after_replies": 1, "call": null, "text": "Yes."}])
        );
        let atif = project.redfirst(&["report", "--format", "atif"]).json();
        let said: Vec<_> =
            atif[0]["steps"].as_array().unwrap().iter().map(|it| &it["message"]).collect();
        assert_eq!(said, ["go", "", "Go ahead?", "Yes.", "", "Done.", "next", "", "Bye."]);
        project.redfirst(&["show", "s:1"]).says("user, by `answers`");
    }
}

#[test]
fn an_answer_that_the_model_ignores_is_an_error() {
    let project =
        project("when: go\nanswers: {question: ahead, answer: Fine}\nchecks: [asked: ahead]");
    for agent in AGENTS {
        for (reply, code) in [("ok", 0), ("", 3)] {
            let model = Model::new().turn("Fine", [say(reply)]).turn("go", [say("Go ahead?")]);
            model.run(&project, &["--agent", agent]).exits(code);
        }
    }
}

#[test]
fn a_question_tool_is_answered_or_the_trial_errs() {
    let asking = |rest: &str| {
        project(&format!(
            "when: go\ntools: read\nscript: [{ASK}, ok]\nchecks: [asked: store]\n{rest}"
        ))
    };
    let answered = asking("answers: {question: store, answer: Redis}");
    play(&answered, "prove", "claude").exits(0);
    assert!(transcript(&answered)["tool_calls"][0]["output"].as_str().unwrap().contains("Redis"));
    let other = "answers: {question: colour, answer: Red}";
    play(&asking(other), "run", "claude").exits(3).says("\"unanswered\"").says("Which store?");
    play(&asking(&format!("{other}\nstop-when: [asked: store]")), "run", "claude").exits(0);
}

#[test]
fn a_check_about_questions_puts_the_tool_on_offer() {
    for keys in [
        "checks: [asked: store]",
        "tools: read\nchecks: [tool-used: {name: AskUserQuestion, status: any}]",
        "stop-when: [asked: store]\nchecks: [limits: {tool-calls: 1}]",
    ] {
        play(&project(&format!("when: go\nscript: [{ASK}, ok]\n{keys}")), "run", "claude").exits(0);
    }
    let unasked = project(&format!("when: go\nscript: [{ASK}, ok]\nchecks: [contains: ok]"));
    play(&unasked, "run", "claude").exits(3).says("no such tool");
}

#[test]
fn an_option_is_chosen_by_its_place_or_its_mark() {
    let marked = ASK.replace("label: Redis", "label: Redis (Recommended)");
    let warned = marked.replace("Files", "Files (not-recommended)");
    let rule = |choice| format!("{{question: ., choose: {choice}}}");
    for (ask, rules, chosen) in [
        (&*marked, rule("first"), Some("Files")),
        (&*warned, rule("recommended"), Some("Redis (Recommended)")),
        (ASK, format!("{}, {}", rule("recommended"), rule("first")), Some("Files")),
        (ASK, rule("recommended"), None),
    ] {
        let project = project(&format!(
            "when: go\nscript: [{ask}, ok]\nanswers: [{rules}]\nchecks: [contains: ok]"
        ));
        play(&project, "run", "claude").exits(if chosen.is_some() { 0 } else { 3 });
        assert_eq!(transcript(&project)["turns"][0]["answers"][0]["text"], json!(chosen));
    }
}

#[test]
fn an_agent_can_start_in_a_worktree_that_a_step_made() {
    let keys = "when: go\ncwd: ../side\nfiles: {a: a}\nscript: [shell: touch b, ok]
checks: [run: test -f ../side/b, absent: b]";
    for agent in PRESETS {
        play(&project(&format!("{keys}\nsteps: git worktree add -q ../side")), "run", agent)
            .exits(0);
    }
    play(&project(keys), "run", "claude").exits(3).says("make it in a step");
    for outside in ["..", "../", "../..", "../a/../.."] {
        project(&keys.replacen("../side", outside, 1)).redfirst(&["check"]).exits(2).says("`cwd`");
    }
}

#[test]
fn a_plan_holds_edits_back_until_it_is_approved() {
    let (plan, write) =
        ("{tool: ExitPlanMode}", "{tool: Write, input: {file_path: a, content: x}}");
    let planning = |script: String, answers: &str| {
        let keys = format!(
            "mode: plan\nwhen: go\nscript: [{script}, ok]\nanswers: [{answers}]\nchecks: [exists: a]"
        );
        play(&project(&keys), "run", "claude")
    };
    planning(format!("{plan}, {plan}, {write}, shell: touch b"), "plan: Shorter, plan: approve")
        .exits(0);
    planning(format!("{plan}, {write}"), "plan: Shorter").exits(3).says("denied Write");
    planning(format!("{plan}, {plan}"), "plan: Shorter").exits(3).says("the agent's plan");
    play(&project("mode: plan\nwhen: go\nchecks: [exists: a]"), "run", "codex")
        .exits(2)
        .says("use claude");
}

#[test]
fn a_stop_ends_twenty_steps_within_three_requests() {
    let keys = "skills: tidy\nwhen: [go, more]\nstop-when: [skill-used: tidy]\nchecks: [skill-used: tidy, tool-not-used: {command: ^rm}]";
    let project = project(keys).with("tidy/SKILL.md", skill_file("tidy"));
    for agent in PRESETS {
        let steps = [vec![skill("tidy")], vec![shell("true"); 20], vec![say("ok")]].concat();
        let model = Model::new().turn("go", steps);
        let run = model.run(&project, &["--agent", agent]).exits(0).says("it held until the stop");
        assert_eq!(run.scenario("s")["trials"][0]["stopped"], true);
        assert!(model.requests().len() <= 3, "{agent}: {}", model.requests().len());
        assert!(run.json()["spend_usd"].as_f64().unwrap() > 0.0);
    }
    let regrade = |keys: &str| {
        project.write("scenarios/s.yaml", format!("trials: 1\nagent: copilot\n{keys}"));
        project.redfirst(&["grade", "--json"])
    };
    regrade(&keys.replace("^rm}", "^rm, turn: 2}")).exits(3).says("did not reach turn 2");
    regrade(&keys.replace("stop-when", "requires")).exits(2).says("other `stop-when` today");
}

#[test]
fn a_stop_on_a_file_excuses_the_script() {
    for agent in AGENTS {
        for rest in ["", ", shell: 'true', shell: 'true', ok"] {
            let keys = format!(
                "when: go\nscript: [shell: touch a{rest}]\nstop-when: [exists: a]\nchecks: [exists: a]"
            );
            play(&project(&keys), "prove", agent).exits(0);
        }
    }
}

#[test]
fn a_fixtures_permissions_hold_only_when_asked_for() {
    let settings =
        r#"files: {.claude/settings.json: '{"permissions": {"allow": ["Bash(touch a)"]}}'}"#;
    let keys = format!("{settings}\nwhen: go\nallow-denials: true\nchecks: [exists: a, absent: b]");
    let model = Model::new()
        .turn("go", [shell("touch a"), call("Bash", json!({"command": "touch b"})), say("ok")]);
    model.run(&project(&keys), &[]).exits(1).says("permissions-ignored");
    model
        .run(&project(&format!("{keys}\nmode: own-permissions")), &[])
        .exits(0)
        .omits("permissions-ignored");
}

#[test]
fn codexs_question_tool_is_answered_when_its_turn_ends() {
    let ask = "{tool: request_user_input_async, input: {questions: [{title: 'Which store?', options: [Files, Redis]}]}}";
    let asking = |question: &str| {
        project(&format!(
            "when: go\nscript: [{ask}, Waiting., ok]\nanswers: {{question: {question}, answer: Redis}}\nchecks: [asked: {{question: store, count: 1}}, contains: ok]"
        ))
    };
    play(&asking("store"), "run", "codex").exits(0);
    play(&asking("colour"), "run", "codex").exits(3).says("\"unanswered\"");
}
