//! Hands trials to worker threads within the budget, and records each as it ends.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::assess::Assessment;
use super::budget::{Purse, Share};
use super::masking::redact_findings;
use super::trial::{Attempt, Attempted};
use super::{Bench, Event, Observer};
use crate::evidence::{
    Blobs, Breakdown, Cause, LogLine, Outcome, Partial, Role, RunWriter, Stop, TrialRecord,
};
use crate::verdict::{Tally, Verdict};

/// The agent programs retry each request themselves, so one more whole attempt is enough.
const RETRIES: u8 = 1;

pub struct Job<'a> {
    /// The scenario's index in the plan.
    pub scenario: usize,
    pub number: u32,
    /// The trial to grade again, and the store that holds it. None makes a new trial.
    pub stored: Option<(&'a TrialRecord, &'a Arc<Blobs>)>,
    retries: u8,
}

impl<'a> Job<'a> {
    pub fn new(
        scenario: usize,
        number: u32,
        stored: Option<(&'a TrialRecord, &'a Arc<Blobs>)>,
    ) -> Self {
        Self { scenario, number, stored, retries: 0 }
    }
}

/// Does the jobs, and returns why it stopped if it left some undone.
pub fn schedule<'a>(
    bench: &'a Bench<'a>,
    jobs: VecDeque<Job<'a>>,
    writer: &mut RunWriter,
    observer: &mut (dyn Observer + Send),
) -> Option<Stop> {
    let blobs = writer.run().blobs.clone();
    let workers = bench.session.jobs().min(jobs.len());
    let desk =
        Desk { bench, jobs, writer, observer, workers, running: 0, dearest_trial: 0.0, stop: None };
    let (desk, changed) = (Mutex::new(desk), Condvar::new());
    let lock = || desk.lock().unwrap_or_else(PoisonError::into_inner);
    let work = || {
        while let Some((job, share)) = wait_for_job(lock(), &changed) {
            let attempted = attempt(bench, &job, share, &blobs);
            lock().finish(job, attempted);
            changed.notify_all();
        }
    };
    std::thread::scope(|scope| {
        // If the system has no more threads to give, fewer workers do the same jobs.
        (1..workers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    lock().stop.take()
}

fn wait_for_job<'a>(
    mut desk: MutexGuard<'_, Desk<'a, '_>>,
    changed: &Condvar,
) -> Option<(Job<'a>, Share)> {
    loop {
        match desk.next() {
            Next::Start(job, share) => return Some((job, share)),
            Next::Done => return None,
            Next::Wait => desk = changed.wait(desk).unwrap_or_else(PoisonError::into_inner),
        }
    }
}

fn attempt(bench: &Bench<'_>, job: &Job<'_>, share: Share, blobs: &Arc<Blobs>) -> Attempted {
    let planned = &bench.plan.scenarios[job.scenario];
    let attempt = Attempt { bench, planned, number: job.number, share, blobs };
    let began = Instant::now();
    let done = |record| Attempted { record, has_acted: true };
    let mut attempted = catch_unwind(AssertUnwindSafe(|| match job.stored {
        Some((old, from)) => done(attempt.regrade(old, from)),
        None if planned.scenario.is_static() => done(attempt.make_static()),
        None => attempt.make(),
    }))
    .unwrap_or_else(|_| {
        let breakdown =
            Breakdown::new(Cause::Harness, "a fault in redfirst itself ended the trial");
        done(Assessment::broken(breakdown).record(planned, job.number, false))
    });
    redact_findings(&bench.redactor, &mut attempted.record);
    if job.stored.is_none() {
        attempted.record.millis = began.elapsed().as_millis() as u64;
    }
    attempted
}

enum Next<'a> {
    Start(Job<'a>, Share),
    Wait,
    Done,
}

/// All that the workers share.
struct Desk<'a, 'b> {
    bench: &'a Bench<'a>,
    jobs: VecDeque<Job<'a>>,
    writer: &'b mut RunWriter,
    observer: &'b mut (dyn Observer + Send),
    workers: usize,
    running: usize,
    dearest_trial: f64,
    stop: Option<Stop>,
}

impl<'a> Desk<'a, '_> {
    fn next(&mut self) -> Next<'a> {
        while self.jobs.front().is_some_and(|job| self.is_needless(job)) {
            self.jobs.pop_front();
        }
        let Some(job) = self.jobs.front().filter(|_| self.stop.is_none()) else {
            return Next::Done;
        };
        if self.bench.session.cancel().is_cancelled() {
            self.halt(Cause::Interrupted, "");
            return Next::Done;
        }
        let Some(share) = self.share(job) else {
            if self.running > 0 {
                return Next::Wait;
            }
            self.halt(Cause::SpendCap, "");
            return Next::Done;
        };
        let Some(job) = self.jobs.pop_front() else { return Next::Done };
        let (scenario, number) = (&self.bench.plan.scenarios[job.scenario].scenario.id, job.number);
        if let Some(usd) = share.usd()
            && !self.append(LogLine::Reserved { scenario: scenario.clone(), number, usd })
        {
            return Next::Done;
        }
        self.running += 1;
        self.observer.observe(Event::TrialStarted { scenario, number });
        Next::Start(job, share)
    }

    /// Under `--stop-early`, a scenario whose verdict is in gets no more trials.
    fn is_needless(&self, job: &Job<'_>) -> bool {
        let scenario = &self.bench.plan.scenarios[job.scenario].scenario;
        let verdict =
            || Tally::of(self.writer.run().ledger.trials_of(&scenario.id)).verdict(scenario.bar);
        self.bench.plan.recipe.options.stop_early
            && job.stored.is_none()
            && verdict() != Verdict::Undecided
    }

    fn share(&self, job: &Job<'_>) -> Option<Share> {
        let planned = &self.bench.plan.scenarios[job.scenario];
        let pays_agent = job.stored.is_none() && self.bench.agent_is_paid(planned);
        if !pays_agent && !self.bench.judge_is_paid(planned) {
            return Some(Share::Unlimited);
        }
        let purse = Purse {
            left: self.bench.session.cap().map(|cap| cap - self.writer.run().ledger.spend_usd()),
            free_slots: (self.workers - self.running).min(self.jobs.len()),
            dearest_trial: self.dearest_trial,
            is_anything_running: self.running > 0,
        };
        purse.share(planned.scenario.budget.filter(|_| pays_agent))
    }

    fn finish(&mut self, job: Job<'a>, Attempted { record, has_acted }: Attempted) {
        self.running -= 1;
        self.dearest_trial = self.dearest_trial.max(record.charged_usd);
        let reached_judge = record.checks.iter().any(|check| check.role == Role::Judge);
        let is_unfinished = record.outcome == Outcome::Error && !reached_judge;
        // A signal also reaches programs of ours, such as git, whose failure then means nothing.
        let is_cut_off = is_unfinished && self.bench.session.cancel().is_cancelled();
        let cause = if is_cut_off { Some(Cause::Interrupted) } else { record.cause };
        // A stored trial's old trouble is not this run's.
        if let Some(cause) = cause.filter(|cause| {
            job.stored
                .is_none_or(|(old, _)| reached_judge || is_cut_off || old.cause != Some(*cause))
        }) {
            self.halt(cause, record.reason.as_deref().unwrap_or_default());
        }
        let (scenario, number) = (record.scenario.clone(), record.number);
        if is_cut_off {
            // No line ends the trial, so it stays charged with its share, or else with what it reported.
            if record.charged_usd > 0.0 && !self.writer.run().ledger.is_reserved(&scenario, number)
            {
                self.append(LogLine::Spent {
                    usd: record.charged_usd,
                    on: format!("{scenario}:{number}"),
                });
            }
            return;
        }
        let will_retry = cause == Some(Cause::ApiUnavailable)
            && record.outcome == Outcome::Error
            && !has_acted
            && job.retries < RETRIES;
        if !self.append(LogLine::Trial(Box::new(record))) {
            return;
        }
        let run = self.writer.run();
        if will_retry {
            let notice =
                format!("{scenario}:{number}: the API failed before the agent acted; trying again");
            self.observer.observe(Event::Notice(&notice));
            self.jobs.push_front(Job { retries: job.retries + 1, ..job });
        } else {
            self.observer.observe(Event::TrialFinished {
                run,
                trial: &run.ledger.trials[&scenario][&number],
            });
        }
    }

    fn append(&mut self, line: LogLine) -> bool {
        let appended = self.writer.append(line);
        appended.map_err(|error| self.halt(Cause::DiskFull, &error.to_string())).is_ok()
    }

    fn halt(&mut self, cause: Cause, message: &str) {
        self.stop = self.stop.take().or_else(|| stop_for(cause, message));
    }
}

/// The causes that the next trial would meet too, and that therefore end the run.
pub fn stop_for(cause: Cause, message: &str) -> Option<Stop> {
    let (partial, message) = match cause {
        Cause::RateLimit => (Partial::RateLimit, message.to_owned()),
        Cause::Auth => (Partial::Auth, message.to_owned()),
        Cause::SpendCap => (
            Partial::SpendCap,
            "--max-spend does not cover another trial; resume with a higher cap, or none".into(),
        ),
        Cause::Interrupted => {
            (Partial::Interrupted, "stopped by a signal; finished trials are kept".into())
        }
        Cause::DiskFull => (
            Partial::DiskFull,
            format!(
                "cannot write: {message}; free some space in the run's folder and the temp folder"
            ),
        ),
        _ => return None,
    };
    Some(Stop { partial, message })
}
