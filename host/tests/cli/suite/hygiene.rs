//! `rule` anchors and `[policy]`.

use redfirst_core::diagnostic::Place;
use redfirst_core::suite::{Suite, parse_citations};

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
    for prose in ["a.md — the `KR:` line", "a.md — `/prune` step 2", "a.md — the 'hard floor' rule"]
    {
        assert_eq!(cited(prose), "", "{prose}");
    }
    assert_eq!(cited(r#"a.md — the `KR:` line, "x""#), "a.md=x");
    assert_eq!(cited(r#"a.md — "use " -f " here""#), r#"a.md=use " -f " here"#);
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
fn an_anchor_is_green_while_its_whole_phrase_is_there_and_no_longer() {
    let rules = [
        r#"coach.md — "never use "--force" here""#,
        "coach.md — “never use “--force” here”",
        r#"coach.md — ""--force" here""#,
        "coach.md — `stay here`",
        "coach.md — ``force\" here``",
        "coach.md—'stay here'",
        "coach.md — the rule 'force\" here'",
        "coach.md — 'the users' files stay here'",
        "coach.md — 'never use' and 'stay here'",
        r#"coach.md — "never use" and also "stay here""#,
        r#"coach.md — "never use". Also `stay here`"#,
        r#"coach.md — "stay here" and `CLAUDE.md` rule 9"#,
        r#"CLAUDE.md rule 9, coach.md — "stay here""#,
        r#"CLAUDE.md rule 9, docs/coach.md (rule 2.1, not CLAUDE.md) — "stay here""#,
        r#"docs/coach.md:3 — "stay here""#,
        r#"coach.md:3-5 — "stay here""#,
        r#"docs/coach.md#rules — "stay here""#,
        r#"[the coach](docs/coach.md#rules) — "stay here""#,
        r#"[CLAUDE.md's coach](../docs/coach.md) — "stay here""#,
        r#"**`coach.md`** — "stay here""#,
        r#"rule 9 — `coach.md` — "stay here""#,
        r#"the "hard floor" rule; coach.md — "stay here""#,
        r#"the "hard floor" in coach.md — "stay here""#,
        r#"coach.md — "stay here" (the "hard" and "soft" floors); so "we" say"#,
        r#"coach.md "never use" section — "stay here""#,
        r#"coach.md — "wrapped over comment lines here""#,
    ];
    let text = "never use \"--force\" here\nthe users' files stay here\n# wrapped over\n  # comment lines here\n";
    let project = Project::new().with("CLAUDE.md", "stay here");
    let missed = rules.iter().filter_map(|rule| {
        let scenario = serde_json::json!({"rule": rule, "checks": {"exists": "CLAUDE.md"}});
        project.write("scenarios/s.yaml", scenario.to_string());
        let breaches = [text, &text.replace("here", "today")].map(|text| {
            project.write("docs/coach.md", text);
            Suite::load(project.root(), crate::support::profiles())
                .map(|suite| suite.breaches().len())
                .ok()
        });
        (breaches != [Some(0), Some(1)]).then(|| format!("{rule}: {breaches:?}"))
    });
    assert_eq!(missed.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_phrase_that_would_go_unchecked_is_refused() {
    for rule in [
        r#"a.md — "x"; "y""#,
        r#"a.md — "x"; and "y" too"#,
        r#"a.md — "x"; "y" in b.md"#,
        r#"a.md — "a 5" disk; no more""#,
        "a.md — `never closed",
        r#"the "red line""#,
    ] {
        assert!(parse_citations(rule, &Place::default()).is_err(), "{rule}");
    }
    assert_eq!(parse_citations("the '90s `rule` of a.md", &Place::default()).unwrap(), []);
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
