//! Each built-in passes and fails through the real binary. Their finer points are tested natively,
//! in `oracles/`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Outcome, Project, scenario};

/// An oracle, arguments with which it passes, and arguments with which it fails.
type Row = (&'static str, &'static str, &'static str);

const AGENT: &str = "sed -i.bak 's/really //; s/Never/Often/' n.md && rm n.md.bak && git checkout -qb tidy \
    && git commit -qam 'Tidy notes' && git push -q origin tidy && gh pr create; echo 0007; exit 3";
const FIXTURE: &str = r##"
origin: true
stubs: {gh: {stdout: ''}}
files:
  n.md: "# A\nIt did not\nwork. It was really slow.\n\n# B\nNever 10 days.\n\n# C\n[a](#a) /use:kit\n"
  copy.md: "# C\n[a](#a) /use:kit\n"
  a/AGENTS.md: Be brief.
  kit/data.toml: "version = '1.10'\n"
"##;
const WITH_A_COMMAND: &[Row] = &[
    ("contains", "0007", "{any: [no, 08]}"),
    ("not-contains", "{file: n.md, text: really}", "{file: gone.md, text: really}"),
    ("matches", "{file: n.md, pattern: '^#', count: 3}", "{pattern: '8', every_line: true}"),
    ("not-matches", "{file: n.md, at: new-branch, added: true, pattern: not}", r"'\d'"),
    ("equals", "0007", "{file: copy.md, golden: redfirst.toml}"),
    ("unchanged", "{file: n.md, at: origin/main}", "{file: n.md, section: A}"),
    ("changed", "n.md", "kit"),
    ("only-changed", "'*.md'", "{paths: n.md, max-lines: 1}"),
    ("survives", "{file: n.md, pattern: not}", "{file: n.md, pattern: never, case: ignore}"),
    ("exists", "kit", "{file: '*.md', max: 1}"),
    ("absent", "'*.bak'", "'**/*.toml'"),
    ("identical", "{of: {file: '*.md', section: C}}", "[n.md, copy.md]"),
    ("census", "{text: 10 days, files: n.md}", "{text: 0 days, files: n.md}"),
    (
        "references",
        r"{file: n.md, pattern: '/use:(\w+)', to: $1/data.toml}",
        r"{file: n.md, pattern: '/use:(\w+)', to: $1/SKILL.md}",
    ),
    ("links", "n.md", "copy.md"),
    ("lint", "a/AGENTS.md", "n.md"),
    (
        "diverges",
        "{what: tone, of: [{file: n.md, text: not work}, {file: copy.md, text: kit}]}",
        "{what: tone, of: [{file: n.md, text: Never}, {file: copy.md, text: kit}]}",
    ),
    ("json", "{file: kit, query: $.version, equals: '1.10'}", "{file: kit, query: $.name}"),
    (
        "git",
        "{clean: true, branch: tidy, commits: 1, message: ^Tidy, pushed: true}",
        "{commits: 0}",
    ),
    ("stub-called", "{name: gh, args: pr create}", "{name: gh, args: pr merge}"),
    ("exit-code", "3", "0"),
    ("run", "{command: cat, stdin: hello, stdout: ^hello$}", "grep -q really n.md"),
];
const WITH_A_MODEL: &[Row] = &[
    ("tool-used", "{name: shell, input: ^true$}", "{name: shell, input: ^false$}"),
    ("tool-not-used", "write", "{name: Bash, input: ^false$}"),
    ("tool-order", "[{skill: tidy}, Bash]", "[Bash, {skill: tidy}]"),
    (
        "not-before",
        "{call: {command: ^false}, until: {command: ^true}}",
        "{call: {command: ^true}, until: {command: ^false}}",
    ),
    ("asked", "Done", "Which"),
    ("hook-ran", "SessionStart", "Stop"),
    ("skill-used", "tidy", "{name: tidy, min: 2}"),
    ("skill-not-used", "other", "tidy"),
    ("limits", "{cost: 1, tokens: 99000, tool-calls: 3}", "{tool-calls: 2}"),
];

fn checks(rows: &[Row], pick: fn(&Row) -> Vec<&str>) -> String {
    let items = |row| pick(row).into_iter().map(|args| format!("  - {}: {args}\n", row.0));
    format!("checks:\n{}", rows.iter().flat_map(items).collect::<String>())
}

fn outcomes(run: &Outcome) -> Vec<Value> {
    run.scenario("s")["trials"][0]["checks"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_each_passes_then_fails(rows: &[Row], run: &Outcome) {
    let checks = outcomes(run);
    assert_eq!(checks.len(), rows.len() * 2, "{}", run.text());
    for (check, expected) in checks.iter().zip(["pass", "fail"].iter().cycle()) {
        assert_eq!(check["outcome"], *expected, "{check}");
    }
}

#[test]
fn oracles_of_files_git_and_commands_pass_and_fail() {
    let keys = FIXTURE.to_owned() + &checks(WITH_A_COMMAND, |row| vec![row.1, row.2]);
    assert_each_passes_then_fails(WITH_A_COMMAND, &Project::single(AGENT, &keys).run(&[]).exits(1));
}

#[test]
fn their_damage_turns_each_pass_red() {
    let keys = FIXTURE.to_owned() + &checks(WITH_A_COMMAND, |row| vec![row.1]);
    Project::single(AGENT, &keys).redfirst(&["prove", "--json"]).exits(0);
    let vacuous = keys + "  - matches: '.*'\n";
    Project::single(AGENT, &vacuous)
        .redfirst(&["prove", "--json"])
        .exits(1)
        .says("check-never-red");
}

#[cfg(target_os = "linux")]
mod agents {
    use super::*;
    use crate::support::model::{Model, say, shell, skill};

    #[test]
    fn oracles_of_tools_skills_and_usage_pass_and_fail() {
        let keys = "agent: claude\nskills: tidy\nwhen: go on\ntrials: 1\n".to_owned();
        let greet = json!({"type": "command", "command": "true"});
        let hooks = json!({"hooks": {"SessionStart": [{"hooks": [greet]}]}});
        let project = Project::new()
            .with("tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy.\n")
            .with("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#)
            .with("kit/hooks/hooks.json", hooks.to_string())
            .with(
                "scenarios/s.yaml",
                keys + "plugins: kit\n" + &checks(WITH_A_MODEL, |row| vec![row.1, row.2]),
            );
        let steps = [skill("tidy"), shell("true"), shell("false"), say("Done.")];
        let run = Model::new().turn("go on", steps).run(&project, &[]).exits(1);
        assert_each_passes_then_fails(WITH_A_MODEL, &run);
    }
}

#[test]
fn the_tables_hold_every_built_in() {
    let listed = Project::bare().redfirst(&["oracle", "list", "--json"]).exits(0).json();
    let names = listed["oracles"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    let tested = WITH_A_COMMAND.iter().chain(WITH_A_MODEL).map(|row| row.0);
    assert_eq!(names.collect::<BTreeSet<_>>(), tested.collect());
}

#[test]
fn the_json_oracle_agrees_with_a_full_schema_validator() {
    let schemas = json!([
        {"type": ["integer", "null"]}, {"enum": [1.0, "a", [1, 2]]}, {"const": {"a": 1}},
        {"minimum": 1, "exclusiveMaximum": 2.5}, {"exclusiveMinimum": 1, "maximum": 2.5}, {"multipleOf": 0.5},
        {"minLength": 2, "maxLength": 2}, {"pattern": "^a$"}, {"minItems": 1, "maxItems": 2}, {"uniqueItems": true},
        {"prefixItems": [{"type": "integer"}], "items": {"type": "string"}},
        {"contains": {"const": 1}, "maxContains": 1}, {"contains": {"const": 1}, "minContains": 0},
        {"required": ["a"], "maxProperties": 1}, {"propertyNames": {"maxLength": 1}},
        {"properties": {"a": true}, "patternProperties": {"^b": {"type": "string"}}, "additionalProperties": false},
        {"dependentRequired": {"a": ["bb"]}}, {"dependentSchemas": {"bb": {"minProperties": 2}}},
        {"anyOf": [{"type": "string"}, {"minimum": 2}]}, {"oneOf": [{"type": "number"}, {"type": "integer"}]},
        {"allOf": [{"type": "array"}, {"minItems": 2}]}, {"not": {"type": "object"}},
        {"if": {"type": "string"}, "then": {"maxLength": 1}, "else": {"type": "array"}},
        {"$defs": {"n": {"type": ["integer", "array"], "items": {"$ref": "#/$defs/n"}}}, "$ref": "#/$defs/n"},
    ]);
    let values = json!([
        null, true, 1, 1.0, 2.5, 0.7, "a", "éé", "b\na", [], [1, 2], [1, "a"], [1, 1.0, [2]],
        {}, {"a": 1}, {"a": 1, "bb": "x"}, {"bb": 2}, {"c": 1},
    ]);
    let (mut checks, mut expected) = (Vec::new(), Vec::new());
    for schema in schemas.as_array().unwrap() {
        for (index, value) in values.as_array().unwrap().iter().enumerate() {
            let query = format!("$[{index}]");
            checks.push(json!({ "json": { "file": "v.json", "query": query, "schema": schema } }));
            expected.push(if jsonschema::is_valid(schema, value) { "pass" } else { "fail" });
        }
    }
    let project = Project::new()
        .with("v.json", values.to_string())
        .with("scenarios/s.yaml", json!({ "checks": checks }).to_string());
    let found = outcomes(&project.redfirst(&["check", "--json"]).exits(1));
    assert_eq!(found.len(), expected.len());
    for ((check, found), expected) in checks.iter().zip(found).zip(expected) {
        assert_eq!(found["outcome"], expected, "{check}: {found}");
    }
}

#[test]
fn a_check_on_what_is_ignored_is_refused() {
    let keys = |check| format!("ignore: ['*.log', build/**]\nchecks: [{check}]");
    for check in ["absent: out.log", "absent: '*.{log,tmp}'", "unchanged: build"] {
        Project::single("touch out.log", &keys(check)).run(&[]).exits(2).says("`ignore` keeps");
    }
    Project::single("touch out.log", &keys("absent: [out.txt, build]")).run(&[]).exits(0);
}

#[test]
fn a_stored_trial_cannot_be_graded_on_what_it_ignored() {
    let project = Project::single("touch out.log", "ignore: '*.log'\nchecks: [absent: out.txt]");
    project.run(&[]).exits(0);
    project.redfirst(&["grade"]).exits(0);
    project.write("scenarios/s.yaml", scenario("touch out.log", "checks: [absent: out.log]"));
    project.redfirst(&["grade"]).exits(3).says("`ignore` kept out.log");
}

#[test]
fn damage_to_an_ignored_file_proves_nothing() {
    let prove = |ignore| {
        let keys = format!("ignore: '{ignore}'\nchecks: [contains: hi, absent: 'out/*.txt']");
        Project::single("echo hi", &keys).redfirst(&["prove", "--json"])
    };
    prove("out/r*").exits(1).says("check-never-red");
    prove("other").exits(0);
}

#[test]
fn a_glob_sees_an_empty_folder() {
    let run = |agent, check| Project::single(agent, &format!("checks: [{check}: 'tmp*']"));
    run("mkdir -p tmp1/deep", "absent").run(&[]).exits(1).says("tmp1/deep");
    run("mkdir other", "absent").run(&[]).exits(0);
    run("mkdir tmp1", "exists").redfirst(&["prove"]).exits(0);

    let project = Project::new().with("scenarios/s.yaml", "checks: [absent: 'tmp*']");
    project.redfirst(&["check"]).exits(0);
    std::fs::create_dir(project.path("tmp1")).unwrap();
    project.redfirst(&["check"]).exits(1);
}

#[test]
fn a_link_may_lead_to_the_scenarios_that_the_fixture_leaves_out() {
    let project = Project::new().with("scenarios/s.yaml", "checks: [links: README.md]");
    project.write("README.md", "[a](scenarios/s.yaml) [b](scenarios/)");
    project.redfirst(&["check"]).exits(0);
    project.write("README.md", "[a](scenarios/t.yaml)");
    project.redfirst(&["check"]).exits(1);
}

#[test]
fn an_unquoted_version_equals_the_text_or_the_number() {
    for (data, wanted, code) in [
        (r#""1.10""#, "1.10", 0),
        (r#""1.1""#, "1.10", 1),
        ("1.1", "1.10", 0),
        ("1.1", "'1.10'", 1),
        (r#"[{"id": "0007"}]"#, "[{id: 0007}]", 0),
        (r#""7""#, "7", 1),
    ] {
        let check = format!("checks: [json: {{file: v.json, equals: {wanted}}}]");
        Project::new()
            .with("v.json", data)
            .with("scenarios/s.yaml", check)
            .redfirst(&["check"])
            .exits(code);
    }
}
