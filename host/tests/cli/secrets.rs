//! Secrets reach the agent, and nothing that is stored or shown.

use crate::support::{Outcome, Project};

const SECRET: &str = "hunter2-s3cr3t-value";

#[test]
fn a_secret_is_redacted_everywhere_and_grade_agrees() {
    let agent = r#"echo "said $TOKEN"; echo "$TOKEN" >&2; gh "$TOKEN"; touch "name-$TOKEN"; ln -s "$TOKEN" link
        [ "$(cat preset)" = "$TOKEN" ] && echo "real preset"
        echo "loose $TOKEN" > loose; git add loose; git commit -qm "message $TOKEN"; git push -q origin main:leak
        echo "packed $TOKEN" > packed; git add packed; git commit -qm more; git gc -q"#;
    let keys = r#"
agent: a
when: go
trials: 1
fixture: f
origin: true
stubs: {gh: {}}
steps: ['echo "$TOKEN"']
checks:
  - contains: ["said [redacted:TOKEN]", real preset]
  - contains: {file: packed, text: "packed [redacted:TOKEN]"}
  - contains: {at: new-branch, file: loose, text: "loose [redacted:TOKEN]"}
  - unchanged: {at: HEAD, file: preset}
  - git: {commits: 2}
  - stub-called: {name: gh, args: redacted}
  - run: {command: git show HEAD:packed, stdout: 'packed \[redacted:TOKEN\]'}"#;
    let project = Project::new()
        .with("redfirst.toml", format!("[agents.a]\nsecrets = ['TOKEN']\ncommand = '''{agent}'''"))
        .with("fixtures/f/preset", SECRET)
        .with("scenarios/s.yaml", keys);
    let redfirst = |args: &[&str]| {
        Outcome::of(project.command(args).env("TOKEN", SECRET)).exits(0).omits(SECRET)
    };
    redfirst(&["run", "--out", "out"]);
    redfirst(&["grade", "out"]);
    redfirst(&["show", "out", "s:1", "--restore", "restored"]);
    assert!(project.stores("out", "[redacted:TOKEN]") && !project.stores("out", SECRET));
    let objects = project.git(&[
        "-C",
        "restored",
        "--no-replace-objects",
        "cat-file",
        "--batch-all-objects",
        "--batch",
    ]);
    assert!(objects.contains("message [redacted:TOKEN]") && !objects.contains(SECRET), "{objects}");
}

fn with_secret(agent: &str, checks: &str) -> Project {
    Project::new()
        .with(
            "redfirst.toml",
            format!("[agents.a]\nsecrets = ['TOKEN']\ncommand = {}", serde_json::json!(agent)),
        )
        .with("scenarios/s.yaml", format!("agent: a\nwhen: go\ntrials: 1\nchecks: {checks}"))
}

#[test]
fn a_command_finds_a_leak_when_it_is_graded_too() {
    for (agent, code) in [(r#"echo "$TOKEN" > log"#, 1), ("echo clean > log", 0)] {
        let project = with_secret(agent, r#"[run: '! grep -qF "$TOKEN" log']"#);
        for command in ["run", "grade"] {
            Outcome::of(project.command(&[command]).env("TOKEN", SECRET)).exits(code);
        }
    }
}

#[test]
fn a_check_that_holds_a_secret_is_warned_of_and_not_stored() {
    let run = |text: &str| {
        let project = with_secret(r#"echo "$TOKEN""#, &format!("[contains: '{text}']"));
        let outcome = Outcome::of(project.command(&["run", "--out", "out"]).env("TOKEN", SECRET));
        assert!(!project.stores("out", SECRET));
        outcome
    };
    run(SECRET).exits(1).says("holds the value of a secret");
    run("[redacted:TOKEN]").exits(0).omits("holds the value");
}

#[test]
fn a_short_secret_does_not_rename_the_workspace() {
    let project = with_secret("echo hi > new", "[contains: {file: new, text: hi}]");
    Outcome::of(project.command(&["run"]).env("TOKEN", "space")).exits(0);
}
