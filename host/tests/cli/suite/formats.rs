//! `import` of other tools' formats. Each is shown to be green and red as its own graders would be.

use serde_json::json;

use super::import::scenario;
use crate::support::Project;

/// The agent is a stand-in that runs `$DO`.
fn project(files: &[(&str, &str)]) -> Project {
    let config = "default-agent = 'a'\n[agents.a]\ncommand = 'eval \"$DO\"'\npass-env = ['DO']\n";
    let project = Project::bare().with("redfirst.toml", config);
    let project = project
        .with("skills/tidy/SKILL.md", "---\nname: tidy\n---\n")
        .with("skills/other/SKILL.md", "");
    files.iter().fold(project, |project, (path, text)| project.with(path, text))
}

/// Each row is what the agent does, and the exit code of a run.
#[track_caller]
fn imports_and_runs(files: &[(&str, &str)], rows: &[(&str, i32)]) -> Project {
    let project = project(files);
    project.redfirst(&["import", "."]).exits(0).omits("all of");
    for (work, code) in rows {
        crate::support::Outcome::of(project.command(&["run", "--no-judge"]).env("DO", work))
            .exits(*code);
    }
    project
}

#[test]
fn waza() {
    let suite = "skill: tidy\nconfig: {trials_per_task: 1}\ntasks: ['tasks/*.yaml']
graders: [{type: code, config: {assertions: ['len(output) > 3']}}]";
    let task = "id: a\ninputs: {prompt: go, files: [{path: a.txt}]}\nexpected: {output_contains: [DONE]}
graders: [{type: text, weight: 2, config: {regex_not_match: ['^bad']}}, {type: file, config: {must_exist: [a.txt]}}]";
    let project = imports_and_runs(
        &[
            ("evals/x/eval.yaml", suite),
            ("evals/x/tasks/a.yaml", task),
            ("evals/x/fixtures/a.txt", ""),
        ],
        &[
            ("echo done; echo bad", 0),
            ("echo bad done", 1),
            ("rm a.txt; echo done", 1),
            ("echo else", 1),
        ],
    );
    assert_eq!(scenario(&project, "tidy-a").checks[2].weight, Some(2.0));
}

#[test]
fn vally() {
    let suite = "defaults: {runs: 1}\nenvironment: {skills: [../../skills/tidy], files: [{src: ../in, dest: src}]}
stimuli:
  - name: a
    turns: [one, two]
    graders:
      - {type: output-matches, turn: 0, config: {pattern: '(?i)^TURN 1'}}
      - {type: output-contains, config: {substring: BAD, negate: true}}
      - {type: run-command, config: {command: test, args: [-f, src/a b]}}";
    imports_and_runs(
        &[("evals/x/a.eval.yaml", suite), ("evals/in/a b", "")],
        &[
            ("echo turn $REDFIRST_TURN", 0),
            ("echo turn 1 bad", 1),
            ("echo turn 2", 1),
            ("rm -f src/*; echo turn 1", 1),
        ],
    );
}

#[test]
fn skill_up() {
    let suite = "engine: {name: claude_code, model: {name: haiku}}
cases: {files: [evals/cases/a.yaml], defaults: {expect: {exit_code: 0, must_not_contain: [Bad]}}}";
    let case = "id: a\ninput: {prompt: go}
judge: {type: rule_based, success: [{output_matches: {any: [x+, y+]}}], failure: [{output_contains: {any: [z]}}]}";
    let project = imports_and_runs(
        &[("skills/tidy/evals/eval.yaml", suite), ("skills/tidy/evals/cases/a.yaml", case)],
        &[("echo y bad", 0), ("echo y Bad", 1), ("echo w", 1), ("echo x z", 1)],
    );
    assert_eq!(scenario(&project, "tidy-a").agent.unwrap().model.as_deref(), Some("haiku"));
}

#[test]
fn the_dotnet_validator() {
    let suite = "scenarios:\n- name: a\n  prompt: go\n  setup: {copy_test_files: true}
  assertions: [{type: output_matches, pattern: 'BIN.og'}, {type: file_not_contains, path: a.txt, value: bad}]";
    imports_and_runs(
        &[("tests/tidy/eval.yaml", suite), ("tests/tidy/a.txt", "")],
        &[("test ! -e eval.yaml && echo binlog", 0), ("echo bad > a.txt; echo binlog", 1)],
    );
}

#[test]
fn promptfoo() {
    let config = "providers: [echo]\ntests: [file://evals/tests.yaml]
defaultTest: {vars: {skill: 'file://skills/tidy/SKILL.md'}, assert: [{type: not-icontains, value: BAD}]}";
    let tests = "[{vars: {request: go}, assert: [{type: contains-any, value: 'a1, b1'}]}]";
    imports_and_runs(
        &[("promptfooconfig.yaml", config), ("evals/tests.yaml", tests)],
        &[("echo b1", 0), ("echo b1 bad", 1), ("echo c1", 1)],
    );
}

