//! `redfirst list`

use serde_json::json;

use crate::support::{Project, lettered};

#[test]
fn scenarios_are_listed_with_archived_ones_marked() {
    let project = Project::new()
        .with("scenarios/a.yaml", lettered("ppp", 2, "tags: slow"))
        .with("scenarios/b.yaml", "archived: rule dropped\nchecks: [exists: x]");
    let text = project.redfirst(&["list"]).exits(0).says("2/3  command  [slow]");
    project.redfirst(&["list", "-v"]).says("a  capability  2/3");
    text.says("archived: rule dropped").says("2 scenarios, 1 archived");
    let json = project.redfirst(&["list", "--json"]).exits(0);
    assert_eq!(
        json!(["a", "b"].map(|id| json.scenario(id)["archived"].take())),
        json!([null, "rule dropped"])
    );
    project.write("scenarios/a.yaml", "trails: 3");
    project.redfirst(&["list"]).exits(2).says("a.yaml:1");
}

#[test]
fn history_shows_streaks_flakes_and_changes_of_model() {
    let project = Project::new();
    project.redfirst(&["list", "--runs"]).exits(0).says("no stored run");
    let weeks = [
        ("ff", "pf", "small"),
        ("pp", "ff", "small"),
        ("ff", "pp", "small"),
        ("ee", "fp", "large"),
        ("ff", "pp", "large"),
    ];
    let ids = weeks.map(|(stuck, shaky, model)| {
        project.write("scenarios/stuck.yaml", lettered(stuck, 2, ""));
        project.write("scenarios/shaky.yaml", lettered(shaky, 1, ""));
        project.run(&["--model", model]).json()["run"].take()
    });
    let json = project.redfirst(&["list", "--runs", "--json"]).exits(0).json();
    assert_eq!(json["runs"][0]["run"], ids[4]);
    let reds = json["reds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|red| [&red["id"], &red["since_run"], &red["runs"]]);
    assert_eq!(json!(reds.collect::<Vec<_>>()), json!([["stuck", ids[2], 2]]));
    assert_eq!(json["flaky"], json!([{ "id": "shaky", "flaky_runs": 2, "runs": 5 }]));
    assert_eq!(json["model_changes"], json!([{ "run": ids[3], "from": "small", "to": "large" }]));
    project
        .redfirst(&["list", "--runs"])
        .exits(0)
        .says("for 2 runs and")
        .says("in 2 of its last 5 runs");

    project.write(&format!(".redfirst/runs/{}/log.jsonl", ids[0].as_str().unwrap()), "junk\n");
    project.redfirst(&["list", "--runs"]).exits(0).says("damaged").says("in 1 of its last 4 runs");
}
