//! Makes a trial's record: of a new capture, of a stored one, or of a static scenario.

use std::collections::BTreeMap;
use std::sync::Arc;

use redfirst_agents::passed_over;
use redfirst_core::evidence::{
    AFTER, Blobs, Capture, CheckRecord, KeyPlace, Traffic, Transcript, TrialEvidence, TrialRecord,
};
use redfirst_core::model::{Cause, CheckOutcome, Role, TrialError};
use redfirst_core::protocol::Trait;

use super::commands::{Commands, none_run, on_stored_state, runs_of};
use super::judging::{self, judge_trial};
use super::liveness::{error_of, expected_blocks, idle_steps};
use super::{Assessment, Assessor, Exhibit, assess};
use crate::plan::Planned;
use crate::trial::{Ran, Site};

/// One trial, on its way into the run that `blobs` belongs to.
pub struct Grading<'a> {
    pub assessor: &'a Assessor<'a>,
    pub planned: &'a Planned,
    pub number: u32,
    pub blobs: &'a Arc<Blobs>,
    /// The dollars that the agent and the judge may spend between them.
    pub allowance: Option<f64>,
}

impl Grading<'_> {
    fn site(&self) -> Site<'_> {
        self.assessor.workspaces.of(self.planned)
    }

    /// Checks, judges and stores a capture. `spent` is what the agent is charged with.
    pub fn conclude(&self, mut capture: Capture, commands: Commands, spent: f64) -> TrialRecord {
        let Self { assessor, planned, .. } = *self;
        capture.commands.extend(runs_of(planned, &commands));
        let stored = self.blobs.put_json(&capture);
        let Transcript { model, version, billing, usage, network, .. } = &capture.transcript;
        let (model, version, billing, refused) =
            (model.clone(), version.clone(), *billing, network.refused.clone());
        let asked_model = passed_over(&capture.transcript);
        let (key, traffic) = (capture.transcript.key, traffic(&capture.transcript));
        let stopped = capture.transcript.stopped;
        let agent_usd = usage.cost_usd.unwrap_or(0.0);
        let tokens =
            usage.input_tokens.into_iter().chain(usage.output_tokens).reduce(u64::saturating_add);
        let error = error_of(planned, &capture);
        // Only what an agent left of its own accord can show damage.
        let can_check =
            capture.snapshots.contains_key(AFTER) && !error.as_ref().is_some_and(ends_run);
        let hash = stored.as_ref().ok().copied();
        let mut judge_usd = 0.0;
        let assessment = match (stored.and_then(|_| TrialEvidence::new(self.blobs, capture)), error)
        {
            (Err(error), _) => Assessment::broken(error.into()),
            (Ok(_), Some(error)) if !can_check => Assessment::broken(error),
            (Ok(evidence), error) => {
                let evidence = Arc::new(evidence);
                let exhibit = Exhibit::of(self.site(), evidence.clone());
                let mut assessment = in_order(&Exhibit { commands, ..exhibit }, error);
                let is_whole = assessment.error.is_none();
                let bans = assessment.checks.iter_mut().zip(&planned.checks).filter(|(_, it)| {
                    stopped && is_whole && (it.has(Trait::Absence) || it.has(Trait::Invariant))
                });
                for (ban, _) in bans.filter(|(ban, _)| ban.outcome == CheckOutcome::Pass) {
                    ban.message += "; it held until the stop";
                }
                if assessment.error.is_none() {
                    assessment.checks.extend(expected_blocks(planned, evidence.transcript()));
                }
                if assessment.error.is_none() && !assessment.has_failure() {
                    assessment.error = idle_steps(planned, evidence.transcript());
                }
                let left =
                    self.allowance.filter(|_| assessor.pays_judge(planned)).map(|usd| usd - spent);
                judge_usd = judge_trial(self, &evidence, &mut assessment, left);
                assessment
            }
        };
        let judge = assessor.judge.as_ref().filter(|judge| judge.has_let_key_in());
        TrialRecord {
            evidence: hash,
            cost_usd: agent_usd + judge_usd,
            charged_usd: spent + judge_usd,
            tokens,
            model,
            asked_model,
            version,
            billing,
            key: judge.map(|_| KeyPlace::Inside).or(key),
            traffic,
            stopped,
            refused,
            ..self.record(assessment)
        }
    }

    pub fn broken(&self, error: TrialError) -> TrialRecord {
        self.record(Assessment::broken(error))
    }

    fn record(&self, assessment: Assessment) -> TrialRecord {
        let unmade = unmade(self.planned, &assessment.checks);
        let id = self.planned.cell.trial(self.number);
        TrialRecord { unmade, ..assessment.record(id, self.assessor.options.strict) }
    }

    pub fn check_in_place(&self) -> Result<TrialRecord, TrialError> {
        let (workspaces, planned) = (&self.assessor.workspaces, self.planned);
        let (exhibit, examined) = Exhibit::in_place(self.site(), &BTreeMap::new())?;
        let record = self.record(in_order(&exhibit, None));
        let mut capture = examined.capture(self.blobs)?;
        capture.trial = workspaces.identity(planned, self.number);
        capture.commands.extend(runs_of(planned, &exhibit.commands));
        Ok(TrialRecord { evidence: Some(self.blobs.put_json(&capture)?), ..record })
    }

    /// `from` holds the trial's evidence. If that is this very run, only the judging is repeated.
    pub fn regrade(&self, old: &TrialRecord, from: &Arc<Blobs>) -> Result<TrialRecord, TrialError> {
        let reason = old.reason.clone().unwrap_or_default();
        let lost = || TrialError::new(old.cause.unwrap_or(Cause::Harness), reason);
        let stored = old.evidence.ok_or_else(lost)?;
        let evidence = TrialEvidence::load(from, stored)?;
        let is_own = Arc::ptr_eq(from, self.blobs);
        if !is_own {
            evidence.copy_contents(self.blobs)?;
        }
        let commands = if error_of(self.planned, &evidence.capture).is_some() {
            Commands::new()
        } else if is_own
            || evidence.capture.incomplete
            || !self.planned.scenario.services.is_empty()
        {
            self.recorded_commands(&evidence)
        } else {
            on_stored_state(self.site(), &evidence, &BTreeMap::new())
                .unwrap_or_else(|error| none_run(self.planned, &error))
        };
        if !is_own && commands.is_empty() {
            // A link spares writing the same capture again.
            self.blobs.adopt(from, stored)?;
        }
        let mut capture = evidence.capture;
        capture.commands.retain(|run| run.key.is_none());
        Ok(self.conclude(capture, commands, 0.0))
    }

    /// Where the final state cannot be rebuilt, a command's old record stands, and a new command
    /// cannot be checked: on part of the files it could pass or fail for the wrong reason.
    fn recorded_commands(&self, evidence: &TrialEvidence) -> Commands {
        let since = if evidence.capture.incomplete {
            "`ignore` kept some of the trial's files out of the store"
        } else {
            "the trial's services ended with it"
        };
        let why = format!("the command cannot be run again, since {since}; run the scenario again");
        let mut results = none_run(self.planned, &TrialError::new(Cause::Check, why));
        for (position, result) in &mut results {
            let key = Some(self.planned.checks[*position].key);
            if let Some(run) = evidence.commands().iter().find(|run| run.key == key) {
                *result = Ok(Ran::from_stored(run));
            }
        }
        results
    }
}

