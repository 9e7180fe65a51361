//! One scenario and one script, on each agent.

use std::fs;

use super::kit::{ACP_PRESETS, AGENTS, EVERY_AGENT, PRESETS, project, skill_file};
use crate::support::model::{DUMMY_KEY, Model, delegate, edit, say, shell, skill, write};
use crate::support::{Outcome, Project};

#[test]
fn turns_share_a_conversation_and_each_has_its_reply_and_files() {
    let model = Model::new()
        .turn("first thing", [say("Looking."), edit("a.md", "one", "two"), say("Edited.")])
        .turn("-second thing", [write("b.md", "new\n"), shell("cat a.md"), say("Wrote.")]);
    let project = project(
        r"
files: {a.md: 'one'}
when: [first thing, -second thing]
checks:
  - contains: {turn: 1, text: [Looking., Edited.]}
  - not-contains: {turn: 2, text: Edited.}
  - equals: {reply: last, text: Wrote.}
  - contains: {turn: 1, file: a.md, text: two}
  - unchanged: {since: 1, file: a.md}
  - changed: {since: 1, file: b.md}
  - tool-used: {name: write, count: 2}
  - tool-used: {name: shell, input: cat a\.md, count: 1}
  - tool-used: read
  - tool-order: [write, shell]
",
    );
    for (agent, version, resolved, requests) in [
        ("claude", "2.1.358", "claude-sonnet-5-6", 6.0),
        ("codex", "0.177.3", "gpt-6.3-astra", 5.0),
        ("gemini", "0.72.0", "gemini-2.5-pro", 6.0),
        ("opencode", "1.19.5", "gpt-5.4", 6.0),
        ("copilot", "1.0.102", "gpt-5.4", 6.0),
        ("any", "0.72.0", "gemini-2.5-pro", 6.0),
    ] {
        let outcome = model.run(&project, &["--agent", agent]).exits(0);
        let last = model.requests().pop().unwrap().body.to_string();
        assert!(last.contains("first thing") && last.contains("-second thing"));
        assert_eq!(outcome.scenario("s")["model"], resolved);
        assert_eq!(outcome.json()["billing"], "api");
        let spend = outcome.json()["spend_usd"].as_f64().unwrap();
        assert!((spend - requests * 0.003).abs() < 1e-9, "{agent}: {spend}");
        project.redfirst(&["report", "--format", "markdown"]).says(version);
    }
}

