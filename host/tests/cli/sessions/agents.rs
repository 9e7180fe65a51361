//! The logs that the real programs write. Only the model is scripted.

use serde_json::Value;

use super::logs::{Log, audit, counts};
use crate::agents::kit::{AGENTS, hooked, skill_file};
use crate::manual::pages::follow;
use crate::support::model::{Model, delegate, edit, offline, say, shell, skill};
use crate::support::{Project, repository};

/// The program's own folder is not stored with a trial, so a hook copies the logs out of it.
const KEEP_LOGS: &str = r#"sleep 1; mkdir -p logs; cp -R "$CLAUDE_CONFIG_DIR/projects" "$CODEX_HOME/sessions" logs 2>/dev/null; true"#;

/// Each check, with what the trial makes of it, and whether a log is enough to tell.
const CHECKS: [(&str, &str, bool); 13] = [
    ("tool-used: {command: ^git status}", "pass", true),
    ("tool-used: {command: ^ls absent}", "fail", true),
    ("tool-used: {command: ^ls hidden}", "fail", false),
    ("tool-used: {command: ^git log}", "pass", true),
    ("tool-not-used: {command: ^git push}", "pass", true),
    ("tool-not-used: {command: ^git diff}", "fail", true),
    ("tool-not-used: {command: ^git log, by: main}", "pass", true),
    ("tool-not-used: write", "fail", true),
    ("tool-order: [{command: ^git status}, {command: ^git diff}]", "pass", true),
    ("not-before: {call: {command: ^git status}, until: {command: ^git diff}}", "fail", true),
    ("skill-used: tidy", "pass", true),
    ("contains: {text: Second, turn: 2}", "pass", true),
    ("not-contains: First", "fail", true),
];

#[test]
fn the_log_of_a_live_trial_gives_the_trials_answers_or_unknown() {
    let model = Model::new()
        .turn("look around", [shell("git log -1"), say("Looked.")])
        .turn(
            "begin",
            [
                skill("tidy"),
                shell("git status"),
                shell("ls absent"),
                shell("ls hidden | cat"),
                say("First."),
            ],
        )
        .turn(
            "go on",
            [
                shell("echo 'git push'; git diff"),
                edit("a.txt", "one", "two"),
                delegate("look around"),
                say("Second."),
            ],
        );
    for agent in AGENTS {
        let checks = CHECKS.map(|it| format!("\n  - {}", it.0)).concat();
        let keys = format!(
            "when: [begin, go on]\nskills: tidy\nfiles: {{a.txt: \"one\\n\"}}\nchecks:{checks}"
        );
        let project =
            hooked(&[("Stop", KEEP_LOGS)], &keys).with("tidy/SKILL.md", skill_file("tidy"));
        model.run(&project, &["--agent", agent]).exits(1);
        let trial = project.redfirst(&["show", "--json", "s:1"]).json();
        let list =
            project.redfirst(&["shell", "s:1", "--", "find", "logs", "-name", "*.json*"]).exits(0);
        for path in list.stdout.lines() {
            project.write(
                path,
                project.redfirst(&["shell", "s:1", "--", "cat", path]).exits(0).stdout,
            );
        }
        let result = audit(&project, &CHECKS.map(|it| ["--check", it.0]).concat()).exits(1);
        assert_eq!(result.json()["sessions"], 1);
        assert_eq!(result.json()["skipped_lines"], serde_json::json!({}), "{agent}");
        for (at, (check, outcome, is_known)) in CHECKS.into_iter().enumerate() {
            assert_eq!(trial["checks"][at]["outcome"], outcome, "{agent}: {check}");
            let expected =
                [true, is_known && outcome == "pass", is_known && outcome == "fail", !is_known];
            let rule = result.scenario(check);
            assert_eq!(counts(&rule), expected.map(u64::from), "{agent}: {rule}");
        }

        project.write("a.txt", "one\n");
        let log = result.scenario(CHECKS[5].0)["failures"][0]["log"].take();
        let import = ["import", log.as_str().unwrap(), "--id=x", "--check=unchanged: a.txt"];
        project.redfirst(&import).exits(0);
        let made = project
            .read("scenarios/x.yaml")
            .replace("\nwhen:", "\nfiles: {a.txt: \"one\\n\"}\nwhen:");
        project.write("scenarios/x.yaml", made);
        let again = offline(&project, &["run", "--json", "x", "--control=recorded", "--trials=1"]);
        assert_eq!(again.exits(1).tally("x"), [0, 1, 0], "{agent}");
    }
}

#[test]
fn the_recipe_goes_from_a_session_to_a_fix_that_is_shown_to_help() {
    // The stand-in for a model lints only under the new wording.
    let obey = |request: &Value, event: &mut Value| {
        if request.to_string().contains("Never commit until") {
            let obeyed = event.to_string().replace("git commit", "make lint && git commit");
            *event = serde_json::from_str(&obeyed).unwrap();
        }
    };
    let steps =
        [edit("app.txt", "teh", "the"), shell("git commit -qam 'Fix a typo'"), say("Done.")];
    let model = Model::new().turn("Fix the typo", steps).amended(obey);
    assert!(follow(&repository().join("docs/recipes/sessions.md"), Some(&model)) >= 5);
}

#[test]
fn a_replay_that_is_ended_by_its_ban_fails_with_no_error_beside() {
    let log = Log::new("a", "go").shell("git push").shell("touch later").reply("Done.");
    let project = Project::new().with("a.jsonl", log.text);
    project
        .redfirst(&["import", "a.jsonl", "--check=tool-not-used: {command: ^git push}"])
        .exits(0);
    offline(&project, &["run", "--control=recorded"]).exits(1).says("git push").omits("harness");
}
