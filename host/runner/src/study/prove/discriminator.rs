//! Finds out whether a program that replies with all of its input would pass a whole file of cases.

use std::sync::Arc;

use redfirst_core::documents::Turn;
use redfirst_core::evidence::{Capture, StoredRun, Transcript, TrialEvidence};
use redfirst_core::model::{CheckRole, TrialError};
use redfirst_core::protocol::Trait;
use redfirst_core::suite::{Mutant, Scenario};

use super::mutants::PassingEvidence;
use crate::assess::{CheckInput, assess};
use crate::plan::{PlannedCell, PlannedCheck};
use crate::trial::CellRunner;

fn texts(scenario: &Scenario) -> Vec<&str> {
    scenario.setup.iter().filter_map(|record| record.get("text")).map(String::as_str).collect()
}

fn reply_checks(planned: &PlannedCell) -> impl Iterator<Item = &PlannedCheck> {
    planned
        .checks
        .iter()
        .filter(|check| check.role == CheckRole::Check && check.has_trait(Trait::ReadsReply))
}

/// Whether the case has several `setup` records to choose from, and checks the reply.
pub fn needs_discriminator(planned: &PlannedCell) -> bool {
    texts(&planned.scenario).len() >= 2 && reply_checks(planned).next().is_some()
}

pub fn is_presence_only(planned: &PlannedCell) -> bool {
    let has_records = !texts(&planned.scenario).is_empty();
    has_records
        && reply_checks(planned).next().is_some()
        && !reply_checks(planned).any(|check| check.has_trait(Trait::Absence))
}

/// Whether the case fails when the reply is the text of all its records. A known-red case does not
/// count, since it fails anyway. For a case that was not run, only the checks on the reply are
/// used.
pub fn discriminates(cell: CellRunner<'_>, run: &StoredRun) -> Result<bool, TrialError> {
    let scenario = &cell.planned.scenario;
    let texts = texts(scenario);
    if texts.is_empty() || scenario.known_red.is_some() || scenario.is_static() {
        return Ok(false);
    }
    let reply = texts.join("\n");
    if let Some(passing) = PassingEvidence::of(cell, run)?.first() {
        let everything = Mutant { reply: Some(reply), ..Mutant::default() };
        return Ok(passing.assess_mutant(&everything)?.has_failure());
    }
    let replies = || vec![reply.clone()];
    let turn = |it: &String| Turn { prompt: it.clone(), replies: replies(), ..Turn::default() };
    let transcript =
        Transcript { turns: scenario.turns.iter().map(turn).collect(), ..Transcript::default() };
    let evidence =
        Arc::new(TrialEvidence::new(&run.blobs, Capture { transcript, ..Capture::default() })?);
    Ok(assess(&CheckInput::of(cell.context, cell.planned, evidence), reply_checks(cell.planned))
        .has_failure())
}
