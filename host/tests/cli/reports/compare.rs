//! `redfirst compare`

use serde_json::json;

use crate::support::{Project, lettered};

/// Makes the run `name` from scenarios given as ids and their trials' letters.
fn record(project: &Project, name: &str, scenarios: &[(&str, &str)], flags: &[&str]) {
    for (id, letters) in scenarios {
        project.write(&format!("scenarios/{id}.yaml"), lettered(letters, 1, "class: positive"));
    }
    let ids: Vec<_> = scenarios.iter().map(|(id, _)| *id).collect();
    project.run(&[&["--warn-only", "--out", name], flags, &ids].concat()).exits(0);
}

#[test]
fn every_scenario_is_accounted_for() {
    let project = Project::new();
    record(&project, "old", &[("a", "p"), ("b", "f"), ("c", "f"), ("d", "f"), ("gone", "f")], &[]);
    record(&project, "new", &[("a", "f"), ("b", "f"), ("c", "p"), ("d", "e")], &[]);
    let json = project.redfirst(&["compare", "old", "new", "--json"]).exits(1).json();
    let groups = ["new_reds", "old_reds", "fixed", "undecided", "missing"].map(|key| &json[key]);
    assert_eq!(json!(groups), json!([["a"], ["b"], ["c"], ["d"], ["gone"]]));
    let text = project
        .redfirst(&["compare", "old", "new"])
        .exits(1)
        .says("recall     0.200 → 0.250 (+0.050)");
    text.says("1 new red, 1 old red, 1 fixed, 1 undecided, 1 missing")
        .says("cover different scenarios");
}

#[test]
fn only_a_decided_run_without_a_new_red_exits_zero() {
    let project = Project::new();
    record(&project, "old", &[("a", "p"), ("b", "f")], &[]);
    project
        .redfirst(&["compare", "old", "latest"])
        .exits(0)
        .says("1 old red, 1 still green")
        .says("the same run");
    record(&project, "crashed", &[("a", "e"), ("b", "f")], &[]);
    project.redfirst(&["compare", "old", "crashed"]).exits(3).omits("the same run");
    record(&project, "other", &[("c", "p")], &[]);
    project.redfirst(&["compare", "old", "other"]).exits(3).says("share no scenario");
    project.redfirst(&["compare", "old", "nowhere"]).exits(2).says("nowhere");
}

#[test]
fn a_baseline_does_not_carry_across_models_in_silence() {
    let project = Project::new();
    for (name, model) in [("one", "small"), ("two", "small"), ("three", "large")] {
        record(&project, name, &[("a", "p")], &["--model", model]);
    }
    project.redfirst(&["compare", "one", "two"]).exits(0).omits("model changed");
    project
        .redfirst(&["compare", "one", "three"])
        .exits(2)
        .says("small to large")
        .says("--across-models");
    project
        .redfirst(&["compare", "one", "three", "--across-models"])
        .exits(0)
        .says("small to large");
}

fn passing(passes: usize, trials: usize) -> String {
    "p".repeat(passes) + &"f".repeat(trials - passes)
}

#[test]
fn a_significant_drop_is_listed_though_the_bar_holds() {
    let project = Project::new();
    record(&project, "old", &[("a", &passing(12, 12)), ("b", &passing(4, 4))], &[]);
    record(&project, "new", &[("a", &passing(4, 12)), ("b", &passing(3, 4))], &[]);
    let outcome = project.redfirst(&["compare", "old", "new", "--json"]).exits(0);
    let told = ["a", "b"].map(|id| outcome.scenario(id)).map(|it| it["significant"].clone());
    assert_eq!(
        (told, &outcome.scenario("b")["rate_change"]),
        ([json!(true), json!(false)], &json!(-0.25))
    );
    project.redfirst(&["compare", "old", "new"]).exits(0).says("-67 points, significant");
    project.redfirst(&["compare", "old", "new", "--significant"]).exits(1).says("1 dropped");
    project.redfirst(&["compare", "new", "old", "--significant"]).exits(0).omits("dropped");
}
