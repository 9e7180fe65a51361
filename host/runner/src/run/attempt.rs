//! One attempt at a trial with an agent: set up, converse, reconcile, capture, run the commands.

use std::sync::Arc;

use redfirst_agents::{Conversation, Driver, Listener, Witnesses};
use redfirst_core::evidence::{Blobs, Capture};
use redfirst_core::model::parallel::alongside;
use redfirst_core::model::{Cause, TrialError, trial_error};
use redfirst_sandbox::workspace::Slot;

use super::budget::Spending;
use crate::assess::{CommandResults, has_broken_ban, meets_stop_when, run_after_trial};
use crate::trial::{CellRunner, Environment, Recorder, Services, SpendLimit, reconcile};

pub struct Attempt<'a> {
    pub cell: CellRunner<'a>,
    pub driver: Option<&'a Driver>,
    pub number: u32,
    pub spending: Option<&'a Spending>,
    pub blobs: &'a Arc<Blobs>,
}

impl Attempt<'_> {
    /// If the trial breaks off, the capture holds the error and all that was recorded before it.
    pub fn run(&self) -> (Capture, CommandResults) {
        let CellRunner { context, planned, .. } = self.cell;
        let mut capture = Capture {
            trial: context.trial_document(planned, self.number),
            ignore: planned.scenario.ignore.clone(),
            cwd: planned.scenario.cwd.clone(),
            planned_turns: planned.scenario.turns.len() as u32,
            ..Capture::default()
        };
        let commands = self.run_in_slot(&mut capture).unwrap_or_else(|error| {
            let error = TrialError::new(error.cause, context.redactor.text(error.message));
            if error.cause == Cause::DiskFull || capture.transcript.error.is_none() {
                capture.transcript.error = Some(error);
            }
            capture.trial.broken_off = true;
            CommandResults::new()
        });
        (capture, commands)
    }

    fn limit(&self) -> SpendLimit {
        self.spending.map_or(SpendLimit::Unlimited, |it| it.limit)
    }

    /// The services stay up until the checks' commands have run.
    fn run_in_slot(&self, capture: &mut Capture) -> Result<CommandResults, TrialError> {
        let CellRunner { context, planned, fixtures, slots, .. } = self.cell;
        let image = self.cell.image()?;
        let ignore = &planned.scenario.ignore;
        let file_list = || fixtures.file_list(context, ignore, &image, self.blobs);
        let work = |slot: &mut Slot| {
            let files = file_list()?;
            let recorder = Recorder::new(context, planned, slot, self.blobs, &files, capture)?;
            let mut services = Services::reserve(context, planned, slot)?;
            let recorded = self.record(slot, &mut services, recorder);
            let commands = recorded.map(|()| match capture.ended_by_ban {
                true => CommandResults::new(),
                false => run_after_trial(self.cell, slot, capture, self.blobs),
            });
            let ended = services.end(&mut capture.commands);
            capture.transcript.network.refused.append(&mut services.refused);
            if ended.is_err() {
                // The dead service cancelled the agent, so the agent's own error would mislead.
                capture.transcript.error = None;
            }
            ended.and(commands)
        };
        if self.number > 1 {
            return slots.with_slot(&image, work);
        }
        // Storing a large fixture takes as long as copying it, so the first trial does both at once.
        alongside(|| drop(file_list()), || slots.with_slot(&image, work))
    }

    fn record(
        &self,
        slot: &Slot,
        services: &mut Services<'_>,
        mut recorder: Recorder<'_>,
    ) -> Result<(), TrialError> {
        let environment = self.set_up(slot, services, &mut recorder)?;
        let witnesses = self.converse(slot, &environment, &mut recorder)?;
        let report = environment.report();
        let transcript = reconcile(witnesses, &report, self.cell.planned, self.limit());
        recorder.finish(transcript, report, environment)
    }

    /// Runs the scenario's steps, starts its services and takes the first snapshot.
    fn set_up(
        &self,
        slot: &Slot,
        services: &mut Services<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Result<Environment<'_>, TrialError> {
        let CellRunner { context, planned, .. } = self.cell;
        let (capture, cwd) = (&mut *recorder.capture, &planned.scenario.cwd);
        capture.folder = slot.path().to_owned();
        capture.shown_at = (!slot.mounts.is_empty()).then(|| slot.shown_trial());
        let mut environment = self.cell.environment(slot, &capture.trial)?;
        let stepped = environment.run_steps(&mut capture.commands);
        let started = stepped.and_then(|()| services.start(&mut environment));
        capture.transcript.network.refused =
            environment.refused.iter().map(|host| context.redactor.text(host)).collect();
        // A full disk is reported first, since it may be why a step failed.
        slot.require_free_space()?;
        started?;
        recorder.snapshot_before(&planned.scenario)?;
        if !slot.trial.is_dir(planned.scenario.start_folder()) {
            return Err(trial_error!(
                Harness,
                "`cwd: {cwd}` is not a folder; add it to the fixture, or make it in a step"
            ));
        }
        Ok(environment)
    }

    /// It fails only before the agent starts. Any later error is in what the witnesses saw.
    fn converse(
        &self,
        slot: &Slot,
        environment: &Environment<'_>,
        recorder: &mut Recorder<'_>,
    ) -> Result<Witnesses<'_>, TrialError> {
        let (planned, scenario) = (self.cell.planned, &self.cell.planned.scenario);
        let driver = self.driver.ok_or(trial_error!(Harness, "no agent was planned"))?;
        if !planned.stop_when.is_empty()
            && self.meets_stop(recorder.capture.idle_before_run(scenario), recorder)
        {
            return Err(trial_error!(
                StepFailed,
                "the steps meet `stop-when` before the agent starts; stop on something that only it does"
            ));
        }
        let conversation = Conversation {
            sandbox: &environment.sandbox,
            policy: environment.policy.clone(),
            env: environment.env.clone(),
            cwd: environment.workspace.with_file_name(scenario.start_folder()),
            home: &slot.mounts.shown(&slot.home()),
            subject_root: &environment.policy.mounts.shown(environment.subject.path()),
            subject: &scenario.subject,
            turns: &scenario.turns,
            script: scenario.script.as_deref(),
            mode: scenario.mode,
            answers: &scenario.answers,
            reads_questions: planned.reads_questions,
            mcp: &scenario.mcp,
            tools: scenario.tools.as_deref(),
            budget: if planned.agent_costs_money() { self.limit().usd() } else { None },
            budget_is_share: matches!(self.limit(), SpendLimit::ShareOfCap(_)),
            account: self.spending.map(|it| &it.account),
            guessed_price: self.spending.and_then(Spending::guessed_price),
            max_requests: scenario.max_requests,
            bounds: environment.bounds.clone(),
            accepts_exit: planned.accepts_exit(),
            traced: &planned.traced,
            keys: &self.cell.context.keys,
        };
        Ok(driver.converse(conversation, &mut Watcher { attempt: self, environment, recorder }))
    }

    fn meets_stop(&self, capture: Option<Capture>, recorder: &Recorder<'_>) -> bool {
        let evidence = capture.and_then(|capture| recorder.evidence(capture).ok());
        let CellRunner { context, planned, .. } = self.cell;
        evidence.is_some_and(|it| meets_stop_when(context, planned, it.into()))
    }
}

