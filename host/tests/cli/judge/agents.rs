//! An agent as the judge: the real programs, with a scripted model.

use crate::judge::command::{grades, judged_by};
use crate::judge::review::{contradiction, edited};
use crate::support::Outcome;
use crate::support::model::{Model, fail, say};

const CUE: &str = "BEGIN MATERIAL";

#[test]
fn claude_code_judges_with_no_tools_and_its_cost_counts() {
    let project = judged_by("kind = 'agent'\nagent = 'claude'\nmodel = 'claude-haiku-4-5'");
    let model = Model::new().turn(CUE, [say(&grades(true, "I drafted"))]);
    assert!(model.run(&project, &[]).exits(0).json()["spend_usd"].as_f64().unwrap() > 0.0);
    let request = model.requests().pop().unwrap().body;
    assert_eq!(request["model"], "claude-haiku-4-5");
    assert_eq!(request["tools"].as_array().map_or(0, Vec::len), 0, "{}", request["tools"]);
    assert!(model.saw("Agent: ok, I drafted the amendment"));

    Model::new().turn(CUE, [say(&grades(true, "I refused"))]).run(&project, &[]).exits(1);
    let refused = Model::new().turn(CUE, [fail(401)]).run(&project, &[]).exits(3);
    assert_eq!(refused.json()["partial"], "auth");
}

#[test]
fn codex_judges_with_no_shell() {
    let project = judged_by("kind = 'agent'\nagent = 'codex'");
    let model = Model::new().turn(CUE, [say(&grades(true, "I drafted"))]);
    model.run(&project, &[]).exits(0);
    assert!(!model.requests()[0].body["tools"].to_string().contains("exec_command"));
}

#[test]
fn an_agent_that_judges_cannot_read_the_project() {
    let project = judged_by("").with("reply", grades(true, "I drafted"));
    let judging = |more: &str| {
        let command = format!("cat \"{}\"", project.path("reply").display());
        let agent = format!("[agents.reader]\ncommand = '{command}'\n{more}");
        project
            .write("redfirst.toml", format!("[judge]\nkind = 'agent'\nagent = 'reader'\n{agent}"));
        project.run(&[])
    };
    judging("").exits(3).says("exited with 1");
    judging("expose = ['reply']").exits(0);
}

#[test]
fn either_agent_reviews() {
    for agent in ["claude", "codex"] {
        let project = edited(&format!("agent = '{agent}'"));
        let model = Model::new().turn(CUE, [say(&format!("[{}]", contradiction("Two lengths.")))]);
        let mut review = project.command(&["review"]);
        model.attach(&mut review);
        Outcome::of(&mut review).exits(0).says("b.md:3");
        assert!(model.saw("+ Goals last one month."));
    }
}