fn unmade(planned: &Planned, made: &[CheckRecord]) -> Vec<CheckRecord> {
    let checks = planned.checks.iter().map(|it| CheckRecord {
        oracle: it.check.oracle.clone(),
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
    let mut models = Vec::new();
    for model in transcript.answered().filter_map(|request| request.model.as_ref()) {
        if !models.contains(model) {
            models.push(model.clone());
        }
    }
    let is_estimated = transcript.usage.estimated;
    Some(Traffic { answered: transcript.answered().count(), models, is_estimated })
}

/// The requirements, then the checks. Of a trial that broke off, only the invariants are asked.
fn in_order(exhibit: &Exhibit<'_>, error: Option<TrialError>) -> Assessment {
    let in_role = |role| exhibit.site.planned.checks.iter().filter(move |check| check.role == role);
    let mut assessment =
        error.map_or_else(|| assess(exhibit, in_role(Role::Requires)), Assessment::broken);
    let is_whole = assessment.error.is_none();
    let asked = in_role(Role::Check).filter(|check| is_whole || check.has(Trait::Invariant));
    assessment.checks.extend(assess(exhibit, asked).checks);
    let mut errors = exhibit.commands.values().filter_map(|result| result.as_ref().err());
    assessment.error = errors.find(|error| ends_run(error)).cloned().or(assessment.error);
    assessment
}

/// These are our doing, and a resumed run makes the trial again.
fn ends_run(error: &TrialError) -> bool {
    matches!(error.cause, Cause::Interrupted | Cause::DiskFull)
}
