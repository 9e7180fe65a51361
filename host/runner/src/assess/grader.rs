//! Makes a trial's record, from a new capture, a stored one or a static scenario.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use redfirst_agents::replaced_model;
use redfirst_core::evidence::{
    Blobs, Capture, CheckRecord, KeyPlace, Measure, Traffic, Transcript, TrialEvidence, TrialRecord,
};
use redfirst_core::model::{Cause, CheckOutcome, CheckRole, Hash, Outcome, TrialError};
use redfirst_core::suite::JudgeKind;
use redfirst_sandbox::net::gateway::Account;

use super::collisions::collisions;
use super::commands::{CommandResults, none_run, on_stored_state, runs_of};
use super::judging::{self, Judging};
use super::liveness::{conversation_error, expected_blocks, script_error};
use super::trial::{assess_trial, is_lasting};
use super::{Assessment, CheckInput};
use crate::judge::Judge;
use crate::plan::{PlannedCell, PlannedCheck};
use crate::trial::CellRunner;

/// Grades one trial, and stores its evidence in `blobs`.
pub struct Grader<'a> {
    pub cell: CellRunner<'a>,
    pub judge: Option<&'a Judge>,
    pub number: u32,
    pub blobs: &'a Arc<Blobs>,
    /// The judge may spend what the cap has left.
    pub account: Option<&'a Account>,
    /// The record of a trial that is being reused. What it has paid for is not done again.
    pub reused: Option<&'a TrialRecord>,
}

