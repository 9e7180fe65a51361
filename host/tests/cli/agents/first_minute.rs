//! What `init` writes, in the real programs. A script plays the model.

use pulldown_cmark::{Event, Parser};
use serde_json::json;

use super::kit::{PRESETS, hooked, project, skill_file};
use crate::support::model::{Model, offline, say, shell, skill};
use crate::support::{BINARY, Project};

fn uninitialised(project: Project) -> Project {
    std::fs::remove_file(project.path("redfirst.toml")).unwrap();
    std::fs::remove_dir_all(project.path("scenarios")).unwrap();
    project
}

#[test]
fn each_installed_agent_is_started_with_the_projects_files() {
    let server = r#"{"mcpServers": {"db": {"command": "not-installed"}}}"#;
    let project = uninitialised(hooked(&[("SessionStart", "sh ${CLAUDE_PLUGIN_ROOT}/hi.sh")], ""))
        .with("kit/hi.sh", "true")
        .with("kit/.mcp.json", server)
        .with("kit/skills/tidy/SKILL.md", skill_file("tidy"))
        .with("AGENTS.md", "Be brief.");
    offline(&project, &["init"]).exits(0).says("no key, no cost");
    let run = offline(&project, &["run", "--json"]).exits(0);
    for agent in PRESETS {
        assert_eq!(run.scenario(&format!("loads-in-{agent}"))["lane"], "scripted");
    }
    project.write("kit/hi.sh", "not-installed");
    offline(&project, &["run", "loads-in-claude"]).exits(3).says("could not run");
    assert_eq!(offline(&project, &["init", "--json"]).exits(0).json()["created"], json!([]));
}

/// A project with two skills, the authoring skill, and that skill's examples as its scenarios.
fn with_examples() -> Project {
    let project = project("checks: [exists: skills]\n");
    std::fs::remove_file(project.path("scenarios/s.yaml")).unwrap();
    offline(&project, &["init", "--with-skill"]).exits(0).says(".agents/skills");
    let text = project.read(".claude/skills/redfirst-scenarios/SKILL.md");
    for event in Parser::new(&text) {
        if let Event::Text(block) = event
            && let Some(path) = block.lines().next().and_then(|it| it.strip_prefix("# scenarios/"))
        {
            project.write(&format!("scenarios/{path}"), &*block);
        }
    }
    ["tidy", "sweep"].iter().fold(project, |project, name| {
        project.with(&format!("skills/{name}/SKILL.md"), skill_file(name))
    })
}

#[test]
fn the_authoring_skills_examples_do_what_it_says() {
    let project = with_examples();
    let model = |cleaner| {
        Model::new()
            .turn("Tidy todo.md", [skill("tidy"), shell("sed -i /invoice/d todo.md"), say("Done.")])
            .turn("Clean up", [skill(cleaner), say("Done.")])
            .turn("merged branches", [skill("sweep"), say("Done.")])
    };
    let good = model("tidy");
    let prove = ["prove", "keeps-open-tasks", "--trials", "1"];
    crate::support::Outcome::of(good.attach(&mut project.command(&prove))).exits(0);
    let run = good.run(&project, &["tidy-*", "--trials", "1"]).exits(0);
    assert_eq!(run.scenario("tidy-fires")["trials"][0]["stopped"], true);
    assert_eq!(run.json()["collisions"], json!([]));
    let missed = model("sweep").run(&project, &["tidy-*", "--trials", "2"]).exits(1);
    assert_eq!(
        missed.json()["collisions"],
        json!([{"wanted": "tidy", "used": "sweep", "trials": 2}])
    );
    project.redfirst(&["report"]).says("sweep fired in place of tidy in 2 trials");
}

#[test]
fn the_authoring_skill_loads_and_its_commands_work_inside_a_trial() {
    let project = with_examples().with("bin/keep", "");
    std::fs::copy(BINARY, project.path("bin/redfirst")).unwrap();
    let commands = "r=$REDFIRST_SUBJECT/bin/redfirst; $r init && $r oracle list && $r check";
    let scenario = json!({
        "skills": ".claude/skills/redfirst-scenarios",
        "mount": "bin",
        "files": {"CLAUDE.md": "Be brief."},
        "when": "Write a test.",
        "script": [{"tool": "Skill", "input": {"skill": "redfirst-scenarios"}}, {"shell": commands}, "Done."],
        "checks": [{"skill-used": "redfirst-scenarios"}, {"tool-used": {"command": "check$"}}],
        "controls": {"without": {"skills": []}},
    });
    project.write("scenarios/authoring.yaml", scenario.to_string());
    project.write("scenarios/lint.yaml", "checks: [lint: [.claude/skills, .agents/skills]]");
    offline(&project, &["run", "authoring", "lint"]).exits(0);
    offline(&project, &["run", "authoring", "--control", "without"]).exits(1);
}
