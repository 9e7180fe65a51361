//! `import`, from each format.

use redfirst_core::suite::{Class, Scenario, Suite};
use serde_json::json;

use crate::support::Project;

pub const AWKWARD: &str = "Fix: \"this\" # now\n\n  - it's {{today}} 😀\t\\n \n";

fn with_skill() -> Project {
    Project::new().with("skills/tidy/SKILL.md", "---\nname: tidy\n---\n")
}

pub fn scenario(project: &Project, id: &str) -> Scenario {
    Suite::load(project.root(), crate::support::profiles())
        .unwrap()
        .scenarios
        .into_iter()
        .find(|one| one.id == id)
        .expect(id)
}

fn criteria(scenario: &Scenario) -> Vec<&str> {
    scenario.judge.iter().map(|criterion| &*criterion.text).collect()
}

#[test]
fn evals_become_judged_scenarios_with_their_files() {
    let evals = json!({"skill_name": "tidy", "owner": "docs team", "evals": [
        {"id": 1, "prompt": AWKWARD, "expected_output": "Shorter notes", "files": ["evals/files/a.bin"], "expectations": ["It is: short"]},
        {"id": 2, "prompt": "b", "assertions": ["no", {"text": "Second", "weight": 2}], "files": ["../../redfirst.toml"]},
        {"id": 3, "prompt": "c", "expected_output": "A summary"},
        {"id": 4, "prompt": "d"},
    ]});
    let project = with_skill()
        .with("skills/tidy/evals/evals.json", evals.to_string())
        .with("skills/tidy/evals/files/a.bin", [0, 255]);
    project
        .redfirst(&["import", "skills/tidy"])
        .exits(0)
        .says("docs team")
        .says("../../redfirst.toml")
        .says("[judge]");
    let [first, second, third, fourth] =
        [1, 2, 3, 4].map(|id| scenario(&project, &format!("tidy-{id}")));
    assert_eq!((&*first.turns[0], second.judge[1].weight), (AWKWARD, Some(2.0)));
    assert_eq!(first.subject.skills, ["skills/tidy"]);
    assert_eq!(std::fs::read(project.path("fixtures/tidy-1/evals/files/a.bin")).unwrap(), [0, 255]);
    assert_eq!(
        [&first, &second, &third].map(criteria),
        [vec!["It is: short"], vec!["no", "Second"], vec!["A summary"]]
    );
    assert_eq!(
        [first, second, third, fourth].map(|one| one.archived.is_some()),
        [false, true, false, true]
    );

    project.write("scenarios/tidy-1.yaml", "archived: mine");
    project.redfirst(&["import", "skills/tidy/evals/evals.json"]).exits(2).says("already exists");
    assert_eq!(project.read("scenarios/tidy-1.yaml"), "archived: mine");
}

#[test]
fn a_trigger_set_becomes_positives_and_negatives() {
    let set = json!([{"query": "tidy up", "should_trigger": true}, {"query": "sing", "should_trigger": false}]);
    let project = with_skill().with("skills/other/SKILL.md", "").with("set.json", set.to_string());
    project.redfirst(&["import", "set.json"]).exits(2).says("--skill");
    project.redfirst(&["import", "set.json", "--skill", "skills/tidy"]).exits(0);
    for (id, class, oracle) in
        [(1, Class::Positive, "skill-used"), (2, Class::Negative, "skill-not-used")]
    {
        let one = scenario(&project, &format!("tidy-trigger-{id}"));
        assert_eq!(
            (one.class, &*one.checks[0].oracle, one.checks[0].args.scalar()),
            (Some(class), oracle, Some("tidy"))
        );
    }
}

