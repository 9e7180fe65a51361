//! One attempt at one trial, from an empty slot to its capture.

use std::cell::RefCell;
use std::sync::Arc;

use redfirst_agents::{Conversation, holds_credential};
use redfirst_core::evidence::{
    AFTER, BEFORE, Blobs, Capture, KeyPlace, Transcript, WORKSPACE, turn_snapshot,
};
use redfirst_core::model::parallel::alongside;
use redfirst_core::model::{Cause, TrialError, fault};
use redfirst_sandbox::limits::Excess;
use redfirst_sandbox::workspace::{Scanner, Slot};

use super::Services;
use super::fault::require_no_excess;
use super::{Agents, Surroundings};
use crate::trial::Site;

/// The dollars that one trial may spend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    Unlimited,
    /// The scenario's `budget`: running into it is the trial's own fault.
    Budget(f64),
    /// Running into it is the cap's doing, and the trial can be made again.
    OfCap(f64),
}

impl Share {
    pub fn usd(self) -> Option<f64> {
        match self {
            Self::Unlimited => None,
            Self::Budget(usd) | Self::OfCap(usd) => Some(usd),
        }
    }
}

pub struct Attempt<'a> {
    pub site: Site<'a>,
    pub agents: &'a Agents<'a>,

    pub number: u32,
    pub share: Share,
    pub blobs: &'a Arc<Blobs>,
    /// Whether the scenario's `stop-when` holds.
    pub meets_stop: &'a dyn Fn(Capture) -> bool,
}

