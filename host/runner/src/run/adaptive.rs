//! A run whose next trials depend on how the earlier ones went.

use std::collections::VecDeque;
use std::io;

use itertools::Either;
use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::evidence::{Ledger, Manifest, RunWriter, StoredRun};
use redfirst_core::model::{Cell, TrialId};
use redfirst_core::verdict::{KnownTrials, Summary, Verdict};

use super::execute::Execution;
use super::job::{Job, JobSource};
use super::resume::retry_source;
use super::reuse::{Borrower, TrialPool};
use super::{Purpose, Reuse, Runner};
use crate::plan::{Plan, PlannedCell};

/// Chooses a study's trials. It keeps no state, so a resumed run continues as if it had not
/// stopped.
pub trait Strategy: Sync {
    fn plan(&self) -> &Plan;

    /// The manifest of the new run, or of the one that is being resumed.
    fn manifest(&self) -> &Manifest;

    /// Stores what the manifest does not hold, before any trial.
    fn begin(&self, _: &mut RunWriter) -> io::Result<()> {
        Ok(())
    }

    /// The trials to run now. Any that are already recorded or running are skipped.
    fn wanted(&self, known: &KnownTrials<'_>) -> Vec<TrialId>;

    /// One of the plan's cells, or a new one that is derived from them.
    fn planned(&self, cell: &Cell) -> Option<Either<&PlannedCell, Box<PlannedCell>>> {
        self.plan().cells.iter().find(|one| one.cell == *cell).map(Either::Left)
    }

    /// Whether its answer vouches for the judge too.
    fn tests_judge(&self) -> bool {
        false
    }

    /// Which stored trials may stand in for this one.
    fn reuse(&self, trial: &TrialId) -> Option<Reuse>;

    /// For each of the plan's cells, the least, the likely and the most trials.
    fn trial_ranges(&self) -> Vec<TrialRange>;
}

#[derive(Clone, Copy)]
pub struct TrialRange {
    pub trials: [f64; 3],
    /// How many of the likely ones could be stored trials.
    pub reusable: f64,
}

pub fn run_strategy(
    runner: &Runner,
    strategy: &impl Strategy,
    resumed: Option<&StoredRun>,
) -> Result<StoredRun, Diagnostics> {
    let reopened = resumed.map(|old| RunWriter::reopen(&old.dir)).transpose()?;
    if let Some(old) = reopened.as_ref().map(RunWriter::run).filter(|old| has_answer(old, runner)) {
        return Ok(StoredRun::open(&old.dir)?);
    }
    // These are declared first because the execution's jobs borrow from them.
    let (pool, earlier, blobs);
    let mut execution = Execution::new(runner, strategy.plan(), Purpose::Trials)?;
    if strategy.tests_judge() {
        execution.require_calibration();
    }
    pool = TrialPool::of(runner, strategy, || Some(&execution.resources));
    let create =
        || RunWriter::create(&runner.runs, runner.options.out.as_deref(), strategy.manifest());
    let mut writer = reopened.map_or_else(create, Ok)?;
    strategy.begin(&mut writer).map_err(|error| mistake!("cannot write the run: {error}"))?;
    (earlier, blobs) = (writer.run().ledger.clone(), writer.run().blobs.clone());

    let job = |id: &TrialId, source| {
        Some(Job {
            planned: strategy.planned(&id.cell)?,
            number: id.number,
            source,
            retries: 0,
            spending: None,
        })
    };
    let (mut borrower, mut stop_early) = (Borrower::new(&pool, &earlier), execution.chooser.take());
    let mut choose = move |ledger: &Ledger, running: &[TrialId], jobs: &mut VecDeque<_>| {
        stop_early.iter_mut().for_each(|drop_settled| drop_settled(ledger, running, jobs));
        if jobs.is_empty() {
            let outdated = borrower.outdated(ledger).into_iter().filter(|id| !running.contains(id));
            jobs.extend(outdated.filter_map(|id| job(&id, JobSource::New)));
        }
        if jobs.is_empty() {
            let known = KnownTrials { ledger, running };
            for id in strategy.wanted(&known).iter().filter(|id| !known.is_started(id)) {
                let stored = strategy.reuse(id).and_then(|_| borrower.take(id));
                jobs.extend(job(id, stored.unwrap_or(JobSource::New)));
            }
        }
    };
    let again = earlier.latest().filter_map(|old| job(&old.id, retry_source(old, &blobs)?));
    let mut jobs = again.collect();
    choose(&earlier, &[], &mut jobs);
    execution.chooser = Some(Box::new(choose));
    let expected = match strategy.manifest().study {
        Some(_) => strategy.trial_ranges().iter().map(|it| it.trials[1]).sum::<f64>() as usize,
        None => strategy.plan().trials().count(),
    };
    execution.pending = Some(expected.saturating_sub(earlier.latest().count()));
    Ok(execution.execute(writer, jobs, |_| None))
}

/// A study keeps its answer, though today's strategy might want other trials.
fn has_answer(run: &StoredRun, runner: &Runner) -> bool {
    let summary = Summary::of(&run.manifest, &run.ledger);
    run.ledger.result.is_some()
        && summary.partial.is_none()
        && summary.verdict != Verdict::Undecided
        && run.ledger.conditions.goals.fail_under == runner.options.goals.fail_under
        && run.ledger.latest().all(|old| retry_source(old, &run.blobs).is_none())
}