/// Takes a snapshot after each turn, and ends the conversation when `stop-when` holds or a ban is broken.
struct Watcher<'a, 'b> {
    attempt: &'a Attempt<'a>,
    environment: &'a Environment<'a>,
    recorder: &'a mut Recorder<'b>,
}

impl Listener for Watcher<'_, '_> {
    fn may_stop(&self) -> bool {
        let planned = self.attempt.cell.planned;
        !planned.stop_when.is_empty() || planned.ending_bans().next().is_some()
    }

    fn should_stop(&mut self, so_far: Witnesses<'_>) -> bool {
        let (cell, limit) = (self.attempt.cell, self.attempt.limit());
        let mut so_far = reconcile(so_far, &self.environment.report(), cell.planned, limit);
        // The agent may yet make good a failed request. An error that lasts is found at the end.
        so_far.error = None;
        let preview = self.recorder.preview(so_far, self.environment);
        let Some(evidence) = preview.and_then(|it| self.recorder.evidence(it).ok()) else {
            return false;
        };
        let (CellRunner { context, planned, .. }, evidence) = (cell, Arc::new(evidence));
        if meets_stop_when(context, planned, evidence.clone()) {
            return true;
        }
        self.recorder.capture.ended_by_ban = has_broken_ban(context, planned, evidence);
        self.recorder.capture.ended_by_ban
    }

    fn turn_ended(&mut self, number: u32) {
        self.recorder.snapshot_turn(number);
    }
}
