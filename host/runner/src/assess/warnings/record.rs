//! The warning for a trial whose programs should have been recorded, and were not.

use redfirst_core::evidence::{RunKind, StoredRun};

use crate::trial::CellRunner;

pub fn dropped(cell: CellRunner<'_>, run: &StoredRun) -> Option<String> {
    let CellRunner { context, planned, .. } = cell;
    // Other runs hold trials that were made elsewhere, or by an earlier release.
    let is_own = !matches!(run.manifest.kind, RunKind::Grade | RunKind::Merge);
    if !is_own || planned.scenario.is_static() || !context.watches() {
        return None;
    }
    let mut trials = run.ledger.trials_of(&planned.cell);
    let trial = trials.find(|it| !it.watched && !it.checks.is_empty())?;
    Some(format!(
        "the record of programs was dropped in trial {}, so its commands were read from their \
         text: it started too many programs, or one that is 32-bit or cannot be read; stub that \
         program, or move it to `prepare`",
        trial.id.number
    ))
}