#[test]
fn promptfoos_files_and_templates_are_not_taken_for_text() {
    let config = "providers: [echo]\ndefaultTest: file://shared.yaml
tests: [{vars: {request: go}, assert: [{type: contains, value: ok}]}]";
    for (shared, code) in [
        ("{type: not-contains, value: ok}", 1),
        ("{type: not-contains, value: 'file://banned.txt'}", 3),
        ("{type: not-contains, value: '{{request}}'}", 3),
        ("{type: llm-rubric, value: {a: b}}", 3),
    ] {
        let shared = format!("assert: [{shared}]");
        imports_and_runs(
            &[("promptfooconfig.yaml", config), ("shared.yaml", &shared)],
            &[("echo ok", code)],
        );
    }
}

#[test]
fn a_search_finds_each_skills_evals_and_nothing_that_git_ignores() {
    let evals = r#"[{"prompt": "go", "expectations": ["It goes."]}]"#;
    let project = project(&[("prompt.md", "x"), (".gitignore", "out"), ("out/evals.json", evals)]);
    for skill in ["a/skills/files", "b/skills/files"] {
        project.write(&format!("{skill}/SKILL.md"), "");
        project.write(&format!("{skill}/evals/evals.json"), evals);
    }
    project.redfirst(&["import", "a"]).exits(0);
    let created = project.redfirst(&["import", ".", "--json"]).exits(0).json()["created"].take();
    assert_eq!(created, json!(["scenarios/files-1-2.yaml"]));
}

#[test]
fn tessl_keeps_its_weights() {
    let criteria =
        r#"{"checklist": [{"name": "a", "description": "It is kind.", "max_score": 10}]}"#;
    let project = imports_and_runs(
        &[("evals/one/criteria.json", criteria), ("evals/one/task.md", "Go.\n")],
        &[],
    );
    let one = scenario(&project, "eval-one");
    assert_eq!(
        json!([one.turns, one.subject.skills, one.judge[0].text, one.judge[0].weight]),
        json!([["Go."], ["skills/other", "skills/tidy"], "It is kind.", 10.0])
    );
}

#[test]
fn a_lost_grader_keeps_a_scenario_from_green_until_it_is_dealt_with() {
    for lost in [
        json!({"assertions": [{"type": "contains", "value": "ok"}, {"type": "sentiment"}]}),
        json!({"assertions": [{"type": "contains", "value": "ok"}, {"type": "contains", "value": "o", "times": 2}]}),
        json!({"assertions": [{"type": "contains", "value": "ok"}], "expected_files": ["a"]}),
        json!({"assertions": [{"type": "contains", "value": "ok"}], "should_not_contain": "a"}),
        json!({"assertions": [{"type": "contains", "value": "ok"}], "expected_skill": ["a", "b"]}),
    ] {
        let mut case = lost;
        case["prompt"] = "go".into();
        let evals = json!([case]).to_string();
        let project = imports_and_runs(
            &[("skills/tidy/evals/evals.json", &evals)],
            &[("echo ok", 3), ("echo no", 1)],
        );
        let text = project.read("scenarios/tidy-1.yaml");
        let dealt_with = regex::regex!("missing-checks:\n.*\n").replace(&text, "");
        project.write("scenarios/tidy-1.yaml", &*dealt_with);
        crate::support::Outcome::of(project.command(&["run"]).env("DO", "echo ok")).exits(0);
    }
}

#[test]
fn a_trigger_set_finds_its_skill_and_stops_when_that_fires() {
    for (path, text) in [
        ("evals/triggers/tidy.json", r#"[{"query": "go", "should_trigger": true}]"#),
        ("evals/tidy-trigger-evals.json", r#"{"should_trigger": [{"text": "go"}]}"#),
        ("evals/tidy/trigger_tests.yaml", "should_trigger_prompts: [{prompt: go}]"),
        ("skills/tidy/triggers.jsonl", r#"{"prompt": "go", "expect": "trigger"}"#),
        (
            "evals/evals.json",
            r#"{"skill_name": "kit", "evals": [{"skill": "tidy", "prompt": "go", "should_trigger": true}]}"#,
        ),
    ] {
        let one = scenario(&imports_and_runs(&[(path, text)], &[]), "tidy-trigger-1");
        assert_eq!(
            json!([one.subject.skills, one.stop_when[0].args.json()]),
            json!([["skills/tidy"], "tidy"])
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_keeps_no_other_out() {
    let project = project(&[
        ("skills/tidy/evals/evals.json", r#"[{"prompt": "go", "expectations": ["It goes."]}]"#),
        ("skills/other/evals/evals.json", "[\n,"),
        ("evals/a/task.toml", ""),
        ("evals/b/eval.yaml", "steps: []"),
        ("evals/b/data.json", "{}"),
    ]);
    let imported = project.redfirst(&["import", "."]).exits(0).says("scenarios/tidy-1.yaml");
    imported
        .says("evals.json:2: not valid JSON")
        .says("a Harbor task")
        .says("eval.yaml: nothing")
        .omits("data.json");
    project.redfirst(&["import", "evals"]).exits(2).says("a Harbor task");
}
