//! The two sides of `ab` differ in the thing asked about, and in nothing else.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::agents::kit::{self, hooked, served, skill_file};
use crate::support::{Outcome, Project, scenario};

const READS: &str =
    r#"cat "$REDFIRST_SUBJECT"/*/*/SKILL.md .claude/skills/*/SKILL.md *.md 2>&1; true"#;

fn ab(project: &Project, args: &[&str]) -> Outcome {
    project.redfirst(&[&["ab", "--json", "-j", "1"], args].concat())
}

fn against_head(project: &Project) -> Outcome {
    ab(project, &["--against", "HEAD"])
}

#[track_caller]
fn assert_verdict(outcome: Outcome, verdict: impl Into<Value>) {
    assert_eq!(outcome.json()["verdict"], verdict.into(), "{}", outcome.text());
}

/// It passes if it finds the skill `tidy`.
fn tidy(skills: &str, keys: &str) -> String {
    scenario(READS, &format!("skills: {skills}\nchecks: [contains: body of tidy]\n{keys}"))
}

fn with_skill(keys: &str) -> Project {
    Project::new()
        .with("skills/tidy/SKILL.md", skill_file("tidy"))
        .with("scenarios/s.yaml", tidy("skills/tidy", keys))
}

#[test]
fn a_renamed_skill_is_held_against_its_earlier_self() {
    let project = with_skill("");
    project.commit();
    std::fs::rename(project.path("skills/tidy"), project.path("skills/neat")).unwrap();
    std::fs::remove_file(project.path("scenarios/s.yaml")).unwrap();
    project.write("scenarios/t.yaml", tidy("skills/neat", ""));
    let before = [project.git(&["status", "--porcelain"]), project.git(&["count-objects"])];
    against_head(&project).exits(0).says("nothing was run");
    project.redfirst(&["prove", "--against", "HEAD"]).exits(1).says("not-reproduced");
    assert_eq!([project.git(&["status", "--porcelain"]), project.git(&["count-objects"])], before);

    // Git sees no likeness in a rewrite, but the scenario has swapped one path for another.
    project.write("scenarios/s.yaml", tidy("skills/neat", ""));
    project
        .write("skills/neat/SKILL.md", "Something else altogether, and much longer than before.");
    assert_verdict(ab(&project, &["s", "--against", "HEAD"]), "worse");
}

#[test]
fn a_new_skill_is_a_gain_and_a_deleted_one_a_loss() {
    let project = Project::new()
        .with("skills/other/SKILL.md", skill_file("other"))
        .with("scenarios/s.yaml", tidy("skills", ""));
    project.commit();
    project.write("skills/tidy/SKILL.md", skill_file("tidy"));
    assert_verdict(against_head(&project), "better");
    project.commit();
    std::fs::remove_dir_all(project.path("skills/tidy")).unwrap();
    assert_verdict(against_head(&project), "worse");
}

#[test]
fn a_submodule_is_taken_at_its_earlier_commit() {
    let library = Project::bare().with("tidy/SKILL.md", skill_file("tidy"));
    library.commit();
    let project = Project::new().with("scenarios/s.yaml", tidy("skills/tidy", ""));
    project.commit();
    let source = library.root().to_str().unwrap();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", source, "skills"]);
    project.commit();
    project.write("README.md", "Unrelated.");
    against_head(&project).exits(0).says("nothing was run");
    project.git(&["mv", "skills", "vendored"]);
    project.write("scenarios/s.yaml", tidy("vendored/tidy", ""));
    against_head(&project).exits(0).says("nothing was run");
    project.write("vendored/tidy/SKILL.md", skill_file("other"));
    assert_verdict(against_head(&project), "worse");
}

