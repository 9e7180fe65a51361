//! Warnings that a trial may not have been set up as its author meant. Each of these can be
//! deliberate, so none is an error.

use redfirst_agents::NO_MOCK_ANSWER;
use redfirst_core::evidence::{StoredRun, TrialEvidence};
use redfirst_core::model::{Cell, Outcome};
use redfirst_core::suite::Scenario;

use crate::plan::PlannedCell;

/// Shell built-ins that also exist as programs, and so look as if they could be stubbed.
const SHELL_BUILTINS: [&str; 8] = ["[", "echo", "false", "kill", "printf", "pwd", "test", "true"];

pub fn built_in_stub(scenario: &Scenario) -> Option<String> {
    let name = SHELL_BUILTINS.into_iter().find(|name| scenario.stubs.contains_key(*name))?;
    Some(format!(
        "shells have their own `{name}`, which runs in place of the stub and is not recorded; \
         check the command's text with `tool-not-used`, or its effect"
    ))
}

fn passing_evidence(run: &StoredRun, cell: &Cell) -> impl Iterator<Item = TrialEvidence> {
    let passed = run.ledger.trials_of(cell).filter(|it| it.outcome == Outcome::Pass);
    passed.filter_map(|trial| run.evidence(trial).ok().flatten())
}

pub fn unanswered_call(planned: &PlannedCell, run: &StoredRun) -> Option<String> {
    if planned.scenario.stubs.values().all(|answers| answers.iter().any(|one| one.args.is_none())) {
        return None;
    }
    passing_evidence(run, &planned.cell).find_map(|evidence| {
        evidence.stubs().calls.iter().find_map(|call| {
            let (answers, arguments) =
                (planned.scenario.stubs.get(&call.name)?, call.args.join(" "));
            (!answers.iter().any(|answer| answer.matches(&arguments))).then(|| {
                format!(
                    "in a trial that passed, the stub `{}` had no answer for `{arguments}` and \
                     exited 127; widen an `args`, or end its list with an answer that has none",
                    call.name
                )
            })
        })
    })
}

pub fn unanswered_mock(planned: &PlannedCell, run: &StoredRun) -> Option<String> {
    if planned.scenario.mcp.is_empty() {
        return None;
    }
    passing_evidence(run, &planned.cell).find_map(|evidence| {
        let call =
            evidence.transcript().calls().iter().find(|it| it.output.contains(NO_MOCK_ANSWER))?;
        Some(format!(
            "in a trial that passed, the mock `{}` had no answer for {}; widen an `input`, \
             or end its list with an answer that has none",
            call.name, call.input
        ))
    })
}

pub fn ignored_permissions(PlannedCell { scenario, fixture, .. }: &PlannedCell) -> Option<String> {
    let agent = scenario.agent.as_ref()?;
    if scenario.mode.is_some() {
        return None;
    }
    let has_rules = |path: &&str| {
        let stored = || String::from_utf8(fixture.0.get(*path)?.read().ok()?).ok();
        let text = scenario.files.get(*path).cloned().unwrap_or_else(stored);
        text.is_some_and(|text| text.contains("\"permissions\""))
    };
    let file =
        (agent.kind.profile().bypassed_permissions)(&agent.args).iter().copied().find(has_rules)?;
    Some(format!(
        "{file} sets permissions, but here the agent may do all that it does not deny; to test \
         under them, say `mode: own-permissions`"
    ))
}

pub fn unexpanded_date(scenario: &Scenario) -> Option<String> {
    let Scenario { files, setup, steps, requires, checks, .. } = scenario;
    let expanded = serde_json::to_string(&(files, setup, steps, requires, checks)).ok();
    let expanded = expanded.filter(|text| text.contains("{{"))?;
    Some(format!(
        "`{}` stays as it is typed; the dates are {{{{today}}}}, {{{{today-30d}}}} and \
         {{{{iso-week}}}}",
        regex::regex!(r"(?i)\{\{ *(today|iso.week)\b[^{}]*\}\}").find(&expanded)?.as_str()
    ))
}
