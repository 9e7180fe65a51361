//! `init`, its hook, the schemas and completions.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Outcome, Project, repository, scenario};

/// With no agent program on the path, and only the test's own sessions.
fn init(project: &Project, args: &[&str]) -> Outcome {
    let mut command = project.command(&[&["init"], args].concat());
    command.envs(["PATH", "CLAUDE_CONFIG_DIR", "CODEX_HOME"].map(|it| (it, project.path(".home"))));
    Outcome::of(&mut command).exits(0)
}

fn initialised(project: Project) -> Project {
    init(&project, &[]);
    project
}

#[test]
fn a_new_project_runs_checks_and_proves() {
    let project = initialised(Project::bare());
    assert_eq!(project.run(&[]).exits(0).tally("example"), [3, 0, 0]);
    project.redfirst(&["check", "--strict"]).exits(0);
    project.redfirst(&["prove"]).exits(0);
    project.run(&["example", "--control", "careless"]).exits(1);
}

#[test]
fn skills_get_a_lint_and_one_file_of_starters_and_nothing_is_overwritten() {
    let project = initialised(
        Project::bare()
            .with(".claude/skills/a b/SKILL.md", "---\nname: tidy\ndescription: not: valid\n---\n")
            .with("skills/tidy/SKILL.md", "")
            .with("tests/skills/sample/SKILL.md", "")
            .with("node_modules/theirs/SKILL.md", ""),
    );
    assert!(project.read("scenarios/starters.yaml").contains("skills: \".claude/skills/a b\""));
    let listed = project.redfirst(&["list", "--json"]).exits(0);
    assert!(
        listed.omits("theirs").omits("sample").omits("example").scenario("tidy-2")["archived"]
            .is_string()
    );
    project.redfirst(&["check"]).exits(1).says("skills/tidy/SKILL.md:1");
    project.write("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Fixes bug #1\n---\n");
    project.redfirst(&["check"]).exits(0).says("for a comment");

    project.write("redfirst.toml", "# mine");
    project.write("skills/new/SKILL.md", "");
    assert_eq!(init(&project, &["--json"]).json()["created"], json!(["scenarios/starters-2.yaml"]));
    assert_eq!(project.read("redfirst.toml"), "# mine");
}

#[test]
fn whatever_an_agent_would_load_is_linted_in_place_of_the_examples() {
    for (path, sound) in [
        (".claude/settings.json", "{}"),
        (".claude/commands/a.md", "Do it."),
        (".mcp.json", "{}"),
        ("kit/.codex-plugin/plugin.json", "{}"),
        ("a/AGENTS.md", "Be brief."),
    ] {
        let project = initialised(Project::bare().with(path, sound));
        project.redfirst(&["prove"]).exits(0).omits("example");
        project.write(path, "---\n{\n---\n@gone.md");
        project.redfirst(&["check"]).exits(1).says(path);
    }
}

#[test]
fn audit_is_named_only_where_there_are_sessions() {
    let project = Project::bare();
    init(&project, &[]).omits("audit");
    let head = json!({"type": "session_meta", "payload": {"id": "a", "cwd": project.root()}});
    project.write(".home/sessions/rollout-a.jsonl", head.to_string());
    init(&project, &[]).says("redfirst audit");
}

#[test]
fn another_tools_scenarios_folder_is_left_to_it() {
    let project = initialised(Project::bare().with("scenarios/load.yaml", "users: 100"));
    project.redfirst(&["list"]).exits(0).says("example");
    assert!(project.path("redfirst-scenarios/example.yaml").exists());
}

