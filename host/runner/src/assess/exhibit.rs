//! What checks are made on: a trial's evidence as it was, or as it might have been.

use std::collections::BTreeMap;
use std::sync::Arc;

use redfirst_core::evidence::{AFTER, Evidence, Patched, TrialEvidence, turn_snapshot};
use redfirst_core::files::Scratch;
use redfirst_core::model::TrialError;
use redfirst_core::suite::Mutant;

use super::commands::{Commands, on_idle_state, on_stored_state};
use crate::trial::Site;

#[derive(Clone)]
pub struct Exhibit<'a> {
    pub site: Site<'a>,
    pub evidence: Arc<dyn Evidence>,
    /// What the checks' commands made of it.
    pub(super) commands: Commands,

    /// The folder that the evidence is read from, if it is not in a store.
    pub(super) _files: Option<Arc<Scratch>>,
}

impl<'a> Exhibit<'a> {
    /// No command has been run on it, so only the checks without one can be made.
    pub fn of(site: Site<'a>, evidence: Arc<dyn Evidence>) -> Self {
        let mut evidence = Patched::new(evidence);
        // The roles are today's, so that they hold for the tools of old runs too.
        evidence.set_document(
            "tool-roles",
            serde_json::json!(site.workspaces.profiles.known_tools()).to_string(),
        );
        Self { site, evidence: Arc::new(evidence), commands: Commands::new(), _files: None }
    }

    /// With the mutant's files and reply in place of the agent's.
    pub fn mutated(
        site: Site<'a>,
        trial: &TrialEvidence,
        mutant: &Mutant,
    ) -> Result<Self, TrialError> {
        let mut capture = trial.capture.clone();
        if let Some(reply) = &mutant.reply {
            capture.transcript.turns.iter_mut().for_each(|turn| turn.replies = vec![reply.clone()]);
        }
        let replied = trial.with(capture)?;
        let commands = on_stored_state(site, &replied, &mutant.files)?;
        let last_turn = turn_snapshot(replied.turn_count());
        let mut evidence = Patched::new(Arc::new(replied));
        for at in [AFTER, &last_turn] {
            lay(&mut evidence, at, &mutant.files);
        }
        Ok(Self { commands, ..Self::of(site, Arc::new(evidence)) })
    }

    /// With the agent's changes and reply undone. None if the trial never reached its agent, or if
    /// `is_worth_commands` says of the evidence alone that they need not be run.
    pub fn idle(
        site: Site<'a>,
        trial: &TrialEvidence,
        is_worth_commands: impl FnOnce(&Self) -> bool,
    ) -> Result<Option<Self>, TrialError> {
        let Some(capture) = trial.capture.idle(&site.planned.scenario.turns) else {
            return Ok(None);
        };
        let idle = Arc::new(trial.with(capture)?);
        let exhibit = Self::of(site, idle.clone());
        if !is_worth_commands(&exhibit) {
            return Ok(None);
        }
        Ok(Some(Self { commands: on_idle_state(site, &idle)?, ..exhibit }))
    }

    /// The same cell's, on other evidence.
    pub fn with(&self, evidence: Patched) -> Self {
        Self { evidence: Arc::new(evidence), ..self.clone() }
    }
}

pub(super) fn lay(evidence: &mut Patched, at: &str, files: &BTreeMap<String, Option<String>>) {
    for (path, text) in files {
        evidence.set_file(at, path, text.as_ref().map(|text| text.as_bytes().into()));
    }
}
