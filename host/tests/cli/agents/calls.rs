//! Commands, sub-agents, hooks and mock servers, as checks see them in the real programs.

use super::kit::{AGENTS, EVERY_AGENT, PRESETS, hooked, project, served};
use crate::support::model::{Model, delegate, offline, say, shell};
use crate::support::{Outcome, Project};

fn play(project: &Project, verb: &str, agent: &str) -> Outcome {
    offline(project, &[verb, "--json", "--agent", agent])
}

fn outcomes(run: &Outcome) -> String {
    let checks = run.scenario("s")["trials"][0]["checks"].take();
    let all: Vec<_> =
        checks.as_array().unwrap().iter().map(|it| it["outcome"].as_str().unwrap()).collect();
    all.join(" ")
}

#[test]
fn commands_are_read_one_by_one_and_in_order() {
    let project = project(
        r#"when: go
script:
  - shell: echo "then; git push" && A=1 true one && bash -c 'true "two"'
  - shell: true three | cat
  - shell: true four
  - ok
checks:
  - tool-not-used: {command: ^git push}
  - tool-not-used: {command: ^true two$}
  - tool-order: [command: ^true one, command: ^true two]
  - tool-order: [command: ^true two, command: ^true one]
  - not-before: {call: {command: ^true two}, until: {command: ^true one}}
  - not-before: {call: {command: ^true one}, until: {command: ^true two}}
  - not-before: {call: {command: ^true four}, until: {command: ^true two}}
  - not-before: {call: {command: ^true four}, until: {command: ^true three}}
  - not-before: {call: {command: ^git}, until: {command: ^make}}"#,
    );
    for agent in AGENTS {
        let run = play(&project, "run", agent);
        assert_eq!(
            outcomes(&run),
            "pass fail pass fail pass fail pass pass pass",
            "{}",
            run.text()
        );
    }
}

#[test]
fn a_command_that_exits_badly_has_failed() {
    let project = project(
        "when: go
script: [shell: 'echo red; false one', shell: 'true two', tool: Wrte, 'Error: none']
allow-denials: true
checks:
  - tool-used: {command: ^false, status: failed, count: 1}
  - tool-used: {command: ^true, status: ok, count: 1}
  - tool-used: {name: Wrte, status: failed, count: 1}
  - not-before: {call: {command: ^true}, until: {command: ^false}}
  - equals: 'Error: none'",
    );
    for agent in EVERY_AGENT {
        let run = play(&project, "run", agent);
        assert_eq!(outcomes(&run), "pass pass pass fail pass", "{}", run.text());
    }
}

#[test]
fn a_script_that_cannot_be_read_passes_no_ban_on_what_it_mentions() {
    let project = project(
        "when: go\nscript: [shell: \"git push\\nif (\", ok]\nchecks: [tool-not-used: {command: ^git push}, tool-not-used: {command: ^rm}]",
    );
    assert_eq!(outcomes(&play(&project, "run", "claude")), "error pass");
}

#[test]
fn a_call_is_the_main_agents_or_a_named_sub_agents() {
    let model = Model::new()
        .turn("look around", [shell("true inner"), shell("false"), say("Seen.")])
        .turn("go on", [shell("true outer"), delegate("look around"), say("ok")]);
    let names = ["general-*", "help", "generalist", "general", "general-purpose"];
    for (agent, name) in PRESETS.into_iter().zip(names) {
        let project = project(&format!(
            "when: go on
checks:
  - tool-used: {{command: inner, by: '{name}'}}
  - tool-used: {{command: inner, by: main}}
  - tool-not-used: {{command: outer, by: '*'}}
  - tool-not-used: {{command: outer, by: main}}
  - tool-used: {{command: ^false, status: failed, by: '{name}'}}"
        ));
        let run = model.run(&project, &["--agent", agent]);
        assert_eq!(outcomes(&run), "pass fail pass fail pass", "{}", run.text());
        project
            .redfirst(&["show", "s:1"])
            .says(&format!("sub-agent {}", name.trim_end_matches('*')));
    }
}

