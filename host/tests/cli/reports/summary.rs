//! What a run prints: its summary, its progress and its annotations.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{BINARY, Outcome, Project, hostile_project, lettered, scenario};

fn closing(outcome: &Outcome) -> &str {
    outcome.stdout.lines().last().unwrap()
}

fn on_github(project: &Project, args: &[&str]) -> Outcome {
    let mut command = project.command(args);
    Outcome::of(command.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", project.root()))
}

#[test]
fn a_failure_needs_no_second_command() {
    let keys = "bar: 3/3\nfiles: {keep.md: \"do not retry\\n\"}\nchecks:\n  - unchanged: keep.md";
    let project = Project::single("[ $REDFIRST_TRIAL = 2 ] || echo do retry > keep.md", keys)
        .with("scenarios/t.yaml", lettered("pfp", 2, ""));
    let outcome = project.redfirst(&["run"]).exits(1).says("○●○").says("1/3, needs 3/3");
    let outcome = outcome.says("trials 1, 3: unchanged   scenarios/s.yaml:6");
    let outcome = outcome.says("- do not retry").says("+ do retry").says("more: redfirst show s:1");
    let outcome = outcome.says(", seed ").omits("\x1b");
    assert_eq!(closing(&outcome), "RED  2 scenarios: 1 green (1 flaky), 1 red");
    assert_eq!(outcome.stderr.matches("/6] ").count(), 0);
    let verbose =
        project.redfirst(&["run", "--verbose"]).says("red-line    1 red\ncapability  1 green");
    assert_eq!(verbose.stderr.matches("/6] ").count(), 6);
}

#[test]
fn a_green_run_says_nothing_that_needs_no_action() {
    let project = Project::new().with("scenarios/s.yaml", lettered("ppp", 3, ""));
    let text = project.redfirst(&["run"]).exits(0).stdout;
    let expected =
        regex::regex!(r"\AGREEN  s  ●●●  3/3  [\d.]+ m?s\n\nGREEN  1 scenario: 1 green\n\z");
    assert!(expected.is_match(&text), "{text}");
    project.redfirst(&["report", "-v"]).says("failure rate < 63.2%").says("seed");
    project.redfirst(&["run", "--sandbox", "none"]).exits(0).says("unconfined");
}

#[test]
fn colour_is_used_only_where_it_is_wanted() {
    let project = Project::new().with("scenarios/s.yaml", lettered("p", 1, ""));
    let forced = || {
        let mut command = project.command(&["run"]);
        command.env("CLICOLOR_FORCE", "1");
        command
    };
    Outcome::of(&mut forced()).exits(0).says("\x1b[32m");
    Outcome::of(forced().env("NO_COLOR", "1")).exits(0).omits("\x1b");
}

/// What the command prints on a terminal that is 60 columns wide.
fn on_terminal(project: &Project, args: &[&str]) -> Outcome {
    let spawn = "import pty, sys; pty.spawn(['sh', '-c', 'stty cols 60 rows 24; exec \"$@\"', 'sh'] + sys.argv[1:])";
    let (redfirst, mut terminal) = (project.command(&[]), Command::new("python3"));
    terminal.args(["-c", spawn, BINARY]).args(args);
    terminal.env_clear().envs(redfirst.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Outcome::of(terminal.env("TERM", "xterm").current_dir(project.root()).stdin(Stdio::null()))
}

#[test]
fn progress_is_live_on_a_terminal() {
    let keys =
        "trials: 2\nchecks: [contains: ok]\ninstructions: a.md\ncontrols: {off: {env: {OFF: x}}}";
    let agent = r#"sleep 0.1; [ -z "$OFF" ] && grep ok "$REDFIRST_SUBJECT/a.md"; echo"#;
    let project = Project::single(agent, keys).with("a.md", "- Say ok.\n");
    on_terminal(&project, &["run"]).says("0/2").says("\x1b[2K").omits("[1/2]").says("GREEN");
    for study in [&["ab", "--control", "off"][..], &["cover"]] {
        on_terminal(&project, study).says("░").says(" of about ");
    }
    let head = json!({"type": "session_meta", "payload": {"id": "a", "cwd": "/"}});
    on_terminal(&project.with("a.jsonl", head.to_string()), &["audit", "a.jsonl"])
        .says("0/1 sessions");
}

#[test]
fn text_is_wrapped_to_a_terminal_and_left_whole_elsewhere() {
    let (words, project) = ("word ".repeat(30), Project::new());
    project.write("scenarios/s.yaml", lettered("f", 1, &format!("known-red: {words}")));
    project.redfirst(&["run"]).says(words.trim());
    for args in [&["report"][..], &["doctor"], &["oracle", "list"], &["import", "scenarios"]] {
        let shown = anstream::adapter::strip_str(&on_terminal(&project, args).stdout).to_string();
        let is_long = |line: &&str| {
            line.chars().count() > 60 && !line.contains(['/', '|']) && !line.contains("redfirst ")
        };
        assert_eq!(shown.lines().find(is_long), None, "{args:?}");
    }
    on_terminal(&project, &["report", "--json"]).says(words.trim());
}

#[test]
fn known_red_excuses_a_red_and_nothing_else() {
    let marked = |letters| {
        Project::new().with("scenarios/s.yaml", lettered(letters, 1, "known-red: no stemming"))
    };
    let outcome = marked("f").redfirst(&["run"]).exits(0).says("known-red: no stemming");
    assert_eq!(closing(&outcome), "GREEN  1 scenario: 1 red (1 known)");
    marked("e").redfirst(&["run"]).exits(3).says("1 error");
    let outgrown = marked("p");
    outgrown.redfirst(&["run"]).exits(0).says("remove the marker");
    assert_eq!(outgrown.run(&["--strict"]).exits(1).json()["verdict"], "red");
}

#[test]
fn the_closing_line_says_all_only_when_nothing_was_left_out() {
    let exists = "checks: [exists: a.md]";
    let project = Project::new()
        .with("a.md", "a")
        .with("scenarios/s.yaml", exists)
        .with("scenarios/t.yaml", exists);
    assert_eq!(closing(&project.redfirst(&["check"]).exits(0)), "GREEN  all 2 scenarios are green");
    project.write("scenarios/t.yaml", "checks: [exists: a.md, {run: nolint ., needs: nolint}]");
    let outcome = project.redfirst(&["check"]).exits(0).says("nolint");
    assert_eq!(closing(&outcome), "GREEN  2 scenarios: 2 green; 1 check skipped");

    let no_static = Project::new().with("scenarios/s.yaml", lettered("p", 1, ""));
    assert!(closing(&no_static.redfirst(&["check"]).exits(0)).contains("no check was run"));
}

#[test]
fn a_check_that_every_trial_skips_is_counted_once() {
    let keys =
        "trials: 3\nchecks: [contains: ok, {run: a, needs: nolint}, {run: b, needs: nolint}]";
    assert_eq!(Project::single("echo ok", keys).run(&[]).exits(0).json()["skipped"], 2);
}

#[test]
fn a_suite_of_cases_tells_misses_from_spurious_output() {
    let cases = "cases:
      - {id: hit, class: positive, category: A, when: x, expected: {contains: x}}
      - {id: miss, class: positive, category: A, when: y, expected: {contains: x}}
      - {id: noisy, class: negative, category: B, when: x, expected: {not_contains: x}}";
    let project = Project::single("cat", cases)
        .with("scenarios/t.yaml", lettered("pfp", 2, "class: positive"));
    let outcome =
        project.redfirst(&["run"]).exits(1).says("precision 0.667, recall 0.667, F1 0.667");
    outcome
        .says("1: miss\n")
        .says("1: noisy\n")
        .says("3 of 4 scenarios")
        .says("hangs on one trial  t\n");
    let standing = &project.redfirst(&["report", "--json"]).json()["standing"];
    assert_eq!(standing["categories"]["A"], json!({ "green": 1, "red": 1, "undecided": 0 }));
}

#[test]
fn an_agent_cannot_steer_the_terminal_or_the_runner() {
    let project = hostile_project();
    for args in [&["run"][..], &["show"], &["report", "--format", "markdown"]] {
        let outcome = project.redfirst(args).says("error::forged").omits("##[");
        let text = outcome.omits("\x1b").omits("\u{202e}").omits("\u{1}").text();
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
    }
    let text = on_github(&project, &["run"]).exits(1).stdout;
    let orders: Vec<_> = text.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert_eq!(orders.len(), 1, "{text}");
    assert!(
        orders[0].starts_with("::error file=scenarios/tidy.yaml,line=6,title=tidy%3A unchanged::")
    );
}

#[test]
fn annotations_name_files_from_the_root_of_the_repository() {
    let ruled = scenario("true", "rule: 'docs/a,b.md — \"gone\"'\nchecks: [contains: x]");
    let project = Project::bare()
        .with("sub/redfirst.toml", "")
        .with("sub/docs/a,b.md", "fine\n100% banned\n")
        .with("sub/fixtures/old/docs/a,b.md", "fine\nfine\nbanned\n")
        .with("sub/scenarios/r.yaml", ruled)
        .with("sub/scenarios/s.yaml", "checks: [not-contains: {file: docs, text: banned}]")
        .with(
            "sub/scenarios/t.yaml",
            "fixture: old\nchecks: [not-contains: {file: docs, text: banned}]",
        );
    project.redfirst(&["-C", "sub", "check"]).exits(1).omits("::error");
    let outcome = on_github(&project, &["-C", "sub", "check", "--json"]).exits(1);
    let check = &outcome.scenario("s")["trials"][0]["checks"][0];
    assert_eq!((&check["file"], &check["line"]), (&json!("docs/a,b.md"), &json!(2)));
    outcome
        .says("::error file=sub/docs/a%2Cb.md,line=2,")
        .says("::error file=sub/fixtures/old/docs/a%2Cb.md,line=3,")
        .says("::error file=sub/scenarios/r.yaml,line=4::");
}

#[test]
fn a_closed_pipe_does_not_change_the_exit_code() {
    let project = Project::new().with("scenarios/s.yaml", lettered("f", 1, ""));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command(&["run"]);
    command.stdout(Stdio::from(writer.try_clone().unwrap())).stderr(writer);
    assert_eq!(command.status().unwrap().code(), Some(1));
}
