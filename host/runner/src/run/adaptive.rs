//! A run whose next trials depend on how the earlier ones went.

use std::borrow::Cow;
use std::collections::VecDeque;

use itertools::Either;
use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::evidence::{Ledger, Manifest, RunWriter, StoredRun};
use redfirst_core::model::{Cell, TrialId};
use redfirst_core::verdict::Known;

use super::Runner;
use super::execute::Execution;
use super::job::{Job, Source};
use super::resume::second_attempt;
use crate::plan::{Plan, Planned};

/// It keeps no state, so a resumed run goes on just as an unbroken one would.
pub trait Strategy: Sync {
    fn plan(&self) -> &Plan;

    /// What the run is to hold, or holds already if it is resumed.
    fn manifest(&self) -> &Manifest;

    /// The trials to make now. Those that are on record or under way are not made again.
    fn wanted(&self, known: &Known<'_>) -> Vec<TrialId>;

    fn planned(&self, cell: &Cell) -> Option<Cow<'_, Planned>>;
}

pub fn pursue(
    runner: &Runner,
    strategy: &impl Strategy,
    resumed: Option<&StoredRun>,
) -> Result<StoredRun, Diagnostics> {
    let reopened = resumed.map(|old| RunWriter::reopen(&old.dir)).transpose()?;
    let (agents, assessor) = runner.equip(strategy.plan())?;
    let earlier = reopened.as_ref().map(|it| (it.run().ledger.clone(), it.run().blobs.clone()));
    let job = |id: &TrialId, source| {
        let planned = match strategy.planned(&id.cell)? {
            Cow::Borrowed(planned) => Either::Left(planned),
            Cow::Owned(made_up) => Either::Right(Box::new(made_up)),
        };
        Some(Job { planned, number: id.number, source, retries: 0 })
    };
    let mut again = VecDeque::new();
    if let Some((ledger, blobs)) = &earlier {
        let trials = ledger.trials.values().flat_map(|trials| trials.values());
        again.extend(trials.filter_map(|old| job(&old.id, second_attempt(old, blobs, &agents)?)));
    }
    let mut execution = Execution::new(runner, &assessor)?;
    execution.chooser =
        Some(Box::new(|ledger: &Ledger, running: &[TrialId], jobs: &mut VecDeque<_>| {
            if jobs.is_empty() {
                let known = Known { ledger, running };
                let new = strategy.wanted(&known).into_iter().filter(|id| !known.is_started(id));
                jobs.extend(new.filter_map(|id| job(&id, Source::New(&agents))));
            }
        }));
    let create =
        || RunWriter::create(&runner.runs, runner.options.out.as_deref(), strategy.manifest());
    Ok(execution.execute(reopened.map_or_else(create, Ok)?, again, |_| None))
}