impl Attempt<'_> {
    /// `examine` gets the workspace as the agent left it, unless the trial broke off before that.
    pub fn make<T: Default>(&self, examine: impl FnOnce(&Slot, &Capture) -> T) -> (Capture, T) {
        let Site { workspaces, planned } = self.site;
        let mut capture = Capture {
            trial: workspaces.identity(planned, self.number),
            ignore: planned.scenario.ignore.clone(),
            cwd: planned.scenario.cwd.clone(),
            planned_turns: planned.scenario.turns.len() as u32,
            ..Capture::default()
        };
        let found = workspaces.image(planned).and_then(|image| {
            let list = || workspaces.list(planned, &image, self.blobs);
            let work = |slot: &mut Slot| {
                let (list, tree) = &*list()?;
                capture.fixture = Some(*list);
                let (redactor, limits) = (&workspaces.redactor, workspaces.limits);
                let mut scanner =
                    Scanner::new(self.blobs, redactor, limits, &capture.ignore, tree.clone())?;
                scanner.home_except =
                    planned.scenario.names_home().then(|| workspaces.profiles.private_home_paths());
                let mut services = Services::reserve(self.site, slot)?;
                let acted = self.act(slot, scanner, &mut services, &mut capture);
                let found = acted.map(|()| examine(slot, &capture));
                let ended = services.end(&mut capture.commands);
                capture.transcript.network.refused.append(&mut services.refused);
                // A service's death ends the agent as an interruption would.
                capture.transcript.error.take_if(|_| ended.is_err());
                ended.and(found)
            };
            if workspaces.is_listed(planned, &image) {
                return workspaces.with_slot(&image, work);
            }
            alongside(|| drop(list()), || workspaces.with_slot(&image, work))
        });
        let found = found.unwrap_or_else(|TrialError { cause, message }| {
            let error = TrialError::new(cause, workspaces.redactor.text(message));
            match cause {
                Cause::DiskFull => capture.transcript.error = Some(error),
                _ => drop(capture.transcript.error.get_or_insert(error)),
            }
            capture.trial.broken_off = true;
            T::default()
        });
        (capture, found)
    }

    /// An agent that was killed, or died, never said what its last requests cost. Only a gateway
    /// with a price knows.
    pub fn charge(&self, transcript: &Transcript) -> f64 {
        let cause = transcript.error.as_ref().map(|error| error.cause);
        let reported = transcript.usage.cost_usd;
        let is_untold =
            matches!(cause, Some(Cause::TimedOut | Cause::Interrupted | Cause::Crashed))
                || (matches!(cause, Some(Cause::Limit | Cause::DiskFull)) && reported.is_none());
        let is_priced =
            self.site.planned.scenario.agent.as_ref().is_some_and(|it| it.price.is_some());
        let is_metered = is_priced && transcript.requests.is_some();
        let was_paid = self.site.planned.pays_agent() && !transcript.turns.is_empty();
        self.share
            .usd()
            .filter(|_| is_untold && was_paid && !is_metered)
            .unwrap_or(0.0)
            .max(reported.unwrap_or(0.0))
    }

    /// Fills the capture as far as the trial gets.
    fn act(
        &self,
        slot: &Slot,
        mut scanner: Scanner<'_>,
        services: &mut Services<'_>,
        capture: &mut Capture,
    ) -> Result<(), TrialError> {
        let Site { workspaces, planned } = self.site;
        let scenario = &planned.scenario;
        capture.folder = slot.path().to_owned();
        let mut surroundings = Surroundings::new(self.site, slot, &capture.trial)?;
        let stepped = surroundings
            .run_steps(&mut capture.commands)
            .and_then(|()| services.start(&mut surroundings));
        capture.transcript.network.refused =
            surroundings.refused.iter().map(|host| workspaces.redactor.text(host)).collect();
        slot.require_free_space().map_err(TrialError::from).and(stepped)?;
        let is_as_built = scenario.steps.is_empty()
            && scenario.prepare.is_empty()
            && scenario.services.is_empty();
        let before = if is_as_built && scanner.home_except.is_none() {
            Arc::default()
        } else {
            scanner.snapshot(slot)?
        };
        capture.snapshots.insert(BEFORE.into(), before);
        if !slot.trial.is_dir(std::path::Path::new(WORKSPACE).join(&scenario.cwd)) {
            return Err(fault!(
                Harness,
                "`cwd: {}` is not a folder in the workspace; add it to the fixture",
                scenario.cwd
            ));
        }
        let driver = self.agents.driver(planned).ok_or(fault!(Harness, "no agent was planned"))?;
        let has_stop = !planned.stop_when.is_empty();
        if has_stop && capture.untouched(scenario).is_some_and(self.meets_stop) {
            return Err(fault!(
                StepFailed,
                "the steps meet `stop-when` before the agent starts; stop on something that only it does"
            ));
        }
        let (scanner, shared) = (RefCell::new(scanner), RefCell::new(&mut *capture));
        let should_stop = |mut transcript| {
            workspaces.redactor.transcript(&mut transcript);
            let mut now = Capture { transcript, ..shared.borrow().clone() };
            // Files that move under the scan are looked at again after the next call.
            let files = scanner.borrow_mut().snapshot_between_turns(slot);
            let (Ok(files), Ok(stubs)) = (files, surroundings.stub_calls()) else { return false };
            now.snapshots.insert(AFTER.into(), files);
            (self.meets_stop)(Capture { stubs, ..now })
        };
        let conversation = Conversation {
            sandbox: &surroundings.sandbox,
            policy: surroundings.policy.clone(),
            env: surroundings.env.clone(),
            cwd: surroundings.workspace.join(&scenario.cwd).components().collect(),
            home: &slot.home(),
            subject_root: surroundings.subject.path(),
            subject: &scenario.subject,
            turns: &scenario.turns,
            script: scenario.script.as_deref(),
            mode: scenario.mode,
            answers: &scenario.answers,
            mcp: &scenario.mcp,
            should_stop: has_stop.then_some(&should_stop),
            tools: scenario.tools.as_deref(),
            budget: self.share.usd().filter(|_| planned.pays_agent()),
            budget_is_share: matches!(self.share, Share::OfCap(_)),
            bounds: surroundings.bounds.clone(),
            accepts_exit: planned.accepts_exit(),
        };
        let mut between_turns = Ok(());
        let mut transcript = driver.converse(conversation, &mut |turn| match scanner
            .borrow_mut()
            .snapshot_between_turns(slot)
        {
            Ok(delta) => drop(shared.borrow_mut().snapshots.insert(turn_snapshot(turn), delta)),
            Err(error) => between_turns = Err(error),
        });
        let mut scanner = scanner.into_inner();
        if let (Some(error), Share::OfCap(_)) = (&mut transcript.error, self.share)
            && error.cause == Cause::Budget
        {
            *error = fault!(SpendCap, "the trial ran into its share of --max-spend");
        }
        let within_limits = require_no_excess("the agent", &surroundings.meter);
        transcript.error = within_limits.clone().err().or(transcript.error);
        transcript.model = transcript
            .model
            .or_else(|| scenario.agent.as_ref()?.model.clone().filter(|_| !planned.pays_agent()));
        let has_programs = !scenario.steps.is_empty() || planned.has_commands();
        if has_programs && holds_credential(&surroundings.env) {
            transcript.key = Some(KeyPlace::Inside);
        }
        transcript.network.refused.append(&mut surroundings.refused);
        transcript.network.refused.sort();
        transcript.network.refused.dedup();
        workspaces.redactor.transcript(&mut transcript);
        capture.trial.model.clone_from(&transcript.model);
        capture.trial.stopped = transcript.stopped;
        capture.trial.hides_calls = transcript.hides_calls;
        let is_short = transcript.turns.len() < scenario.turns.len() && !transcript.stopped;
        capture.trial.broken_off = transcript.error.is_some() || is_short;
        capture.transcript = transcript;
        // What was too much for the trial's folders stays out of the store, and goes with the slot.
        if matches!(surroundings.meter.excess(), Some(Excess::Disk | Excess::DiskFull)) {
            return within_limits;
        }
        slot.require_free_space()?;
        capture.snapshots.insert(AFTER.into(), scanner.snapshot(slot)?);
        capture.incomplete = scanner.left_out;
        capture.stubs = surroundings.stub_calls()?;
        Ok(between_turns?)
    }
}
