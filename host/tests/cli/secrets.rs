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
