//! Fills in a trial's capture stage by stage, so that a trial that breaks off keeps what it has.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use redfirst_core::evidence::{
    AFTER, BEFORE, Blobs, Capture, ServiceRecord, Transcript, TrialEvidence, turn_snapshot,
};
use redfirst_core::model::TrialError;
use redfirst_core::suite::Scenario;
use redfirst_sandbox::limits::ExceededLimit;
use redfirst_sandbox::workspace::{Scanner, Slot};

use super::fixtures::FileList;
use super::{Environment, RunContext, SandboxReport};
use crate::plan::PlannedCell;

pub struct Recorder<'a> {
    pub capture: &'a mut Capture,
    slot: &'a Slot,
    blobs: &'a Arc<Blobs>,
    /// Holds the files of the latest preview, which the run does not keep.
    previewed: Option<Arc<Blobs>>,
    scanner: Scanner<'a>,
    /// When the first snapshot was taken, if services run beside the agent.
    services_since: Option<Instant>,
    /// A failed snapshot does not end the conversation. `finish` reports it.
    turn_snapshots: io::Result<()>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        RunContext { redactor, config, .. }: &'a RunContext<'_>,
        PlannedCell { scenario, .. }: &PlannedCell,
        slot: &'a Slot,
        blobs: &'a Arc<Blobs>,
        (list, tree): &FileList,
        capture: &'a mut Capture,
    ) -> io::Result<Self> {
        capture.fixture = Some(*list);
        let mut scanner =
            Scanner::new(blobs, redactor, &config.limits, &scenario.ignore, tree.clone())?;
        scanner.home_except =
            scenario.refers_to_home().then(|| config.profiles.private_home_paths());
        Ok(Self {
            capture,
            slot,
            blobs,
            previewed: None,
            scanner,
            services_since: None,
            turn_snapshots: Ok(()),
        })
    }

    /// If no program has run yet, the workspace equals the fixture and need not be scanned.
    pub fn snapshot_before(&mut self, scenario: &Scenario) -> io::Result<()> {
        let Scenario { steps, prepare, services, .. } = scenario;
        let is_untouched = steps.is_empty() && prepare.is_empty() && services.is_empty();
        let before = if is_untouched && self.scanner.home_except.is_none() {
            Arc::default()
        } else {
            self.scanner.snapshot(self.slot)?
        };
        self.capture.snapshots.insert(BEFORE.into(), before);
        self.services_since = (!services.is_empty()).then(Instant::now);
        Ok(())
    }

    pub fn snapshot_turn(&mut self, turn: u32) {
        match self.scanner.snapshot_between_turns(self.slot) {
            Ok(files) => drop(self.capture.snapshots.insert(turn_snapshot(turn), files)),
            Err(error) => self.turn_snapshots = Err(error),
        }
    }

    /// What the capture would be if the trial ended now. None if the workspace cannot be read,
    /// as when the agent moves a file during the scan.
    pub fn preview(
        &mut self,
        transcript: Transcript,
        environment: &Environment<'_>,
    ) -> Option<Capture> {
        if self.previewed.is_none() {
            self.previewed = Some(self.blobs.temporary().ok()?.into());
        }
        let store = self.previewed.as_ref()?;
        let files = self.scanner.snapshot_into(self.slot, store).ok()?;
        store.retain(files.values().flatten().filter_map(|entry| entry.hash));
        let mut capture = Capture { stubs: environment.stub_calls().ok()?, ..self.capture.clone() };
        add_transcript(&mut capture, transcript, environment);
        capture.snapshots.insert(AFTER.into(), files);
        capture.services = self.services_since.map(|since| service_record(since, environment));
        Some(capture)
    }

    /// Opens a capture that was made during the trial, such as the latest preview.
    pub fn evidence(&self, capture: Capture) -> io::Result<TrialEvidence> {
        TrialEvidence::new(self.previewed.as_ref().unwrap_or(self.blobs), capture)
    }

    /// Adds the transcript and the final state of the workspace.
    pub fn finish(
        self,
        transcript: Transcript,
        report: SandboxReport,
        environment: Environment<'_>,
    ) -> Result<(), TrialError> {
        let Self { capture, slot, mut scanner, turn_snapshots, previewed, services_since, .. } =
            self;
        drop(previewed);
        let lacks_turns = transcript.turns.len() < capture.planned_turns as usize;
        capture.trial.broken_off = transcript.error.is_some() || lacks_turns && !transcript.stopped;
        add_transcript(capture, transcript, &environment);
        // Before the files, so that a banned call is on record even if they cannot be stored.
        let stubs = environment.stub_calls().map(|stubs| capture.stubs = stubs);
        // Files that went over the disk limit are not stored. They are deleted with the slot.
        if matches!(environment.meter.excess(), Some(ExceededLimit::Disk | ExceededLimit::DiskFull))
        {
            return report.within_limits;
        }
        slot.require_free_space()?;
        capture.snapshots.insert(AFTER.into(), scanner.snapshot(slot)?);
        capture.incomplete = scanner.ignored_any;
        capture.services = services_since.map(|since| service_record(since, &environment));
        stubs?;
        Ok(turn_snapshots?)
    }
}

fn add_transcript(
    capture: &mut Capture,
    mut transcript: Transcript,
    environment: &Environment<'_>,
) {
    environment.context.redactor.redact_transcript(&mut transcript);
    capture.trial.model.clone_from(&transcript.model);
    capture.trial.stopped = transcript.stopped;
    capture.trial.watched = transcript.processes.is_some();
    capture.trial.hides_calls = transcript.hides_calls;
    capture.transcript = transcript;
}

/// The services still run, so call this after a snapshot, to cover all that it holds.
fn service_record(since: Instant, environment: &Environment<'_>) -> ServiceRecord {
    let changed = environment.service_log.as_ref().and_then(|log| log.processes()).map(|all| {
        let changes = all.into_iter().flat_map(|process| process.changed);
        changes.map(|change| environment.context.redactor.text(change.path)).collect()
    });
    ServiceRecord { millis: since.elapsed().as_millis() as u64, changed }
}
