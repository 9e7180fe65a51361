//! What a trial would have left if its agent had said and done nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redfirst_core::evidence::{
    AFTER, BEFORE, Capture, Delta, ServiceRecord, TrialEvidence, WORKSPACE,
};
use redfirst_core::files::join;
use redfirst_core::model::{TrialError, trial_error};

use super::CheckInput;
use super::commands::{on_stored_state, on_untouched_state};
use super::service_writes::written_by_services;
use crate::trial::{CellRunner, Recorder};

/// A service that is started again may be a little slower than it was.
const SLACK: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

impl<'a> CheckInput<'a> {
    /// The trial with the agent's changes and reply undone. None if the agent never started, or if
    /// `is_worth_commands` decides from the evidence alone that nothing need be run.
    pub fn idle(
        cell: CellRunner<'a>,
        trial: &TrialEvidence,
        is_worth_commands: impl FnOnce(&Self) -> bool,
    ) -> Result<Option<Self>, TrialError> {
        let Some(mut capture) = trial.capture.idle(&cell.planned.scenario.turns) else {
            return Ok(None);
        };
        let written = written_by_services(trial);
        if !written.is_empty() {
            let files = with_final_state(&trial.capture, &written);
            leave_files(&mut capture, &files.into());
        }
        let idle = Arc::new(trial.with_capture(capture)?);
        let input = Self::of(cell.context, cell.planned, idle.clone());
        if !is_worth_commands(&input) {
            return Ok(None);
        } else if !written.is_empty() {
            return Self::of_services_alone(cell, &idle).map(Some);
        }
        // If `ignore` kept files out of the store, the fixture and the steps recreate them, since a
        // command might fail just for lack of them.
        let commands = if idle.capture.ignore.is_empty() || !cell.planned.has_commands() {
            on_stored_state(cell, &idle, &BTreeMap::new())?
        } else {
            cell.with_fresh_workspace(&idle.capture.trial, |slot, _| {
                on_untouched_state(cell, slot, &idle.capture.trial, idle.transcript())
            })?
        };
        Ok(Some(Self { commands, ..input }))
    }

    /// A service may have written only because the agent asked it to. To find out, the services
    /// are run with no agent, for as long as the trial took.
    fn of_services_alone(cell: CellRunner<'a>, idle: &TrialEvidence) -> Result<Self, TrialError> {
        let CellRunner { context, planned, .. } = cell;
        let (store, mut capture) = (Arc::new(idle.temporary_store()?), idle.capture.clone());
        let list = capture.fixture.ok_or(trial_error!(Harness, "the trial has no fixture"))?;
        let millis = capture.services.as_ref().map_or(0, |services| services.millis);
        let wait = (Duration::from_millis(millis) + SLACK).min(context.longest_idle);
        let commands = cell.with_fresh_workspace(&idle.capture.trial, |slot, environment| {
            let files = (list, store.tree(list)?);
            let mut recorder = Recorder::new(context, planned, slot, &store, &files, &mut capture)?;
            recorder.snapshot_before(&planned.scenario)?;
            let began = Instant::now();
            while began.elapsed() < wait && !environment.bounds.cancel.is_cancelled() {
                std::thread::sleep(POLL_INTERVAL);
            }
            recorder.finish(idle.transcript().clone(), environment.report(), environment)?;
            on_untouched_state(cell, slot, &idle.capture.trial, idle.transcript())
        })?;
        let files = capture.snapshots.get(AFTER).cloned().unwrap_or_default();
        leave_files(&mut capture, &files);
        let alone = Arc::new(TrialEvidence::new(&store, capture)?);
        Ok(Self { commands, ..Self::of(context, planned, alone) })
    }
}

/// The files at `before`, but for these, which are as the trial left them.
fn with_final_state(real: &Capture, paths: &[String]) -> Delta {
    let [before, after] = [BEFORE, AFTER].map(|at| real.snapshots.get(at).cloned());
    let (mut files, after) =
        (Arc::unwrap_or_clone(before.unwrap_or_default()), after.unwrap_or_default());
    for path in paths.iter().map(|path| join(WORKSPACE, path)) {
        match after.get(&path) {
            Some(entry) => files.insert(path, entry.clone()),
            None => files.remove(&path),
        };
    }
    files
}

/// Makes these the files after each turn. With no agent, every change in them is a service's.
fn leave_files(idle: &mut Capture, files: &Arc<Delta>) {
    let later = idle.snapshots.iter_mut().filter(|(at, _)| *at != BEFORE);
    later.for_each(|(_, snapshot)| snapshot.clone_from(files));
    let millis = idle.services.as_ref().map_or(0, |services| services.millis);
    idle.services = Some(ServiceRecord { millis, changed: None });
}
