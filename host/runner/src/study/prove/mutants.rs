//! Tries to make each check of a green scenario fail. It starts no agent.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use redfirst_core::evidence::{StoredRun, TrialEvidence};
use redfirst_core::model::{CheckOutcome, CheckRole, Outcome, TrialError};
use redfirst_core::suite::Mutant;

use super::capabilities::Capabilities;
use super::damage::try_damage;
use super::{CheckProof, CheckStatus, FindingKind, ScenarioProof};
use crate::assess::{Assessment, CheckInput, assess};
use crate::plan::{PlannedCell, PlannedCheck};
use crate::trial::CellRunner;

/// Damage can go unnoticed in one trial and be caught in another, but a few trials are enough.
const TRIALS_TRIED: usize = 3;

pub struct PassingEvidence<'a> {
    cell: CellRunner<'a>,
    input: CheckInput<'a>,
    /// None for a static scenario.
    trial: Option<Arc<TrialEvidence>>,
}

impl<'a> PassingEvidence<'a> {
    pub fn of(cell: CellRunner<'a>, run: &StoredRun) -> Result<Vec<Self>, TrialError> {
        if cell.planned.scenario.is_static() {
            let (input, _) = CheckInput::in_place(cell, &BTreeMap::new())?;
            return Ok(vec![Self { cell, input, trial: None }]);
        }
        let passing = |trial: Arc<TrialEvidence>| Self {
            cell,
            input: CheckInput::of(cell.context, cell.planned, trial.clone()),
            trial: Some(trial),
        };
        Ok(passing_trials(cell, run, TRIALS_TRIED)?.into_iter().map(passing).collect())
    }

    /// Evaluates the checks with the mutant's files and reply in place of the agent's.
    pub fn assess_mutant(&self, mutant: &Mutant) -> Result<Assessment, TrialError> {
        let cell = self.cell;
        let mutated = match &self.trial {
            Some(trial) => CheckInput::mutated(cell, trial, mutant)?,
            None => CheckInput::in_place(cell, &mutant.files)?.0,
        };
        Ok(assess(&mutated, &cell.planned.checks))
    }
}

pub fn passing_trials(
    cell: CellRunner<'_>,
    run: &StoredRun,
    most: usize,
) -> Result<Vec<Arc<TrialEvidence>>, TrialError> {
    let passes =
        run.ledger.trials_of(&cell.planned.cell).filter(|trial| trial.outcome == Outcome::Pass);
    let stored = passes.take(most).filter_map(|trial| run.evidence(trial).transpose());
    stored.map(|evidence| Ok(Arc::new(evidence?))).collect()
}

pub fn test_checks(
    planned: &PlannedCell,
    passed: &[PassingEvidence<'_>],
    proof: &mut ScenarioProof,
) -> Result<(), TrialError> {
    let Some(first) = passed.first() else { return Ok(()) };
    let mut results: Vec<_> = planned.checks.iter().map(|it| best_damage(it, passed)).collect();
    let has_mutants = !planned.scenario.mutants.is_empty();
    // Without the files that `ignore` left out, a command may fail whatever is done to the rest.
    let is_partial = first.trial.as_ref().is_some_and(|trial| trial.capture.incomplete);
    let untouched = match is_partial && has_mutants && planned.has_commands() {
        true => first.assess_mutant(&Mutant::default())?.outcomes(),
        false => vec![CheckOutcome::Pass; results.len()],
    };
    if planned.has_commands()
        && let Some(trial) = &first.trial
        && let Some(idle) = CheckInput::idle(first.cell, trial, |_| true)?
    {
        let undone = assess(&idle, &planned.checks).outcomes();
        for index in (0..results.len()).filter(|it| planned.checks[*it].command().is_some()) {
            let done = "the agent's changes and reply were undone";
            results[index] = match undone[index] {
                CheckOutcome::Fail => (CheckStatus::Red, done.into()),
                CheckOutcome::Pass if undone.contains(&CheckOutcome::Fail) => (
                    CheckStatus::Unexercised,
                    format!("still passed after {done}; add damage under `mutants`"),
                ),
                CheckOutcome::Pass => (CheckStatus::NeverRed, format!("still passed after {done}")),
                CheckOutcome::Error | CheckOutcome::Skipped => continue,
            };
        }
    }
    let can_write = has_mutants && Capabilities::of(&*first.input.evidence).can_write();
    for mutant in &planned.scenario.mutants {
        if !can_write && !mutant.files.is_empty() {
            let detail = format!(
                "the mutant at {} changes files, but `tools` left the agent nothing that writes",
                mutant.place
            );
            proof.add_finding(FindingKind::CheckNeverRed, detail);
            continue;
        }
        let outcomes = first.assess_mutant(mutant)?.outcomes();
        let pairs = untouched.iter().zip(&outcomes);
        let is_caught = |pair| pair == (&CheckOutcome::Pass, &CheckOutcome::Fail);
        let caught = pairs.positions(is_caught).collect_vec();
        for index in &caught {
            if results[*index].0 != CheckStatus::Red {
                results[*index] = (CheckStatus::Red, format!("the mutant at {}", mutant.place));
            }
        }
        // The judge is not asked about mutants, and it may be what would catch this one.
        let is_check = |index: &usize| planned.checks[*index].role == CheckRole::Check;
        if !caught.iter().any(is_check) && planned.scenario.judge.is_empty() {
            let why = if caught.is_empty() { "" } else { "; an unmet `requires` is no red" };
            let detail = format!("no check failed on the mutant at {}{why}", mutant.place);
            proof.add_finding(FindingKind::CheckNeverRed, detail);
        }
    }
    for (check, (status, detail)) in planned.checks.iter().zip(results) {
        let (name, place) = (check.name().to_owned(), check.check.place.clone());
        if status == CheckStatus::NeverRed {
            proof.add_finding(FindingKind::CheckNeverRed, format!("{name} ({place}) {detail}"));
        }
        // An unmet `requires` is an error, not a red.
        proof.untested &= status != CheckStatus::Red || check.role != CheckRole::Check;
        proof.checks.push(CheckProof { name, place, status, detail });
    }
    proof.checks.extend(planned.scenario.judge.iter().map(|criterion| CheckProof {
        name: criterion.text.clone(),
        place: criterion.place.clone(),
        status: CheckStatus::Unexercised,
        detail: CheckProof::JUDGED.into(),
    }));
    let unexercised = proof.checks.iter().filter(|check| check.status == CheckStatus::Unexercised);
    proof.unexercised = unexercised.map(|check| check.name.clone()).collect();
    Ok(())
}

fn best_damage(check: &PlannedCheck, passed: &[PassingEvidence<'_>]) -> (CheckStatus, String) {
    if check.is_skipped() {
        return (CheckStatus::Unexercised, "it was skipped".into());
    }
    let none = "there was no damage to try; add one under `mutants`";
    let passed = if check.command().is_none() { passed } else { &[] };
    let tried = passed.iter().map(|passing| try_damage(check, &passing.input));
    let tried = tried.take_while_inclusive(|(status, _)| *status != CheckStatus::Red);
    tried.max_by_key(|(status, _)| *status).unwrap_or((CheckStatus::Unexercised, none.into()))
}
