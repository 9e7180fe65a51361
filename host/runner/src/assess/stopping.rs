//! `stop-when`: checks that are made while the agent works.

use std::sync::Arc;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::{BEFORE, Blobs, Capture, CheckRecord, TrialEvidence};
use redfirst_core::files::Scratch;
use redfirst_core::model::{CheckOutcome, TrialError};
use redfirst_sandbox::workspace::Scanner;

use super::{Exhibit, assess};
use crate::trial::Site;

fn records(
    site: Site<'_>,
    blobs: &Arc<Blobs>,
    capture: Capture,
) -> Result<Vec<CheckRecord>, TrialError> {
    let exhibit = Exhibit::of(site, Arc::new(TrialEvidence::new(blobs, capture)?));
    Ok(assess(&exhibit, &site.planned.stop_when).checks)
}

fn all_hold(records: &[CheckRecord]) -> bool {
    records.iter().all(|check| check.outcome == CheckOutcome::Pass)
}

pub fn meets_stop(site: Site<'_>, blobs: &Arc<Blobs>, capture: Capture) -> bool {
    records(site, blobs, capture).is_ok_and(|records| all_hold(&records))
}

/// One that an idle agent meets would end each trial at its first call, before it could go wrong.
pub fn require_earned_stop(site: Site<'_>) -> Result<(), Diagnostic> {
    let scenario = &site.planned.scenario;
    let Some(first) = scenario.stop_when.first() else { return Ok(()) };
    // A fixture that cannot be built is each trial's error.
    let Ok(records) = on_fixture(site) else { return Ok(()) };
    let is_command = scenario.agent.iter().any(|agent| agent.kind.is_command());
    match records.iter().find(|check| is_command && check.outcome == CheckOutcome::Error) {
        Some(check) => Err(mistake!("`stop-when` could never hold: {}", check.message)
            .at(&check.place)
            .remedy("stop on a file or a reply")),
        None if all_hold(&records) => {
            Err(mistake!("an agent that does nothing meets the `stop-when` of {}", scenario.id)
                .at(&first.place)
                .remedy("stop on something that the agent must do, such as `skill-used`"))
        }
        None => Ok(()),
    }
}

fn on_fixture(site: Site<'_>) -> Result<Vec<CheckRecord>, TrialError> {
    let Site { workspaces, planned } = site;
    let (store, ignore) = (Scratch::new()?, planned.scenario.ignore.clone());
    store.dir().create_dir(Blobs::FOLDER)?;
    let blobs = Arc::new(Blobs::open(store.path())?);
    let scanner =
        Scanner::new(&blobs, &workspaces.redactor, workspaces.limits, &ignore, Arc::default())?;
    let fixture = Some(blobs.put_tree(scanner.list(&*workspaces.image(planned)?)?)?.0);
    let (trial, snapshots) =
        (workspaces.identity(planned, 1), [(BEFORE.into(), Arc::default())].into());
    let capture = Capture { trial, fixture, snapshots, ignore, ..Capture::default() };
    records(site, &blobs, capture.untouched(&planned.scenario).unwrap_or_default())
}
