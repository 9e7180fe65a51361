//! The warning about a question that `answers` left open.

use redfirst_core::documents::Turn;
use redfirst_core::evidence::StoredRun;
use redfirst_core::model::Outcome;
use redfirst_core::suite::AnswerRule;

use crate::plan::PlannedCell;

/// A rule whose pattern misses the question ends the conversation early, and bans then pass.
pub fn open_question(planned: &PlannedCell, run: &StoredRun) -> Option<String> {
    let rules = &planned.scenario.answers;
    let trials = run.ledger.trials_of(&planned.cell);
    trials.filter(|it| !rules.is_empty() && it.outcome == Outcome::Pass).find_map(|trial| {
        let evidence = run.evidence(trial).ok()??;
        let turns = &evidence.transcript().turns;
        let given = || turns.iter().flat_map(|it| &it.answers);
        let is_given = |rule: &AnswerRule| match rule.choose {
            Some(_) => given().next().is_some(),
            None => given().any(|it| it.text == rule.text),
        };
        let unused = rules.iter().filter(|it| !is_given(it)).find_map(|it| it.question.as_ref())?;
        let question = turns.iter().find_map(closing_question)?;
        Some(format!(
            "trial {} ended a turn on \"{question}\", and the rule `{unused}` in `answers` was never used; \
             widen its `question` if it was meant for that",
            trial.id.number
        ))
    })
}

fn closing_question(turn: &Turn) -> Option<&str> {
    let line = turn.replies.last()?.trim_end().lines().last()?;
    line.trim_end_matches(['*', '_', '"', ')']).ends_with(['?', '？']).then_some(line)
}