#[test]
fn a_submodules_ignored_files_are_on_both_sides() {
    let library =
        Project::bare().with("tidy/SKILL.md", skill_file("tidy")).with(".gitignore", "dist");
    library.commit();
    let (project, source) = (Project::new(), library.root().to_str().unwrap());
    project.commit();
    project.git(&["clone", source, "skills"]);
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", source, "skills"]);
    let keys = "skills: skills/tidy\nchecks: [contains: built]";
    project.write("scenarios/s.yaml", scenario(r#"cat "$REDFIRST_SUBJECT"/*/*/dist; true"#, keys));
    project.write("skills/tidy/dist", "built");
    project.commit();
    against_head(&project).exits(3).says("both sides have today's");
}

#[test]
fn what_a_scenario_has_dropped_or_swapped_is_in_the_baseline() {
    let project = with_skill("").with("skills/other/SKILL.md", skill_file("other"));
    project.write("scenarios/s.yaml", tidy("[skills/tidy, skills/other]", ""));
    project.commit();
    project.write("scenarios/s.yaml", tidy("skills/other", ""));
    assert_verdict(against_head(&project), "worse");
    project.write("copies/tidy/SKILL.md", skill_file("tidy"));
    project.write("scenarios/s.yaml", tidy("[copies/tidy, skills/other]", ""));
    against_head(&project).exits(0).says("nothing was run");
}

#[test]
fn a_renamed_script_that_the_scenario_calls_is_no_gain() {
    let calling = |name| {
        scenario(
            &format!(r#"sh "$REDFIRST_SUBJECT/bin/{name}"; true"#),
            "mount: bin\nchecks: [contains: ok]",
        )
    };
    let project =
        Project::new().with("bin/a.sh", "echo ok\n").with("scenarios/s.yaml", calling("a.sh"));
    project.commit();
    project.git(&["mv", "bin/a.sh", "bin/c.sh"]);
    project.write("scenarios/s.yaml", calling("c.sh"));
    assert_verdict(against_head(&project), "same");
    project.redfirst(&["prove", "--against", "HEAD"]).exits(1).says("not-reproduced");
}

#[test]
fn a_move_into_the_project_is_refused() {
    let repository = Project::bare()
        .with("skills/tidy/SKILL.md", skill_file("tidy"))
        .with("app/redfirst.toml", "");
    repository.commit();
    repository.git(&["mv", "skills", "app"]);
    repository.write("app/scenarios/s.yaml", tidy("skills/tidy", ""));
    let outcome = repository.redfirst(&["-C", "app", "ab", "--against", "HEAD"]);
    outcome.exits(2).says("was outside the project");
}

#[test]
fn a_check_on_a_copy_of_the_subject_is_left_out() {
    let project = with_skill("").with(".claude/skills/tidy/SKILL.md", skill_file("tidy"));
    let checks = "[exists: .claude/skills/tidy/SKILL.md, run: cat .claude/skills/tidy/SKILL.md, contains: ok]";
    project.write(
        "scenarios/s.yaml",
        scenario("echo ok", &format!("skills: skills/tidy\nfixture: .\nchecks: {checks}")),
    );
    let json = ab(&project, &[]).json();
    assert_eq!(json!([json["verdict"], json["left_out"][1]["name"]]), json!(["same", "run"]));
}

#[test]
fn the_agents_settings_come_from_the_revision_too() {
    let config = |model| {
        format!("[agents.a]\nmodel = '{model}'\ncommand = '[ $REDFIRST_MODEL = small ] || echo ok'")
    };
    let project = Project::new()
        .with("redfirst.toml", config("big"))
        .with("scenarios/s.yaml", "agent: a\nwhen: go\nchecks: [contains: ok]");
    project.commit();
    project.write("redfirst.toml", config("small"));
    assert_verdict(against_head(&project), "worse");
    ab(&project, &["--against", "HEAD", "--model", "big"]).exits(0).says("nothing was run");
}

#[test]
fn files_that_both_sides_share_rule_out_same_unless_they_are_dependencies() {
    let project = with_skill("")
        .with(".gitignore", "dist/\nnode_modules/\n")
        .with("skills/tidy/node_modules/a.js", "a");
    project.commit();
    project.write("skills/tidy/source.ts", "b");
    assert_verdict(against_head(&project), "same");
    project.write("skills/tidy/dist/built.js", "b");
    against_head(&project).exits(3).says("both sides have today's skills/tidy/dist/built.js");
}

#[test]
fn a_subject_behind_a_link_is_no_gain() {
    let project = Project::new()
        .with("library/tidy/SKILL.md", skill_file("tidy"))
        .with("scenarios/s.yaml", tidy("library/tidy", ""));
    project.commit();
    project.write("scenarios/s.yaml", tidy("skills/tidy", ""));
    symlink("library", project.path("skills")).unwrap();
    against_head(&project).exits(0).says("nothing was run");
    std::fs::remove_file(project.path("skills")).unwrap();
    symlink(project.path("library"), project.path("skills")).unwrap();
    project.commit();
    project.write("library/tidy/SKILL.md", skill_file("other"));
    assert_verdict(against_head(&project), "worse");
}

#[test]
fn no_copy_of_the_subject_stays_in_the_baseline() {
    let stale = skill_file("tidy") + "An older line.\n";
    for (path, text) in [(".claude/skills/tidy/SKILL.md", stale), ("COPY.md", skill_file("tidy"))] {
        assert_verdict(ab(&with_skill("fixture: .").with(path, text), &[]), "better");
    }
    let linked = Project::new()
        .with(".claude/skills/tidy/SKILL.md", skill_file("tidy"))
        .with("scenarios/s.yaml", tidy("skills/tidy", "fixture: ."));
    symlink(".claude/skills", linked.path("skills")).unwrap();
    assert_verdict(ab(&linked, &[]), "better");

    let other = with_skill("fixture: .")
        .with(".claude/skills/b/SKILL.md", skill_file("b") + "body of tidy");
    assert_verdict(ab(&other, &[]), "same");
}

#[test]
fn a_validator_in_the_skill_checks_both_sides() {
    let keys = r#"skills: skills/tidy
checks: [run: sh "$REDFIRST_SUBJECT/skills/tidy/check.sh"]"#;
    let project = with_skill("")
        .with("skills/tidy/check.sh", "grep -q ok out")
        .with("scenarios/s.yaml", scenario("echo ok > out", keys));
    assert_verdict(ab(&project, &[]), "same");
    project.write(
        "scenarios/s.yaml",
        scenario(r#"ls "$REDFIRST_SUBJECT"/* && echo ok > out; true"#, keys),
    );
    assert_verdict(ab(&project, &[]), "better");

    project.commit();
    project.write("skills/tidy/check.sh", "false");
    project.write("scenarios/t.yaml", tidy("skills/tidy", ""));
    against_head(&project).exits(3).says("never passed in s");
}

#[test]
fn a_check_that_only_the_subject_can_pass_is_left_out() {
    let plan = |project: Project| project.redfirst(&["ab", "--dry-run"]);
    let skilled = |check: Value| {
        kit::project(&format!("skills: skills/tidy\nchecks: [{check}]\nwhen: go\nagent: claude"))
            .with("skills/tidy/SKILL.md", skill_file("tidy"))
            .with("skills/tidy/scripts/sort.py", "")
    };
    for (check, need) in [
        (json!({ "tool-used": { "name": "Skill", "input": "tidy" } }), "naming `tidy`"),
        (json!({ "tool-used": "Skill" }), "naming `tidy`"),
        (json!({ "tool-order": ["Read", { "command": r"\bsort\.py" }] }), "using sort.py"),
    ] {
        plan(skilled(check)).exits(2).says(need);
    }
    for check in
        [json!({ "tool-used": { "command": "tidy" } }), json!({ "tool-not-used": "Skill" })]
    {
        plan(skilled(check)).exits(0);
    }
    let keys = |check| format!("agent: claude\nwhen: go\nchecks: [{check}]");
    plan(hooked(&[("Stop", "true")], &keys("hook-ran: Stop"))).exits(2).says("a `Stop` hook");
    plan(served("", &keys("tool-used: 'mcp__*db__*'"))).exits(2).says("the MCP server `db`");

    let both = skilled(json!({ "skill-used": "tidy" }));
    both.write(
        "scenarios/s.yaml",
        both.read("scenarios/s.yaml").replace("checks: [", "checks: [contains: ok, "),
    );
    plan(both).exits(0).says("left out on both sides: skill-used in s");
}

#[test]
fn a_baseline_that_runs_another_agent_is_named_before_any_trial() {
    let config = "[agents.old]\ncommand = 'echo no'\n[agents.new]\ncommand = 'echo ok'";
    let scenario = |agent| format!("agent: {agent}\nwhen: go\nchecks: [contains: ok]");
    let project =
        Project::bare().with("redfirst.toml", config).with("scenarios/s.yaml", scenario("old"));
    project.commit();
    project.write("scenarios/s.yaml", scenario("new"));
    let ab = ["ab", "--against", "HEAD", "--dry-run"];
    project.redfirst(&ab).exits(0).says("the baseline runs the agent old");
    project.redfirst(&[&ab[..], &["--agent", "new"]].concat()).omits("the baseline runs");
}