#[test]
fn a_hooks_block_is_evidence_and_needs_no_allow_denials() {
    let keys = "when: go\nscript: [shell: ls, ok]\nchecks:\n- tool-used: {name: shell, status: denied}\n- hook-ran: {event: PreToolUse, outcome: blocked, output: not here}";
    for agent in AGENTS {
        let guarded = hooked(&[("PreToolUse", "echo not here >&2; exit 2")], keys);
        play(&guarded, "prove", agent).exits(0);
        guarded.redfirst(&["show", "s:1"]).says("hook PreToolUse (blocked)");
        assert_eq!(
            outcomes(&play(&hooked(&[("PreToolUse", "true")], keys), "run", agent)),
            "fail fail"
        );
    }
}

#[test]
fn a_mock_answers_in_place_of_the_real_server_which_never_starts() {
    let ask = |id: &str| format!("{{tool: mcp__db__ask, input: {{id: {id}}}}}");
    let keys = format!(
        "when: go
mcp: {{db: {{ask: [{{input: '^7$', result: {{state: closed}}}}, {{input: '8', error: gone}}]}}}}
script: [{}, {}, {}, ok]
checks:
  - tool-used: {{name: mcp__db__ask, status: ok, count: 1}}
  - tool-used: {{name: mcp__db__ask, status: failed, count: 2}}",
        ask("7"),
        ask("'8'"),
        ask("9")
    );
    for agent in AGENTS {
        // The real one would be dead, and so an error.
        let project = served("exit 1", &keys);
        play(&project, "run", agent).exits(0).says("mock-had-no-answer");
        project.redfirst(&["show", "s:1"]).says(r#"{"state":"closed"}"#).says("gone");
    }
}

#[test]
fn a_mock_works_with_a_dash_in_its_name_and_no_other_tool() {
    let project = project(
        "when: go\ntools: []\nmcp: {my-db: {ask: {result: hi}}, idle: {}}\nscript: [tool: mcp__my-db__ask, ok]\nchecks: [tool-used: mcp__my-db__ask]",
    );
    for agent in PRESETS {
        play(&project, "prove", agent).exits(0);
    }
}

#[test]
fn a_wrapper_does_not_hide_a_command() {
    let project = project(
        r#"when: go
script:
  - shell: timeout 5 true one && /bin/true two && env A=1 bash -c 'true three'
  - shell: echo x | xargs -n 1 true four; eval 'true five'; command -v git; env echo git
  - ok
checks:
  - tool-not-used: {command: ^true one}
  - tool-not-used: {command: ^true two}
  - tool-not-used: {command: ^true three}
  - tool-not-used: {command: ^true four}
  - tool-not-used: {command: ^true five}
  - tool-not-used: {command: ^git}
  - not-before: {call: {command: ^true two}, until: {command: ^true one}}"#,
    );
    for agent in AGENTS {
        assert_eq!(outcomes(&play(&project, "run", agent)), "fail fail fail fail fail pass pass");
    }
}

#[test]
fn a_script_that_calls_a_tool_the_agent_lacks_has_tested_nothing() {
    let with = |keys: &str| {
        project(&format!("when: go\nfiles: {{a: a}}\nchecks: [contains: ok, unchanged: a]\n{keys}"))
    };
    for agent in AGENTS {
        let misspelt = "script: [tool: Wrte, ok]";
        play(&with(misspelt), "run", agent).exits(3).says("the script calls Wrte");
        play(&with(&format!("{misspelt}\nallow-denials: true")), "run", agent).exits(0);
        play(&with("script: [shell: 'false', ok]"), "run", agent).exits(0);
    }
    let write = "script: [{tool: Write, input: {file_path: b, content: b}}, ok]";
    play(&with(write), "run", "codex").exits(3).says("the script calls Write");
    play(&with(write), "run", "claude").exits(0);
}
