//! The `rule` key, and the phrases that it cites.

use redfirst_core::diagnostic::Place;
use redfirst_core::suite::parse_citations;

use crate::support::Project;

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
            project.load().map(|suite| suite.breaches().len()).ok()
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
