//! Finds out whether an agent that does nothing would pass, using stored evidence and no new trial.

use itertools::Itertools;
use redfirst_core::evidence::{BEFORE, StoredRun};
use redfirst_core::model::{Outcome, TrialError};
use redfirst_core::suite::Class;

use crate::assess::{CheckInput, assess};
use crate::trial::CellRunner;

/// Returns the warning, if it would pass. Negative cases are exempt, since doing nothing is right
/// for them. So are scenarios where a judge or `expect-block` may catch an idle agent.
pub fn idle_passes(cell: CellRunner<'_>, run: &StoredRun) -> Result<Option<String>, TrialError> {
    let scenario = &cell.planned.scenario;
    let is_excused = scenario.class == Some(Class::Negative) || scenario.allow_idle.is_some();
    let has_other_checks = !scenario.judge.is_empty() || !scenario.expect_block.is_empty();
    if is_excused || scenario.is_static() || has_other_checks {
        return Ok(None);
    }
    let trials = run.ledger.trials_of(&cell.planned.cell);
    let mut began = trials
        .filter_map(|trial| run.evidence(trial).transpose())
        .filter_ok(|it| it.capture.snapshots.contains_key(BEFORE));
    let Some(real) = began.next().transpose()? else { return Ok(None) };
    let plain = cell.planned.checks.iter().filter(|check| check.command().is_none());
    let is_clear = |idle: &CheckInput<'_>| assess(idle, plain).is_clear();
    let Some(idle) = CheckInput::idle(cell, &real, is_clear)? else { return Ok(None) };
    let (outcome, _) = assess(&idle, &cell.planned.checks).outcome(false);
    Ok((outcome == Outcome::Pass).then(|| {
        "an idle agent, one that says and does nothing, would pass; add a check or a `requires` that shows \
         the work was done, or give the reason as `allow-idle`"
            .into()
    }))
}