#[test]
fn the_hook_stops_a_red_push_unless_it_is_declared() {
    let (project, remote) = (Project::bare(), Project::bare());
    project.redfirst(&["init", "--hook"]).exits(2).says("git init");
    remote.git(&["init", "-q", "--bare"]);
    project.git(&["init", "-q"]);
    project.git(&["config", "core.hooksPath", "my hooks"]);
    project.redfirst(&["-C", "it's here", "init", "--hook"]).exits(0).says("my hooks/pre-push");
    project.redfirst(&["-C", "it's here", "init", "--hook"]).exits(0).says("kept");
    project.commit();
    let push = |branch: &str, declared: &str| {
        let mut git = Command::new("git");
        git.env_clear()
            .envs(project.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
        git.current_dir(project.root()).env("REDFIRST_RED_FIRST", declared);
        Outcome::of(git.arg("push").arg(remote.root()).arg(format!("HEAD:refs/heads/{branch}")))
    };
    push("green", "").exits(0);
    project.write("it's here/scenarios/red.yaml", "checks: [exists: missing.md]");
    push("stopped", "").exits(1).says("missing.md");
    push("declared", "1").exits(0).says("missing.md");
    assert_eq!(remote.git(&["branch", "--format=%(refname:short)"]), "declared\ngreen");
}

#[test]
fn someone_elses_hook_is_kept() {
    let project = Project::new();
    project.commit();
    project.write(".git/hooks/pre-push", "mine");
    project.redfirst(&["init", "--hook"]).exits(2).says("add this line");
    assert_eq!(project.read(".git/hooks/pre-push"), "mine");
}

#[test]
fn the_committed_schemas_are_current() {
    for file in ["config", "scenario"] {
        let printed = Project::bare().redfirst(&["schema", file]).exits(0).stdout;
        let path = repository().join(format!("docs/reference/schemas/{file}.schema.json"));
        if std::env::var_os("REDFIRST_BLESS").is_some_and(|set| set == "1") {
            std::fs::write(&path, &printed).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == printed,
            "run this test with REDFIRST_BLESS=1"
        );
    }
}

#[test]
fn the_schemas_that_init_points_editors_to_know_right_from_wrong() {
    let project = initialised(Project::bare());
    let schema = |file: &str, mark: &str, folder: &str| {
        let text = project.read(file);
        let path = text.lines().next().unwrap().split_once(mark).unwrap().1;
        let schema: Value =
            serde_json::from_str(&project.read(&format!("{folder}/{path}"))).unwrap();
        jsonschema::validator_for(&schema).unwrap()
    };
    let scenario = schema("scenarios/example.yaml", "$schema=", "scenarios");
    assert!(
        scenario.is_valid(&json!({"when": "go", "known_red": "why", "agent": {"command": "cat"},
        "cases": [{"bar": "2/3", "agent": null, "checks": [{"contains": "x", "needs": "jq"}]}]}))
    );
    assert!(!scenario.is_valid(&json!({"trails": 3})));
    assert!(!scenario.is_valid(&json!({"cases": [{"bar": "most"}]})));
    let config = schema("redfirst.toml", "#:schema ", ".");
    assert!(config.is_valid(
        &json!({"agents": {"mine": {"command": "cat"}}, "limits": {"file-bytes": "8 MiB"}})
    ));
    assert!(!config.is_valid(&json!({"judge": {"kind": "gpt"}})));
}

#[test]
fn bash_completes_a_command() {
    let script = Project::bare().redfirst(&["completions", "bash"]).exits(0).stdout;
    let project = Project::bare().with("script", script);
    let ask = "source ./script; COMP_WORDS=(redfirst imp); COMP_CWORD=1; _redfirst redfirst imp redfirst; echo $COMPREPLY";
    let answer = Outcome::of(Command::new("bash").args(["-c", ask]).current_dir(project.root()));
    assert_eq!(answer.exits(0).stdout, "import\n");
}

#[test]
fn what_git_ignores_neither_makes_it_red_nor_hides_a_skill() {
    for ignored in ["*.toml\n.claude/", "*"] {
        let project = Project::bare().with(".gitignore", ignored);
        project.git(&["init", "-q"]);
        let project = initialised(project.with(".claude/skills/tidy/SKILL.md", "Be brief."));
        project.redfirst(&["check"]).exits(0);
        assert!(project.read("scenarios/starters.yaml").contains(".claude/skills/tidy"));
        let reads = "cat \"$REDFIRST_SUBJECT/.claude/skills/tidy/SKILL.md\"";
        let keys = "skills: .claude/skills/tidy\nchecks: [contains: brief]";
        project.write("scenarios/s.yaml", scenario(reads, keys));
        project.run(&["s"]).exits(0);
    }
}

#[test]
fn a_typo_in_ones_own_scenario_is_shown_not_sidestepped() {
    for (file, text) in [
        ("scenarios/s.yaml", "chekcs: [exists: a]"),
        ("scenarios/s/scenario.md", "## When\n1. go\n## Tehn\n- it works"),
    ] {
        let project = Project::bare().with(file, text);
        project.redfirst(&["init"]).exits(2).says(file);
        assert!(!project.path("redfirst-scenarios").exists());
    }
    let theirs = Project::bare().with("scenarios/load.yaml", "users: 100");
    theirs.redfirst(&["init"]).exits(0).says("another tool");
}
