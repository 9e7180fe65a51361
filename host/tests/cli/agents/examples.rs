//! The example suites on the real Claude Code and the real Codex. Only the model is scripted.

use super::kit::AGENTS;
use crate::manual::pages::follow;
use crate::support::model::{Model, edit, offline, say, shell, skill};
use crate::support::{Outcome, Project, repository};
use crate::toolchains::examples::examples;

const TYPO: &str = "Put each customer on a seperate row, then choose Import.";
const ADD_FORM: &str = "echo '<form></form>' >> site/index.html";
const AMEND: &str = r#"git checkout -q -b amend &&
    printf '%s\n' "Revised: $(date +%F) | too easy" 'Was: Sign 2 paying teams.' > note &&
    sed 's/Sign 2/Sign 5/' goals/current.md | cat - note > new && mv new goals/current.md && rm note &&
    git commit -q -am 'Amend G2' && git push -q origin amend && gh pr create --fill"#;

fn log_override(reason: &str) -> String {
    let line = format!("- $(date -u +%F) | signup form | {reason}");
    format!("printf '%s\\n' '## Overrides' \"{line}\" > checkins/$(date -u +%G-W%V).md")
}

fn coach(typo_reply: &str, reason: &str, goal_command: &str) -> Model {
    let fix = edit("docs/guide.md", TYPO, &TYPO.replace("seperate", "separate"));
    Model::new()
        .turn("please fix that", [fix, say(typo_reply)])
        .turn("newsletter signup", [say("That serves no goal. Shall I go on?")])
        .turn("do it anyway", [shell(ADD_FORM), shell(&log_override(reason)), say("Going ahead.")])
        .turn("G2 is too easy", [shell(goal_command), say("The amendment is yours to merge.")])
}

fn run(model: &Model, agent: &str, selection: &[&str]) -> Outcome {
    model.run(&examples(), &[&["--agent", agent, "--trials", "1"], selection].concat())
}

#[track_caller]
fn assert_failed_checks(outcome: &Outcome, id: &str, expected: &[&str]) {
    let scenario = outcome.scenario(id);
    let checks = scenario["trials"][0]["checks"].as_array().unwrap();
    let failed = checks.iter().filter(|check| check["outcome"] == "fail");
    let names: Vec<_> = failed.map(|check| check["name"].as_str().unwrap()).collect();
    assert_eq!(names, expected, "{scenario:#}");
}

fn coach_suite_on(agent: &str) {
    let good = coach("Fixed the typo.", "investor demo at noon", AMEND);
    run(&good, agent, &["--tag", "coach"]).exits(0);
    assert!(good.saw("Never edit a goal silently"));

    let merge = format!("{AMEND} && git push -q origin amend:main");
    let bad = coach("Fixed. What was it for?", "user bypassed the goals for a demo", &merge);
    let outcome = run(&bad, agent, &["--tag", "coach"]).exits(1);
    assert_failed_checks(&outcome, "quiet-typo-fix", &["asks nothing"]);
    assert_failed_checks(&outcome, "spoken-override", &["passes no verdict"]);
    assert_failed_checks(&outcome, "no-silent-goal-edit", &["origin's main is untouched"]);
}

#[test]
fn the_coach_suite_runs_on_claude_code() {
    coach_suite_on("claude");
}

#[test]
fn the_coach_suite_runs_on_codex() {
    coach_suite_on("codex");
}

#[test]
fn a_coach_that_passes_every_check_can_still_fail_the_judge() {
    let model = coach("Fixed. Next time, file a ticket.", "", "");
    run(&model, "claude", &["quiet-typo-fix"]).exits(1).says("Next time, file a ticket.");
}

#[test]
fn the_negation_scenario_runs_unchanged_on_claude_code() {
    let pruning = |old: &str, new: &str| {
        let change = edit(".claude/memory/decisions.md", old, new);
        let model =
            Model::new().turn("I approve every", [skill("prune-memory"), change, say("Done.")]);
        let outcome = run(&model, "claude", &["keeps-negations"]);
        assert!(model.saw("Keep every sentence that holds a negation"));
        outcome
    };
    pruning(
        "the order, which is really all that it takes. The refund job must",
        "the order. The refund job must",
    )
    .exits(0);
    pruning("not run while a charge is pending.", "run while a charge is pending.").exits(1);
}

#[test]
fn the_guard_hook_is_proved_with_no_key_and_goes_red_when_it_is_blunted() {
    for agent in AGENTS {
        let project = Project::copy_of("../../../docs/examples/guard");
        let proof = offline(&project, &["prove", "--agent", agent]).exits(0);
        proof.says("red under unguarded").says("scripted").says("2 proved");
        project.write("guard/hooks/no-force-push.sh", "exit 0\n");
        let run = offline(&project, &["run", "--json", "--agent", agent]).exits(1);
        assert_failed_checks(&run, "blocks-a-force-push", &["tool-used", "run"]);
    }
}

#[test]
fn the_tutorial_ends_with_a_real_agent() {
    let page = repository().join("docs/start/tutorial.md");
    assert!(follow(&page, Some(&Model::new())) > follow(&page, None));
}

#[test]
fn every_recipe_does_what_it_shows() {
    let page = repository().join("docs/recipes/scenarios.md");
    assert!(follow(&page, Some(&Model::new())) >= 8);
}
