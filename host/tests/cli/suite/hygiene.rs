//! `rule` anchors and `[policy]`.

use crate::support::Project;

fn citing(rule: &str) -> Project {
    Project::new()
        .with("docs/my rules.md", "> Never edit\n> the user's “KR” silently; ask.\n")
        .with("docs/coach.md", "Log it.\n")
        .with("scenarios/s.yaml", format!("rule: {rule}\nchecks: [exists: docs/coach.md]"))
}

#[test]
fn a_lost_anchor_is_red() {
    let project = citing(
        r#"docs/my rules.md — "Never edit the user's "KR" silently; ask"; coach.md rule 2 — "Log it""#,
    );
    project.redfirst(&["check"]).exits(0);
    project.write("docs/coach.md", "Forget it.\n");
    project.redfirst(&["check"]).exits(1).says("\"Log it\" is no longer in docs/coach.md");
    project.write("fixtures/f/coach.md", "Log it.\n");
    project.redfirst(&["check"]).exits(1).says("no longer in docs/coach.md");
    project.write("other/coach.md", "Log it.\n");
    project.redfirst(&["check"]).exits(1).says("ambiguous");
    citing(r#"gone.md — "Log it""#).redfirst(&["check"]).exits(1).says("gone.md");
}

#[test]
fn each_policy_is_off_until_it_is_set() {
    let cases = "agent: {command: cat}\nwhen: go\nchecks: [contains: go]\ncases: [id: a, {id: b, source: harness-bootstrap (first)}, \
        {id: old, archived: retired, source: harness-bootstrap, rule: 'gone.md - \"x\"'}]";
    let project = citing("none").with("scenarios/t.yaml", cases);
    project.write("redfirst.toml", "[policy]\nmax-bootstrap = 1\nmax-scenarios = 2");
    project.redfirst(&["check"]).exits(0);
    for policy in
        ["require-source = true", "require-chafe = true", "max-bootstrap = 0", "max-scenarios = 1"]
    {
        project.write("redfirst.toml", format!("[policy]\n{policy}"));
        project.redfirst(&["check"]).exits(1).says(policy.split(' ').next().unwrap());
    }
}

#[test]
fn the_remedy_for_a_script_without_chafe_can_be_followed() {
    let project = Project::new()
        .with("redfirst.toml", "policy.require-chafe = true")
        .with("scenarios/s/scenario.md", "## Then\n- it holds\n")
        .with("scenarios/s/assert.sh", "test -e redfirst.toml");
    project.redfirst(&["check"]).exits(1).says("add `source:`");
    project.write("scenarios/s/scenario.md", "---\nsource: it broke\n---\n## Then\n- it holds\n");
    project.redfirst(&["check"]).exits(0);
}

#[test]
fn check_accepts_a_suite_that_is_all_archived() {
    let project = Project::new();
    project.redfirst(&["check"]).exits(2).says("no scenario");
    project.write("scenarios/s.yaml", "archived: retired\nchecks: [exists: gone]");
    project.redfirst(&["check"]).exits(0).says("no check was run").omits("green").omits("pass");
}
