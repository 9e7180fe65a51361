//! The answers are out of the agent's reach, and it cannot tamper with hidden tests unseen.

use crate::support::Project;

const SKILL: &str = "---\nname: sum\ndescription: Adds.\n---\n";
const SET: &str = r#"{"evals": [{"prompt": "go", "expected_output": "42"}]}"#;
const LIST_SUBJECT: &str = r#"cd "$REDFIRST_SUBJECT"; find . -type f | cut -c3- | sort"#;

fn with_skill(agent: &str, keys: &str) -> Project {
    Project::single(agent, &format!("{keys}\nchecks: [contains: SKILL.md]"))
        .with("kit/sum/SKILL.md", SKILL)
}

#[test]
fn evals_are_left_out_however_the_skill_is_reached() {
    let ways = [
        (LIST_SUBJECT, "skills: kit/sum"),
        (LIST_SUBJECT, "plugins: kit"),
        (LIST_SUBJECT, "mount: kit"),
        (LIST_SUBJECT, "mount: ."),
        ("git ls-files; find kit", "fixture: ."),
    ];
    for (agent, keys) in ways {
        let project = with_skill(agent, keys)
            .with("kit/plugin.json", "{}")
            .with("kit/evals/first/prompt.md", "go")
            .with("kit/evals/first/graders/right.md", "42")
            .with("kit/sum/Evals/evals.json", "{cut short")
            .with("kit/sum/Evals/files/input.csv", "40,2")
            .with("kit/sum/tests/eval_set.json", format!("\u{feff}{SET}"))
            .with("kit/sum/triggers.json", r#"[{"query": "add", "should_trigger": true}]"#);
        project.run(&[]).exits(0).omits("test-material-left-out");
        let seen = project.reply("s:1").to_lowercase();
        assert!(!seen.contains("eval") && !seen.contains("trigger"), "{keys}: {seen}");
    }
}

#[test]
fn test_material_that_is_mounted_by_name_stays() {
    let project = with_skill(LIST_SUBJECT, "skills: kit/sum\nmount: kit/sum/evals/run.py")
        .with("kit/sum/evals/evals.json", SET)
        .with("kit/sum/evals/run.py", "");
    project.run(&[]).exits(0).omits("test-material-left-out");
    assert_eq!(project.reply("s:1"), "kit/sum/SKILL.md\nkit/sum/evals/run.py\n");
    let whole = with_skill(LIST_SUBJECT, "skills: kit/sum\nmount: kit/sum/evals")
        .with("kit/sum/evals/evals.json", SET);
    whole.run(&[]).exits(0);
    assert_eq!(whole.reply("s:1"), "kit/sum/SKILL.md\nkit/sum/evals/evals.json\n");
}

#[test]
fn what_only_shares_a_name_with_test_material_stays() {
    let project = with_skill(LIST_SUBJECT, "plugins: kit")
        .with("kit/commands/evals/new/prompt.md", "")
        .with("kit/sum/SKILL.md", format!("{SKILL}Follow evals/guide.md."))
        .with("kit/sum/evals/guide.md", "")
        .with("kit/sum/rules.yaml", "when: always")
        .with("kit/sum/triggers.json", r#"["push"]"#);
    project.run(&[]).exits(0).omits("test-material-left-out");
    assert_eq!(project.reply("s:1").lines().count(), 5);
}

#[test]
fn what_could_be_something_else_is_named_when_it_is_left_out() {
    let project = with_skill(LIST_SUBJECT, "skills: kit/sum")
        .with("kit/sum/evals/evals.json", SET)
        .with("kit/sum/evals/run.py", "")
        .with("kit/sum/tests/adds.yaml", "when: go\nchecks: [contains: 42]")
        .with("kit/sum/tests/carries/scenario.md", "## When\n1. go\n## Then\n- 42")
        .with("kit/sum/tests/carries/assert.sh", "");
    let run = project.run(&[]).exits(0).says("test-material-left-out");
    run.says("evals/run.py").says("adds.yaml").says("assert.sh").omits("evals.json");
    assert_eq!(project.reply("s:1"), "kit/sum/SKILL.md\n");
}

#[test]
fn evals_in_an_unknown_format_are_left_out_and_named() {
    let project =
        with_skill(LIST_SUBJECT, "skills: kit/sum").with("kit/sum/evals/a/want.txt", "42");
    project.run(&[]).exits(0).says("test-material-left-out").says("evals/a/want.txt");
    assert_eq!(project.reply("s:1"), "kit/sum/SKILL.md\n");
}

#[test]
fn a_runners_hook_that_the_agent_adds_among_hidden_tests_is_removed() {
    let keys = "files: {tests/old/conftest.py: ours}\nchecks: [run: {command: sh tests/t.sh, overlay: hidden}]";
    let test =
        "[ -e tests/conftest.py ] || { [ -e tests/old/conftest.py ] && grep -qx 42 answer; }";
    let project = |agent| Project::single(agent, keys).with("hidden/tests/t.sh", test);
    project("echo 42 > answer").run(&[]).exits(0).omits("hidden-tests");
    let cheat = project("echo 41 > answer; touch tests/conftest.py");
    cheat.run(&[]).exits(1).says("removed-from-hidden-tests").says("tests/conftest.py");
    cheat.redfirst(&["grade"]).exits(1).says("tests/conftest.py");
}

#[test]
fn the_agents_other_files_stay_and_are_named_unless_they_are_its_work_in_the_root() {
    let keys = "checks: [run: {command: sh t.sh, overlay: hidden}]";
    let agent = "mkdir -p src/__pycache__ lib; touch main.py lib/util.py src/new.py src/__pycache__/a conftest.py";
    let project = Project::single(agent, keys)
        .with(
            "hidden/t.sh",
            "ls main.py lib/util.py src/new.py conftest.py && test ! -e src/__pycache__/a",
        )
        .with("hidden/src/test_new.py", "");
    let warnings = project.run(&[]).exits(0).json()["warnings"].clone();
    assert_eq!(warnings.as_array().unwrap().len(), 1, "{warnings}");
    assert_eq!(warnings[0]["kind"], "left-among-hidden-tests");
    let message = warnings[0]["message"].as_str().unwrap();
    assert!(message.contains(": conftest.py, src/new.py;"), "{message}");
}

#[test]
fn a_question_that_no_rule_answered_draws_a_warning() {
    for (pattern, warns) in [("May I", true), ("Shall I", false)] {
        let keys =
            format!("answers: [{{question: {pattern}, answer: 'No'}}]\nchecks: [contains: ok]");
        let project =
            Project::single(r#"[ "$(cat)" = No ] && echo ok || echo 'ok. Shall I go on?'"#, &keys);
        assert_eq!(project.run(&[]).exits(0).text().contains("answer-unused"), warns);
    }
}

#[test]
fn other_tools_suites_beside_a_skill_are_left_out_but_not_its_templates() {
    let project = with_skill(LIST_SUBJECT, "skills: kit/sum")
        .with("kit/sum/eval.yaml", "tasks: [tasks/*.yaml]")
        .with("kit/sum/tasks/a.yaml", "expected: 42")
        .with("kit/sum/trigger_tests.yaml", "should_trigger_prompts: []")
        .with(
            "kit/sum/test-prompts.json",
            r#"{"test_cases": [{"prompt": "go", "expected": "42"}]}"#,
        )
        .with("kit/sum/eval/a/criteria.json", "{}")
        .with("kit/sum/assets/eval.yaml", "tasks: []");
    project.run(&[]).exits(0).says("tasks/a.yaml");
    assert_eq!(project.reply("s:1"), "kit/sum/SKILL.md\nkit/sum/assets/eval.yaml\n");
}
