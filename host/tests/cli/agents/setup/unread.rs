//! Parts of a subject that the agent's program passes over in silence.

use crate::agents::kit::{AGENTS, project, skill_file};
use crate::support::Project;
use crate::support::model::{Model, say};

const KEYS: &str = "when: go on\nchecks: [contains: ok]";
const MANIFEST: &str = "kit/.claude-plugin/plugin.json";

fn working() -> Model {
    Model::new().turn("go on", [say("ok")])
}

fn with_plugin(keys: &str) -> Project {
    project(&format!("plugins: kit\n{keys}")).with(MANIFEST, r#"{"name": "kit"}"#)
}

#[test]
fn a_plugins_skill_that_the_model_is_never_offered_is_dead() {
    let project = with_plugin(KEYS)
        .with("kit/skills/tidy/SKILL.md", skill_file("renamed"))
        .with("kit/skills/Odd one.v2/SKILL.md", skill_file("odd"))
        .with("kit/skills/quiet/SKILL.md", "---\ndescription: Hush.\nuser-invocable: false\n---\n")
        .with("kit/skills/shared/notes.md", "No skill is here.");
    working().run(&project, &[]).exits(0);

    project.write("kit/skills/bare/SKILL.md", "No front matter.");
    project.write("kit/skills/garbled/SKILL.md", "---\ndescription: [a: b\n  : :\n---\nText.");
    let model = working();
    model.run(&project, &[]).exits(3).says("`allow-dead: [kit:bare]`");
    assert!(model.saw("kit:tidy") && !model.saw("kit:bare") && !model.saw("kit:garbled"));
    let grade = |allowed: &str| {
        let keys = format!("trials: 1\nplugins: kit\nallow-dead: [{allowed}]\n{KEYS}");
        project.write("scenarios/s.yaml", keys);
        project.redfirst(&["grade", "--json"])
    };
    grade("bare").exits(3).says("kit:garbled").says("front matter");
    grade("bare, 'kit:garbled'").exits(0);
}

#[test]
fn a_skill_with_no_description_is_alive_where_it_is_typed() {
    let project = with_plugin("when: /kit:bare\nchecks: [contains: ok]")
        .with("kit/skills/bare/SKILL.md", "Now go on.");
    let model = Model::new().turn("kit:bare", [say("ok")]);
    model.run(&project, &[]).exits(0);
    assert!(model.saw("Now go on."));
}

#[test]
fn parts_beside_the_manifest_are_refused_before_any_call() {
    let project =
        with_plugin(KEYS).with("kit/.claude-plugin/skills/tidy/SKILL.md", skill_file("tidy"));
    for agent in AGENTS {
        let model = working();
        model.run(&project, &["--agent", agent]).exits(2).says("move it to kit/skills");
        assert!(model.requests().is_empty());
    }
    project.write(MANIFEST, r#"{"name": "kit", "skills": "./.claude-plugin/skills"}"#);
    let model = working();
    model.run(&project, &[]).exits(0);
    assert!(model.saw("kit:tidy"));
}

#[test]
fn empty_instructions_are_refused_except_under_a_control() {
    let with = |keys: &str| {
        project(&format!("{keys}\n{KEYS}"))
            .with("none.md", "\u{feff}\n")
            .with("some.md", "Be brief.")
    };
    working().run(&with("instructions: none.md"), &[]).exits(2).says("none.md is empty");
    let controlled =
        with("instructions: [none.md, some.md]\ncontrols: {off: {instructions: none.md}}");
    working().run(&controlled, &[]).exits(0);
    working().run(&controlled, &["--control", "off"]).exits(0);
}