impl Grader<'_> {
    /// Checks, judges and stores a capture. `spent` is what the agent is charged with.
    pub fn conclude(
        &self,
        mut capture: Capture,
        commands: CommandResults,
        spent: f64,
    ) -> TrialRecord {
        let planned = self.cell.planned;
        capture.commands.extend(runs_of(planned, &commands));
        let stored = self.blobs.put_json(&capture);
        let Transcript { model, version, billing, usage, network, .. } = &capture.transcript;
        let tokens = usage.input_tokens.into_iter().chain(usage.output_tokens);
        let mut record = TrialRecord {
            evidence: stored.as_ref().ok().copied(),
            cost_usd: usage.cost_usd.unwrap_or(0.0),
            charged_usd: spent,
            tokens: tokens.reduce(u64::saturating_add),
            input_tokens: usage.input_tokens.zip(usage.cached_tokens).map(<[u64; 2]>::from),
            model: model.clone(),
            asked_model: replaced_model(&capture.transcript),
            version: version.clone(),
            billing: *billing,
            key: capture.transcript.key,
            traffic: traffic(&capture.transcript),
            stopped: capture.transcript.stopped,
            watched: capture.trial.watched,
            refused: network.refused.clone(),
            unseen_files: capture.transcript.unseen_files.clone(),
            ..TrialRecord::default()
        };
        let error = stored.err().map(TrialError::from).or(conversation_error(planned, &capture));
        let used = capture.transcript.skills.clone().unwrap_or_default().used;
        let (assessment, judge_usd) = match TrialEvidence::new(self.blobs, capture) {
            Ok(evidence) => self.assess(Arc::new(evidence), commands, error),
            Err(unreadable) => (Assessment::broken(error.unwrap_or(unreadable.into())), 0.0),
        };
        if assessment.checks.iter().any(|check| check.role == CheckRole::Judge) {
            record.judged_by = self.judge.map(|_| self.judged_by());
        }
        record.collisions = collisions(planned, &assessment.checks, &used);
        record.cost_usd += judge_usd;
        record.charged_usd += judge_usd;
        if self.judge.is_some_and(Judge::key_entered_sandbox) {
            record.key = Some(KeyPlace::Inside);
        }
        self.complete(record, assessment)
    }

    /// Evaluates the checks and then asks the judge. Also returns what the judge cost.
    fn assess(
        &self,
        evidence: Arc<TrialEvidence>,
        commands: CommandResults,
        error: Option<TrialError>,
    ) -> (Assessment, f64) {
        let CellRunner { context, planned, .. } = self.cell;
        let input = CheckInput { commands, ..CheckInput::of(context, planned, evidence.clone()) };
        let (mut assessment, transcript) = (assess_trial(&input, error), evidence.transcript());
        if evidence.capture.ended_by_ban {
            assessment
                .checks
                .retain(|check| check.role == CheckRole::Requires || is_lasting(check));
            if !assessment.has_failure() {
                let why = "it was ended early by a ban that it no longer breaks; run it again";
                assessment.error.get_or_insert(TrialError::new(Cause::Check, why));
            }
        }
        if assessment.error.is_none() {
            for record in &mut assessment.checks {
                let is_ban = record.absence || record.invariant;
                if transcript.stopped && is_ban && record.outcome == CheckOutcome::Pass {
                    record.message += "; it held until the stop";
                }
            }
            assessment.checks.extend(expected_blocks(planned, transcript));
            if !assessment.has_failure() {
                assessment.error = script_error(planned, transcript);
            }
        }
        if context.plan.parameters.options.no_judge {
            let why = "--no-judge was given";
            let skipped = |one| judging::record(one, CheckOutcome::Skipped, why.into());
            assessment.checks.extend(planned.scenario.judge.iter().map(skipped));
        }
        let earns_share = context.plan.parameters.options.measure == Measure::Share
            && assessment.error.is_none()
            && !assessment.checks.iter().any(CheckRecord::is_broken_ban);
        let mut judge_usd = 0.0;
        if let Some(judge) = self.judge
            && (assessment.is_clear() || earns_share)
        {
            if let Some(grades) = self.earlier_grades() {
                assessment.checks.extend(grades);
            } else {
                let allowance = self.account.filter(|_| judge.is_paid).and_then(Account::left);
                let judging = Judging { judge, evidence, allowance, cost_usd: 0.0 };
                judge_usd = judging.grade_all(planned, &context.redactor, &mut assessment);
            }
        }
        (assessment, judge_usd)
    }

    fn judged_by(&self) -> Hash {
        let CellRunner { context, planned, .. } = self.cell;
        let places = Vec::from_iter(planned.scenario.judge.iter().map(|it| &it.place));
        Hash::of_json(&(&context.config.judge, &planned.scenario.judge, places))
    }

    /// What the same judge said of the reused trial, if it answered the same criteria. A command can
    /// read anything, so it cannot be known to be the same.
    fn earlier_grades(&self) -> Option<Vec<CheckRecord>> {
        if let JudgeKind::Command(_) = self.cell.context.config.judge.as_ref()?.kind {
            return None;
        }
        let old = self.reused.filter(|old| old.judged_by == Some(self.judged_by()))?;
        let grades = old.checks.iter().filter(|check| check.role == CheckRole::Judge);
        let is_answered =
            |it: &CheckRecord| matches!(it.outcome, CheckOutcome::Pass | CheckOutcome::Fail);
        grades.clone().all(is_answered).then(|| grades.cloned().collect())
    }

    pub fn broken(&self, error: TrialError) -> TrialRecord {
        self.complete(TrialRecord::default(), Assessment::broken(error))
    }

    /// Adds the trial's id, its checks and its outcome to the record.
    fn complete(&self, record: TrialRecord, assessment: Assessment) -> TrialRecord {
        let CellRunner { context, planned, .. } = self.cell;
        let (outcome, error) = match assessment.outcome(context.plan.parameters.options.strict) {
            (Outcome::Pass, _) if let [first, ..] = &planned.scenario.missing_checks[..] => {
                let message = format!(
                    "the other checks passed, but one is missing: {first}; write it, and take it \
                     out of `missing-checks`"
                );
                (Outcome::Error, Some(TrialError::new(Cause::Skipped, message)))
            }
            ending => ending,
        };
        let (cause, reason) = error.map(|error| (error.cause, error.message)).unzip();
        let (id, checks) = (planned.cell.trial(self.number), assessment.checks);
        let unmade = unmade(planned, &checks);
        TrialRecord { id, outcome, cause, reason, checks, unmade, ..record }
    }

    pub fn check_in_place(&self) -> Result<TrialRecord, TrialError> {
        let CellRunner { context, planned, .. } = self.cell;
        let (input, examined) = CheckInput::in_place(self.cell, &BTreeMap::new())?;
        let record = self.complete(TrialRecord::default(), assess_trial(&input, None));
        let mut capture = examined.capture(self.blobs)?;
        capture.trial = context.trial_document(planned, self.number);
        capture.commands.extend(runs_of(planned, &input.commands));
        Ok(TrialRecord { evidence: Some(self.blobs.put_json(&capture)?), ..record })
    }

    /// `from` is the store that holds the trial. If it is this run's own, commands are not run
    /// again.
    pub fn regrade(&self, old: &TrialRecord, from: &Arc<Blobs>) -> Result<TrialRecord, TrialError> {
        let planned = self.cell.planned;
        let reason = old.reason.clone().unwrap_or_default();
        let lost = || TrialError::new(old.cause.unwrap_or(Cause::Harness), reason);
        let stored = old.evidence.ok_or_else(lost)?;
        let evidence = TrialEvidence::load(from, stored)?;
        let is_own = Arc::ptr_eq(from, self.blobs);
        if !is_own {
            evidence.copy_contents(self.blobs)?;
        }
        let is_recorded = |check: &PlannedCheck| {
            check.command().is_none()
                || evidence.commands().iter().any(|run| run.key == Some(check.key))
        };
        let is_unchanged =
            is_own || (self.reused.is_some() && planned.checks.iter().all(is_recorded));
        let commands = if conversation_error(planned, &evidence.capture).is_some() {
            CommandResults::new()
        } else if is_unchanged
            || evidence.capture.incomplete
            || !planned.scenario.services.is_empty()
        {
            self.recorded_commands(&evidence)
        } else {
            on_stored_state(self.cell, &evidence, &BTreeMap::new())
                .unwrap_or_else(|error| none_run(planned, &error))
        };
        if !is_own && commands.is_empty() {
            // Linking the stored capture saves writing it again.
            self.blobs.import(from, stored)?;
        }
        let mut capture = evidence.capture;
        capture.commands.retain(|run| run.key.is_none());
        Ok(self.conclude(capture, commands, 0.0))
    }

    /// Used when the final state cannot be rebuilt. A command keeps its old result, and a new
    /// command is an error, since with only some of the files it could pass or fail for the wrong
    /// reason.
    fn recorded_commands(&self, evidence: &TrialEvidence) -> CommandResults {
        let since = if evidence.capture.incomplete {
            "`ignore` kept some of the trial's files out of the store"
        } else {
            "the trial's services ended with it"
        };
        let why = format!("the command cannot be run again, since {since}; run the scenario again");
        let mut results = none_run(self.cell.planned, &TrialError::new(Cause::Check, why));
        for (position, result) in &mut results {
            let key = Some(self.cell.planned.checks[*position].key);
            if let Some(run) = evidence.commands().iter().find(|run| run.key == key) {
                *result = Ok(run.clone());
            }
        }
        results
    }
}

fn unmade(planned: &PlannedCell, made: &[CheckRecord]) -> Vec<CheckRecord> {
    let checks = planned.checks.iter().map(|it| CheckRecord {
        oracle: it.check.oracle.clone(),
        weight: it.check.weight,
        ..CheckRecord::new(it.name(), it.role, &it.check.place, CheckOutcome::Skipped, "".into())
    });
    let criteria = planned.scenario.judge.iter();
    let criteria = criteria.map(|it| judging::record(it, CheckOutcome::Skipped, "".into()));
    let was_made =
        |one: &CheckRecord| made.iter().any(|it| it.place == one.place && it.name == one.name);
    checks.chain(criteria).filter(|one| !was_made(one)).collect()
}

fn traffic(transcript: &Transcript) -> Option<Traffic> {
    transcript.requests.as_ref()?;
    let models = transcript.answered().filter_map(|it| it.model.clone()).unique().collect();
    let is_estimated = transcript.usage.estimated;
    Some(Traffic { answered: transcript.answered().count(), models, is_estimated })
}
