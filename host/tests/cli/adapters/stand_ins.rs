//! Stand-in programs that replay a recording, and mistakes in setting an agent up.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Outcome, Project, repository};

/// `script` can call `replay`, which prints the recording.
fn stand_in(kind: &str, name: &str, script: &str, keys: &str) -> Project {
    let topics = fs::read_dir(repository().join("host/tests/data/streams").join(kind)).unwrap();
    let mut files = topics.map(|topic| topic.unwrap().path().join(format!("{name}.jsonl")));
    let text = files.find_map(|file| fs::read_to_string(file).ok()).expect(name);
    let program =
        format!("#!/bin/sh\nreplay() {{ cat <<'END'\n{}\nEND\n}}\n{script}\n", text.trim_end());
    let project = Project::bare()
        .with("redfirst.toml", format!("[agents.{kind}]\nprogram = 'bin/stand-in'"))
        .with("bin/stand-in", program)
        .with("scenarios/s.yaml", format!("agent: {kind}\ntrials: 1\ntimeout: 1m\n{keys}"));
    fs::set_permissions(project.path("bin/stand-in"), Permissions::from_mode(0o755)).unwrap();
    project
}

const DONE: &str = "when: go\nchecks: [contains: Done., tool-used: write]";

#[test]
fn a_replay_passes_only_if_it_is_whole_and_exits_well() {
    for kind in ["claude", "codex"] {
        stand_in(kind, "edit", "echo a banner; replay", DONE).run(&[]).exits(0);
        for (script, reason) in [
            ("replay | sed '$d'", "before the end of its turn"),
            ("replay; echo it broke >&2; exit 7", "code 7: it broke"),
            ("echo '{\"type\": \"assis'; replay", "unreadable event"),
            ("true", "before the end of its turn"),
        ] {
            stand_in(kind, "edit", script, DONE).run(&[]).exits(3).says(reason);
        }
    }
}

#[test]
fn claude_may_linger_after_its_result_and_omit_state_events() {
    let keys = "when: [a, b]\nchecks: [equals: {turn: 1, text: one}, equals: {turn: 2, text: two}]";
    stand_in("claude", "two-turns", "replay; sleep 600", keys).run(&[]).exits(0);
    stand_in(
        "claude",
        "two-turns-state",
        "replay | grep -v idle | head -n 6; sleep 600",
        "when: a\nchecks: [contains: one]",
    )
    .run(&[])
    .exits(0);
    let keys = "when: a\nchecks: [contains: main 2, tool-used: Bash, not-contains: sub done]";
    stand_in("claude", "subagent-bg", "read -r turn; replay; cat >/dev/null", keys)
        .run(&[])
        .exits(0);
}

#[test]
fn a_wrapper_may_read_all_of_its_input_first() {
    stand_in("claude", "edit", "cat >/dev/null; replay", DONE).run(&[]).exits(0);
}

#[test]
fn too_few_turns_and_a_plugin_error_are_errors() {
    stand_in("claude", "edit", "replay", "when: [a, b]\nchecks: [contains: Done.]")
        .run(&[])
        .exits(3);
    let project = stand_in("claude", "skill-slash", "replay", "when: a\nchecks: [contains: ok]");
    project.run(&[]).exits(3).says("Path not found");
}

#[test]
fn a_missing_program_or_a_bad_endpoint_stops_the_run_with_the_remedy() {
    let project = stand_in("claude", "edit", "replay", DONE);
    let mut command = project.command(&["run"]);
    Outcome::of(command.env("ANTHROPIC_BASE_URL", "localhost:1"))
        .exits(2)
        .says("ANTHROPIC_BASE_URL");
    project.write("redfirst.toml", "[agents.claude]\nprogram = 'no-such-claude'");
    project.redfirst(&["run"]).exits(2).says("no-such-claude").says("npm install -g");
}

#[test]
fn the_agents_home_is_never_written_through_a_link() {
    for kind in ["claude", "codex"] {
        let outside = Project::bare();
        let step = format!("ln -s \"{}\" ~/.{kind}", outside.root().display());
        stand_in(kind, "edit", "replay", &format!("steps: ['{step}']\n{DONE}"))
            .run(&[])
            .exits(3)
            .says("home");
        assert_eq!(fs::read_dir(outside.root()).unwrap().count(), 0);
    }
}

#[test]
fn a_codex_login_is_copied_without_its_refresh_token_and_redacted() {
    let keys = "when: go\nchecks: [contains: {file: seen, text: ['[redacted:CODEX_ACCESS_TOKEN]', '\"refresh_token\":\"\"']}]";
    let project = stand_in("codex", "edit", "cp \"$CODEX_HOME/auth.json\" seen; replay", keys);
    let login = r#"{"tokens": {"access_token": "dummy-access", "refresh_token": "dummy-refresh"}}"#;
    let home = Project::bare().with("auth.json", login);
    let outcome = Outcome::of(project.command(&["run", "--json"]).env("CODEX_HOME", home.root()));
    assert_eq!(outcome.exits(0).json()["billing"], "subscription");
}
