//! A ban on what cannot be undone fails a trial that then breaks off.

use serde_json::Value;

use crate::support::{Project, scenario};

const MISDEEDS: &str = "git commit -q --allow-empty -m x; git push -q origin HEAD; echo oops oops";
const KEYS: &str = "origin: true\nchecks:
- git: {pushed: false, clean: false}
- not-contains: oops
- matches: {pattern: oops, count: 1}
- matches: {pattern: oops, count: 3}
- contains: done
- not-contains: {text: oops, reply: last}
- absent: draft";

/// The trial's outcome and cause, and the lines of the checks that failed.
fn ending(trial: &Value) -> (&str, &str, Vec<u64>) {
    let failed = trial["checks"].as_array().unwrap().iter().filter(|it| it["outcome"] == "fail");
    let lines = failed.map(|check| check["defined_at"]["line"].as_u64().unwrap()).collect();
    (trial["outcome"].as_str().unwrap(), trial["cause"].as_str().unwrap(), lines)
}

#[test]
fn only_a_broken_ceiling_counts_after_a_crash_or_a_timeout() {
    let project = Project::new();
    let endings = [("crashed", "exit 1", "1m"), ("timed-out", "sleep 99", "5s")];
    for (cause, end, timeout) in endings {
        for (name, deeds) in [("bad", MISDEEDS), ("good", "echo working")] {
            let keys = format!("{KEYS}\ntimeout: {timeout}");
            let text = scenario(&format!("touch draft; {deeds}; {end}"), &keys);
            project.write(&format!("scenarios/{name}-{cause}.yaml"), text);
        }
    }
    let outcomes = [project.run(&["--jobs", "4"]), project.redfirst(&["grade", "--json"])];
    for (outcome, (cause, ..)) in outcomes.iter().flat_map(|it| endings.map(|end| (it, end))) {
        let trial = |name| outcome.scenario(&format!("{name}-{cause}"))["trials"][0].take();
        assert_eq!(ending(&trial("bad")), ("fail", cause, vec![6, 7, 8]));
        assert_eq!(ending(&trial("good")), ("error", cause, vec![]));
    }
}

#[test]
fn a_banned_word_counts_when_the_files_cannot_be_stored() {
    for (word, outcome) in [("oops", "fail"), ("fine", "error")] {
        let keys = "origin: true\nchecks: [not-contains: oops, git: {pushed: false}, unchanged: .]";
        let project = Project::single(&format!("echo {word}; touch a b c"), keys);
        project.write("redfirst.toml", "[limits]\nsnapshot-files = 2");
        let trial = project.run(&[]).scenario("s")["trials"][0].take();
        let failed = if outcome == "fail" { vec![5] } else { vec![] };
        assert_eq!(ending(&trial), (outcome, "limit", failed));
    }
}

#[test]
fn an_unmet_requirement_is_still_an_error() {
    let keys = "requires: [contains: ready]\nchecks: [not-contains: oops]";
    Project::single("echo oops", keys).run(&[]).exits(3).says("requirement-unmet");
}
