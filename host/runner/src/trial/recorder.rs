//! Fills in a trial's capture stage by stage, so that a trial that breaks off keeps what it has.

use std::io;
use std::sync::Arc;

use redfirst_core::evidence::{
    AFTER, BEFORE, Blobs, Capture, Transcript, TrialEvidence, turn_snapshot,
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
    scanner: Scanner<'a>,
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
        Ok(Self { capture, slot, blobs, scanner, turn_snapshots: Ok(()) })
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
        let files = self.scanner.snapshot_between_turns(self.slot);
        let mut capture = Capture { stubs: environment.stub_calls().ok()?, ..self.capture.clone() };
        add_transcript(&mut capture, transcript, environment);
        capture.snapshots.insert(AFTER.into(), files.ok()?);
        Some(capture)
    }

    /// Opens a capture that was made during the trial, such as the latest preview.
    pub fn evidence(&self, capture: Capture) -> io::Result<TrialEvidence> {
        TrialEvidence::new(self.blobs, capture)
    }

    /// Adds the transcript and the final state of the workspace.
    pub fn finish(
        self,
        transcript: Transcript,
        report: SandboxReport,
        environment: Environment<'_>,
    ) -> Result<(), TrialError> {
        let Self { capture, slot, mut scanner, turn_snapshots, .. } = self;
        let lacks_turns = transcript.turns.len() < capture.planned_turns as usize;
        capture.trial.broken_off = transcript.error.is_some() || lacks_turns && !transcript.stopped;
        add_transcript(capture, transcript, &environment);
        // Files that went over the disk limit are not stored. They are deleted with the slot.
        if matches!(environment.meter.excess(), Some(ExceededLimit::Disk | ExceededLimit::DiskFull))
        {
            return report.within_limits;
        }
        slot.require_free_space()?;
        capture.snapshots.insert(AFTER.into(), scanner.snapshot(slot)?);
        capture.incomplete = scanner.ignored_any;
        capture.stubs = environment.stub_calls()?;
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
