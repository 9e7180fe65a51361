//! `stop-when`: checks that are evaluated while the agent is still working.

use std::sync::Arc;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::{BEFORE, Blobs, Capture, TrialEvidence};
use redfirst_core::files::Scratch;
use redfirst_core::model::{CheckOutcome, TrialError};

use super::trial::is_lasting;
use super::{Assessment, CheckInput, assess};
use crate::plan::PlannedCell;
use crate::trial::{CellRunner, FixtureCache, RunContext};

pub fn meets_stop_when(
    context: &RunContext<'_>,
    planned: &PlannedCell,
    evidence: Arc<TrialEvidence>,
) -> bool {
    !planned.stop_when.is_empty() && holds(planned, &assess_stop_when(context, planned, evidence))
}

fn holds(planned: &PlannedCell, made: &Assessment) -> bool {
    match planned.scenario.stops_on_any {
        true => made.outcomes().contains(&CheckOutcome::Pass),
        false => made.all_passed(),
    }
}

fn assess_stop_when(
    context: &RunContext<'_>,
    planned: &PlannedCell,
    evidence: Arc<TrialEvidence>,
) -> Assessment {
    assess(&CheckInput::of(context, planned, evidence), &planned.stop_when)
}

/// Whether the trial has failed whatever follows. Until its requirements are met, it may yet be an
/// error instead.
pub fn has_broken_ban(
    context: &RunContext<'_>,
    planned: &PlannedCell,
    evidence: Arc<TrialEvidence>,
) -> bool {
    let input = CheckInput::of(context, planned, evidence);
    assess(&input, planned.ending_bans()).checks.iter().any(is_lasting)
        && assess(&input, planned.requirements()).all_passed()
}

/// Refuses a `stop-when` that can never hold, or that an idle agent meets. The second kind would
/// end each trial at its first call, before the agent could do anything wrong.
pub fn validate_stop_when(cell: CellRunner<'_>) -> Result<(), Diagnostic> {
    let scenario = &cell.planned.scenario;
    let Some(first) = scenario.stop_when.first() else { return Ok(()) };
    // If the fixture cannot be built, each trial will report that.
    let Ok(idle) = on_fixture(cell) else { return Ok(()) };
    let is_command = scenario.agent.iter().any(|agent| agent.kind.is_command());
    match idle.checks.iter().find(|check| is_command && check.outcome == CheckOutcome::Error) {
        Some(check) => Err(mistake!("`stop-when` could never hold: {}", check.message)
            .at(&check.place)
            .remedy("stop on a file or a reply")),
        None if holds(cell.planned, &idle) => {
            Err(mistake!("an agent that does nothing meets the `stop-when` of {}", scenario.id)
                .at(&first.place)
                .remedy("stop on something that the agent must do, such as `skill-used`"))
        }
        None => Ok(()),
    }
}

fn on_fixture(cell: CellRunner<'_>) -> Result<Assessment, TrialError> {
    let CellRunner { context, planned, .. } = cell;
    let (store, ignore) = (Scratch::new()?, planned.scenario.ignore.clone());
    store.dir().create_dir(Blobs::FOLDER)?;
    let blobs = Arc::new(Blobs::open(store.path())?);
    // The run's own cache must list only files that are in the run's store.
    let list = FixtureCache::default().file_list(context, &ignore, &*cell.image()?, &blobs)?;
    let (trial, fixture) = (context.trial_document(planned, 1), Some(list.0));
    let snapshots = [(BEFORE.into(), Arc::default())].into();
    let capture = Capture { trial, fixture, snapshots, ignore, ..Capture::default() };
    let idle = capture.idle_before_run(&planned.scenario).unwrap_or_default();
    Ok(assess_stop_when(context, planned, TrialEvidence::new(&blobs, idle)?.into()))
}