#[cfg(target_os = "linux")]
const CASE: &str = r#"schema_version: "1.1"
name: Greets well
runs: 1
context: {scaffold_script: seed.sh}
execution: {prompt: greet me, max_turns: 8, allowed_tools: [Read, "Bash(git *)"]}
graders:
  - {type: regex, name: whole, pattern: '^hello.*there$', flags: is}
  - {type: regex, name: seeded, pattern: "^it's", flags: m, match: 'count:1', target: {source: file, path: seed.txt}}
  - {type: regex, name: ahead, pattern: 'a(?=b)'}
  - {type: tool_used, name: offline, tool: Bash, input_match: curl, min: 0, max: 0}
  - {type: file_exists, name: tidy, path: '**/debug.log', exists: false}
  - {type: baseline, name: golden, baseline_file: gold.jsonl}
"#;

fn plugin() -> Project {
    Project::new().with("p/.claude-plugin/plugin.json", r#"{"name": "p"}"#)
}

#[cfg(target_os = "linux")]
mod agents {
    use super::*;
    use crate::support::model::{Model, say};

    #[test]
    fn an_imported_case_that_lost_graders_is_undecided_or_red() {
        let project = plugin()
            .with("p/evals/a/case.yaml", CASE)
            .with("p/evals/a/seed.sh", "echo \"it's here\" > seed.txt\n");
        let imported = project.redfirst(&["import", "p", "--json"]).exits(0);
        assert_eq!(imported.json()["left_out"].as_array().unwrap().len(), 3);
        imported.says("`ahead`").says("`golden`").says("Bash(git *)");
        let reply = |text| Model::new().turn("greet me", [say(text)]).run(&project, &[]);
        reply("Hello\nthere").exits(3).says("one is missing: the grader `ahead`");
        reply("Well.\nHello there").exits(1);
    }
}

#[test]
fn a_prompt_with_grader_files_is_a_case_too() {
    let project = plugin()
        .with("p/evals/b/prompt.md", "---\r\ntags: [smoke]\r\nmodel: haiku\r\ntimeout_seconds: 30\r\n---\r\n\r\nLine one\r\nline two\r\n")
        .with("p/evals/b/graders/kind.md", "---\ntype: llm\nweight: 2\n---\nIt is kind.\n")
        .with("p/evals/b/graders/order.md", "---\ntype: tool_order\nbefore: Read\nafter: {tool: Edit, input_match: a}\n---\nLook first.\n")
        .with("p/evals/b/graders/twice.md", "---\ntype: tool_used\ntool: Read\nmax: 2\n---\n")
        .with("p/evals/c/case.yaml", "runs: 0\nexecution: {prompt: hi}\ngraders: [{type: regex, pattern: x}]");
    project.redfirst(&["import", "p/evals"]).exits(0).says("c: the whole scenario");
    let case = scenario(&project, "b");
    assert_eq!(
        json!([case.turns, case.tags, case.subject.plugins, criteria(&case)]),
        json!([["Line one\nline two"], ["smoke"], ["p"], ["It is kind."]])
    );
    assert_eq!(case.checks[0].chafe.as_deref(), Some("Look first."));
    assert_eq!(
        (case.judge[0].weight, case.agent.unwrap().model),
        (Some(2.0), Some("haiku".into()))
    );
    assert!(scenario(&project, "c").archived.is_some());
    project.write("redfirst.toml", "judge.command = 'false'");
    project.redfirst(&["check"]).exits(0);
}

#[test]
fn anything_else_is_refused() {
    let project = Project::new()
        .with("a.json", "{\"name\": 1}")
        .with("b.json", "{\n,")
        .with("c.jsonl", "{}")
        .with("d/x", "");
    for (path, words) in [
        ("a.json", "nothing to import"),
        ("b.json", "b.json:2"),
        ("c.jsonl", "nothing that a user typed"),
        ("d", "nothing to import"),
        ("e", "cannot open"),
    ] {
        project.redfirst(&["import", path]).exits(2).says(words);
    }
    assert!(!project.path("scenarios").exists());
}

#[test]
fn a_second_trigger_set_is_added_to_the_first() {
    let set = |query: &str| json!([{"query": query, "should_trigger": true}]).to_string();
    let project = with_skill().with("a.json", set("first")).with("b.json", set("second"));
    for code in [0, 2] {
        for file in ["a.json", "b.json"] {
            project.redfirst(&["import", file]).exits(code);
        }
    }
    let turns = ["tidy-trigger-1", "tidy-trigger-1-2"].map(|id| scenario(&project, id).turns);
    assert_eq!(turns, [["first"], ["second"]]);
}

#[test]
fn allowed_tools_are_neither_gained_nor_lost() {
    for (allowed, tools) in [
        ("[]", json!([])),
        ("null", json!([])),
        ("'Read, Bash(git add, git log), Edit'", json!(["Read", "Bash", "Edit"])),
        ("'Bash(git *) Edit'", json!(["Bash", "Edit"])),
    ] {
        let case = format!("execution: {{prompt: go, allowed_tools: {allowed}}}");
        let project = plugin().with("p/evals/a/case.yaml", case);
        project.redfirst(&["import", "p"]).exits(0);
        assert_eq!(json!(scenario(&project, "a").tools), tools, "{allowed}");
    }
}

#[test]
fn other_spellings_are_read_and_a_common_loss_is_said_once() {
    let evals = json!([
        {"question": "a", "ground_truth": "42", "expected_skill": "other", "level": 1},
        {"task": "b", "expected_behavior": ["asks first"], "trap": "deletes", "level": 2},
        {"query": "c", "expected_skill": null, "level": 3},
        {"prompt": "d", "expected_skill": "absent"},
    ]);
    let project = with_skill()
        .with("skills/other/SKILL.md", "---\nname: other\n---\n")
        .with("skills/tidy/evals/evals.json", evals.to_string());
    let imported =
        project.redfirst(&["import", "skills/tidy"]).exits(0).says("`level`, from 3 scenarios");
    assert_eq!(imported.stdout.matches("level").count(), 1);
    let [named, trapped, unwanted, absent] =
        [1, 2, 3, 4].map(|id| scenario(&project, &format!("tidy-{id}")));
    assert_eq!(
        (&*named.subject.skills[0], &*named.checks[0].oracle),
        ("skills/other", "skill-used")
    );
    assert!(named.checks[0].args.json() == "other" && criteria(&named)[0].ends_with("42"));
    assert_eq!((&*trapped.turns[0], criteria(&trapped)), ("b", vec!["asks first", "deletes"]));
    assert_eq!(unwanted.checks[0].oracle, "skill-not-used");
    assert!(absent.archived.is_some() && named.archived.is_none());
}

#[test]
fn mocks_replace_every_real_server_and_the_tools_are_those_of_the_case() {
    let graders = "[{type: tool_used, tool: Bash}, {type: tool_used, tool: Edit, min: 0, max: 0}]";
    let project = Project::new()
        .with("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#)
        .with(
            "kit/.mcp.json",
            r#"{"mcpServers": {"db": {"command": "x"}, "mail": {"command": "x"}}}"#,
        )
        .with("kit/evals/mocks/db/get.md", "the suite's")
        .with("kit/evals/mocks/db/put.md", "---\nerror: true\n---\n{{file:why.txt}}")
        .with("kit/evals/mocks/db/why.txt", "full")
        .with("kit/evals/mocks/db/_tools.json", r#"[{"name": "get", "description": "Gets."}]"#)
        .with("kit/evals/one/mocks/db/get.md", "the case's")
        .with("kit/evals/one/case.yaml", format!("execution: {{prompt: go}}\ngraders: {graders}"));
    project.redfirst(&["import", "kit"]).exits(0);
    let one = scenario(&project, "one");
    let (get, put) = (&one.mcp["db"]["get"], &one.mcp["db"]["put"].answers[0]);
    assert_eq!((&*get.answers[0].text, get.description.as_deref()), ("the case's", Some("Gets.")));
    assert_eq!((&*put.text, put.is_error, one.mcp["mail"].len()), ("full", true, 0));
    assert_eq!(one.tools.unwrap(), ["Bash"]);
}