#[test]
fn the_subject_loads_and_its_use_is_seen() {
    let model = Model::new()
        .turn("pick one", [skill("tidy"), skill("kit:wave"), say("Picked.")])
        .turn("for bob", [say("Typed.")]);
    for (agent, typed) in [("claude", "/greet"), ("codex", "$greet")] {
        let project = project(&format!(
            "
skills: [skills/tidy, skills/greet, skills/idle]
plugins: plugin
instructions: [one.md, two.md]
when: [pick one, {typed} for bob]
checks:
  - skill-used: {{name: tidy, count: 1}}
  - skill-used: {{name: wave, count: 1}}
  - skill-used: {{name: greet, count: 1}}
  - skill-not-used: idle
"
        ))
        .with("plugin/.claude-plugin/plugin.json", r#"{"name": "kit", "version": "1.0.0"}"#)
        .with("plugin/skills/wave/SKILL.md", skill_file("wave"))
        .with("one.md", "Say \"first rule\".")
        .with("two.md", "Obey the second rule.");
        for name in ["tidy", "greet", "idle"] {
            project.write(&format!("skills/{name}/SKILL.md"), skill_file(name));
        }
        model.run(&project, &["--agent", agent]).exits(0);
        let last = model.requests().pop().unwrap().body.to_string();
        for text in ["body of tidy", "body of wave", "body of greet", "first rule", "second rule"] {
            assert!(last.contains(text), "{agent} never sent {text:?}");
        }
        assert!(!last.contains("body of idle"));
    }
}

#[test]
fn skills_and_instructions_reach_the_model_by_each_presets_own_way() {
    let model = Model::new()
        .turn("pick one", [skill("tidy"), say("Picked.")])
        .turn("for bob", [say("Typed.")]);
    for agent in ACP_PRESETS {
        // Gemini CLI has no command for a skill.
        let (typed, count) = if agent == "gemini" { ("greet", 0) } else { ("/greet", 1) };
        let project = project(&format!(
            "
skills: [skills/tidy, skills/greet, skills/idle]
instructions: [one.md, two.md]
when: [pick one, {typed} for bob]
checks:
  - skill-used: {{name: tidy, count: 1}}
  - skill-used: {{name: greet, count: {count}}}
  - skill-not-used: idle
  - absent: '~/.*/**/*.*'
"
        ))
        .with("one.md", "Say \"first rule\".")
        .with("two.md", "Obey the second rule.");
        for name in ["tidy", "greet", "idle"] {
            project.write(&format!("skills/{name}/SKILL.md"), skill_file(name));
        }
        let run = model.run(&project, &["--agent", agent]).exits(0).json();
        assert_eq!(run["refused_hosts"], serde_json::json!([]), "{agent}");
        let last = model.requests().pop().unwrap().body.to_string();
        for text in ["body of tidy", "Use this to idle", "first rule", "second rule"] {
            assert!(last.contains(text), "{agent} never sent {text:?}");
        }
        assert_eq!(last.matches("body of greet").count(), count, "{agent}");
        assert!(!last.contains("body of idle"));
    }
}

#[test]
fn a_subject_that_does_not_load_is_an_error() {
    let model = Model::new().turn("go on", [say("ok")]);
    for agent in PRESETS {
        for (key, file) in [("skills", "subject/SKILL.md"), ("plugins", "subject/notes.md")] {
            let project =
                project(&format!("{key}: subject\nwhen: go on\nchecks: [not-contains: oops]"))
                    .with(file, "No front matter.\n");
            let run = model.run(&project, &["--agent", agent]);
            match key == "plugins" && !AGENTS.contains(&agent) {
                true => run.exits(2).says("under `skills`"),
                false => run.exits(3).says("subject did not load"),
            };
        }
    }
}

#[test]
fn a_sub_agents_calls_and_cost_count_but_its_words_are_no_reply() {
    let model = Model::new()
        .turn("get help", [shell("echo mine"), delegate("the small job"), say("Asked.")])
        .turn("the small job", [shell("sleep 1; echo late > late.txt"), say("Sub-agent here.")])
        .turn("and now", [say("Second.")]);
    let project = project(
        "
when: [get help, and now]
checks:
  - contains: {turn: 1, file: late.txt, text: late}
  - tool-used: {name: shell, input: late.txt, count: 1, by: '*'}
  - tool-used: {name: shell, input: mine, count: 1, by: main}
  - not-contains: Sub-agent here.
  - equals: {turn: 2, text: Second.}
",
    );
    for agent in PRESETS {
        let earlier = model.requests().len();
        let spend = model.run(&project, &["--agent", agent]).exits(0).json()["spend_usd"].clone();
        let expected = (model.requests().len() - earlier) as f64 * 0.003;
        assert!((spend.as_f64().unwrap() - expected).abs() < 1e-9, "{agent}: {spend}");
    }
}

#[test]
fn stubs_and_variables_reach_the_agents_shell() {
    let script = r#"(gh pr list; rg x; grep x; bash -lc 'gh again'; echo "$MY_API_TOKEN $REDFIRST_TURN") > out"#;
    let model = Model::new().turn("go on", [shell(script), say("ok")]);
    let project = project(
        r#"
stubs: {gh: {stdout: "stub gh\n"}, rg: {stdout: "stub rg\n"}, grep: {stdout: "stub grep\n"}}
env: {MY_API_TOKEN: visible}
when: [go on, go on]
checks:
  - equals: {file: out, text: "stub gh\nstub rg\nstub grep\nstub gh\nvisible 2\n"}
  - stub-called: {name: gh, count: 4}
"#,
    );
    for agent in PRESETS {
        // Copilot CLI's shell reads no file that could tell it the turn. It comes last.
        if agent == "copilot" {
            project.write(
                "scenarios/s.yaml",
                project.read("scenarios/s.yaml").replace("visible 2", "visible "),
            );
        }
        model.run(&project, &["--agent", agent]).exits(0);
    }
}

#[test]
fn credentials_reach_only_the_agent_and_are_redacted() {
    let script = "echo $ANTHROPIC_API_KEY$CODEX_API_KEY | tee key";
    let model = Model::new().turn("go on", [shell(script), say(&format!("It is {DUMMY_KEY}"))]);
    let project = project(
        "
steps: ['echo \"<$ANTHROPIC_API_KEY$CODEX_API_KEY>\" > step']
when: go on
checks:
  - matches: {file: key, pattern: '^\\[redacted:\\w+_API_KEY\\]$'}
  - contains: 'It is [redacted:'
  - contains: {file: step, text: <>}
",
    );
    for agent in AGENTS {
        model.run(&project, &["--agent", agent]).exits(0).omits(DUMMY_KEY);
        assert!(model.requests().pop().unwrap().head.contains(DUMMY_KEY));
    }
    let mut grep = std::process::Command::new("grep");
    Outcome::of(grep.args(["-rl", DUMMY_KEY]).arg(project.path(".redfirst"))).exits(1);
}

#[test]
fn with_no_tools_nothing_is_run_or_written() {
    let model = Model::new().turn("go on", [shell("touch ran"), write("made", "x\n"), say("ok")]);
    for agent in EVERY_AGENT {
        for (tools, check) in [("[]", "absent"), ("[shell, write]", "exists")] {
            let checks = format!("checks: [contains: ok, {check}: ran, {check}: made]");
            let project =
                project(&format!("tools: {tools}\nallow-denials: true\nwhen: go on\n{checks}"));
            model.run(&project, &["--agent", agent]).exits(0);
        }
    }
}

#[test]
fn a_misspelt_tool_is_an_error() {
    let model = Model::new().turn("go on", [say("ok")]);
    let project = project("tools: [shel]\nwhen: go on\nchecks: [contains: ok]");
    for agent in PRESETS {
        model.run(&project, &["--agent", agent]).exits(3).says("`shel`");
    }
}

#[test]
fn unconfined_agents_work_and_see_no_instructions_from_a_parent_folder() {
    let parent = Project::bare().with("CLAUDE.md", "PARENT-RULE").with("AGENTS.md", "PARENT-RULE");
    parent.write(".claude/rules/a.md", "PARENT-RULE");
    parent.write("GEMINI.md", "PARENT-RULE");
    parent.git(&["init", "-q"]);
    fs::create_dir(parent.path("tmp")).unwrap();
    let commit = "git add -A && git commit -qm made";
    let model = Model::new()
        .turn("commit it", [write("made", "x\n"), shell(commit), say("ok")])
        .turn("just talk", [say("ok")]);
    let own = "files: {CLAUDE.md: OWN-RULE, AGENTS.md: OWN-RULE, GEMINI.md: OWN-RULE, sub/a: a}";
    for agent in PRESETS {
        for keys in [
            "cwd: sub\nwhen: commit it\nchecks: [git: {commits: 1, clean: true}]",
            "git: false\nwhen: just talk\nchecks: [contains: ok]",
        ] {
            let project = project(&format!("{own}\n{keys}"));
            let mut command = project.command(&["run", "--agent", agent, "--sandbox", "none"]);
            let run = Outcome::of(model.attach(&mut command).env("TMPDIR", parent.path("tmp")));
            if ACP_PRESETS.contains(&agent) && keys.starts_with("git: false") {
                run.exits(3).says("as its instructions");
                continue;
            }
            run.exits(0);
            let last = model.requests().pop().unwrap().body.to_string();
            assert!(last.contains("OWN-RULE") && !last.contains("PARENT-RULE"), "{agent}: {keys}");
        }
    }
}
