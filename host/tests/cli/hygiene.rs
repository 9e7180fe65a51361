//! `rule` anchors and `[policy]`.

use redfirst::diagnostic::Place;
use redfirst::suite::parse_citations;

use crate::support::Project;

fn citing(rule: &str) -> Project {
    Project::new()
        .with("docs/my rules.md", "> Never edit\n> the user's “KR” silently; ask.\n")
        .with("docs/coach.md", "Log it.\n")
        .with("scenarios/s.yaml", format!("rule: {rule}\nchecks: [exists: docs/coach.md]"))
}

#[test]
fn citations_are_told_from_prose() {
    let cited = |rule| {
        let found = parse_citations(rule, &Place::default()).unwrap();
        found.iter().map(|one| format!("{}={}", one.file, one.phrase)).collect::<Vec<_>>().join("|")
    };
    assert_eq!(cited("CLAUDE.md rule 1; q3.md — the user's red line"), "");
    assert_eq!(cited(r#"rule 9; a-b.md — "x; y"; `c.md`: “z”"#), "a-b.md=x; y|c.md=z");
    assert_eq!(cited(r#"a.md - "x" and "y", b.md – 'it's'"#), "a.md=x|a.md=y|b.md=it's");
    assert_eq!(cited(r#"a.md — the rule "say "no" first""#), r#"a.md=say "no" first"#);
}

#[test]
fn a_lost_anchor_is_red() {
    let project = citing(
        r#"docs/my rules.md — "Never edit the user's "KR" silently; ask"; coach.md rule 2 — "Log it""#,
    );
    project.redfirst(&["check"]).exits(0);
    project.write("docs/coach.md", "Forget it.\n");
    project.redfirst(&["check"]).exits(1).says("\"Log it\" is no longer in docs/coach.md");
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
