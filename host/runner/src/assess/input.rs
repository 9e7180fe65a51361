//! What checks are evaluated on: a trial's evidence, either as recorded or with changes applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use redfirst_core::evidence::{
    AFTER, Evidence, PatchedEvidence, Redactor, TrialEvidence, turn_snapshot,
};
use redfirst_core::files::Scratch;
use redfirst_core::model::TrialError;
use redfirst_core::protocol::Edit;
use redfirst_core::suite::Mutant;

use super::commands::{CommandResults, on_stored_state, on_untouched_state};
use crate::plan::PlannedCell;
use crate::trial::{CellRunner, RunContext};

#[derive(Clone)]
pub struct CheckInput<'a> {
    pub planned: &'a PlannedCell,
    pub(super) redactor: &'a Redactor,
    pub evidence: Arc<dyn Evidence>,
    /// The results of the checks' commands on this evidence.
    pub(super) commands: CommandResults,
    /// Keeps alive the folder that the evidence is read from, if it is not in a store.
    pub(super) _files: Option<Arc<Scratch>>,
}

impl<'a> CheckInput<'a> {
    /// Runs no command, so only checks that have none can be evaluated on the result.
    pub fn of(
        context: &'a RunContext<'_>,
        planned: &'a PlannedCell,
        evidence: Arc<dyn Evidence>,
    ) -> Self {
        let redactor = &*context.redactor;
        Self { planned, redactor, evidence, commands: CommandResults::new(), _files: None }
    }

    /// The trial with the mutant's files and reply in place of the agent's.
    pub fn mutated(
        cell: CellRunner<'a>,
        trial: &TrialEvidence,
        mutant: &Mutant,
    ) -> Result<Self, TrialError> {
        let mut capture = trial.capture.clone();
        if let Some(reply) = &mutant.reply {
            capture.transcript.turns.iter_mut().for_each(|turn| turn.replies = vec![reply.clone()]);
        }
        let replied = trial.with_capture(capture)?;
        let commands = on_stored_state(cell, &replied, &mutant.files)?;
        let last_turn = turn_snapshot(replied.turn_count());
        let mut evidence = PatchedEvidence::new(Arc::new(replied));
        for at in [AFTER, &last_turn] {
            patch_files(&mut evidence, at, &mutant.files);
        }
        Ok(Self { commands, ..Self::of(cell.context, cell.planned, Arc::new(evidence)) })
    }

    /// The trial with the agent's changes and reply undone. None if the agent never started, or if
    /// `is_worth_commands` decides from the evidence alone that the commands need not run.
    pub fn idle(
        cell: CellRunner<'a>,
        trial: &TrialEvidence,
        is_worth_commands: impl FnOnce(&Self) -> bool,
    ) -> Result<Option<Self>, TrialError> {
        let Some(capture) = trial.capture.idle(&cell.planned.scenario.turns) else {
            return Ok(None);
        };
        let idle = Arc::new(trial.with_capture(capture)?);
        let input = Self::of(cell.context, cell.planned, idle.clone());
        if !is_worth_commands(&input) {
            return Ok(None);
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

    pub fn damaged(&self, edits: &[Edit]) -> Self {
        let mut evidence = PatchedEvidence::new(self.evidence.clone());
        edits.iter().for_each(|edit| evidence.apply(edit));
        Self { evidence: Arc::new(evidence), ..self.clone() }
    }
}

pub(super) fn patch_files(
    evidence: &mut PatchedEvidence,
    at: &str,
    files: &BTreeMap<String, Option<String>>,
) {
    for (path, text) in files {
        evidence.set_file(at, path, text.as_ref().map(|text| text.as_bytes().into()));
    }
}
