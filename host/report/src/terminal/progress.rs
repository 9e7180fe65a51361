//! What a run shows on stderr while it works: a live line on a terminal, plain lines elsewhere.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use redfirst_core::evidence::{RunKind, StoredRun, TrialRecord};
use redfirst_core::model::Outcome;
use redfirst_runner::run::{Observer, RunEvent};

use crate::output::print_stderr;
use crate::style::{self, DIM, paint};
use crate::text::{dollars, duration, one_line, plural, serde_name};
use crate::wording::control_suffix;

/// Without a terminal, a run of up to `EVERY_TRIAL` trials logs a line for each. A larger one logs
/// `STEPS` lines in all.
const EVERY_TRIAL: usize = 200;
const STEPS: usize = 20;

#[derive(Default)]
pub struct ProgressDisplay {
    mode: Mode,
    pending: usize,
    done: usize,
    failed: usize,
    errored: usize,
}

#[derive(Default)]
enum Mode {
    #[default]
    Silent,
    Live(ProgressBar),
    EveryTrial,
    EveryStep,
    EveryTenth,
}

fn live(bar: ProgressBar, template: &str) -> Mode {
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(250));
    Mode::Live(bar)
}

impl ProgressDisplay {
    fn begin(&mut self, run: &StoredRun, pending: usize) {
        self.end();
        *self = Self { pending, ..Self::default() };
        let manifest = &run.manifest;
        if manifest.study.is_some() {
            return self.begin_open_ended();
        } else if manifest.kind == RunKind::Check || pending == 0 {
            return;
        }
        let verb = if manifest.kind == RunKind::Run { "running" } else { "grading" };
        let (trials, control) = (plural(pending, "trial"), control_suffix(run));
        self.print(&paint(DIM, &format!("{verb} {trials}{control}")));
        let bar = ProgressBar::new(pending as u64);
        self.mode = if !bar.is_hidden() {
            live(bar, "{bar:20} {pos}/{len} {elapsed} {wide_msg}")
        } else if pending > EVERY_TRIAL {
            Mode::EveryStep
        } else if manifest.kind == RunKind::Run {
            Mode::EveryTrial
        } else {
            Mode::Silent
        };
    }

    /// A study does not know how many trials it will take.
    fn begin_open_ended(&mut self) {
        self.print(&paint(DIM, "running trials until the answer is known"));
        let bar = ProgressBar::no_length();
        self.mode = if bar.is_hidden() {
            Mode::EveryTenth
        } else {
            live(bar, "{spinner} {pos} trials {elapsed} {wide_msg}")
        };
    }

    fn count(&mut self, run: &StoredRun, trial: &TrialRecord) {
        self.done += 1;
        self.failed += usize::from(trial.outcome == Outcome::Fail);
        self.errored += usize::from(trial.outcome == Outcome::Error);
        match &self.mode {
            Mode::Live(bar) => {
                bar.set_message(self.totals(run));
                bar.inc(1);
                // Failures are expected in a study, so they are not listed.
                let is_notable = trial.outcome != Outcome::Pass && run.manifest.study.is_none();
                if is_notable && self.failed + self.errored <= STEPS {
                    self.print(&self.line(trial));
                }
            }
            Mode::EveryTrial => self.print(&self.line(trial)),
            Mode::EveryStep if self.done.is_multiple_of(self.pending.div_ceil(STEPS)) => {
                self.print(&format!("[{}/{}] {}", self.done, self.pending, self.totals(run)));
            }
            Mode::EveryTenth if self.done.is_multiple_of(10) => {
                self.print(&format!("[{}] {}", self.done, self.totals(run)));
            }
            Mode::EveryStep | Mode::EveryTenth | Mode::Silent => {}
        }
    }

    fn totals(&self, run: &StoredRun) -> String {
        let (passed, spend) = (self.done - self.failed - self.errored, run.ledger.spend_usd());
        let spend = (spend > 0.0).then(|| format!(", {} spent or reserved", dollars(spend)));
        let errors = plural(self.errored, "error");
        format!("{passed} passed, {} failed, {errors}{}", self.failed, spend.unwrap_or_default())
    }

    fn line(&self, trial: &TrialRecord) -> String {
        let outcome =
            paint(style::of_outcome(trial.outcome), &format!("{:5}", serde_name(trial.outcome)));
        let cause = trial.cause.map(|cause| format!(", {}", serde_name(cause))).unwrap_or_default();
        let name = one_line(&trial.id.to_string(), usize::MAX);
        let rest = paint(style::PLAIN, &format!("{name}  {}{cause}", duration(trial.millis)));
        format!("[{}/{}] {outcome} {rest}", self.done, self.pending)
    }

    fn print(&self, line: &str) {
        match &self.mode {
            Mode::Live(bar) => bar.suspend(|| print_stderr(line)),
            _ => print_stderr(line),
        }
    }

    fn end(&mut self) {
        if let Mode::Live(bar) = std::mem::take(&mut self.mode) {
            bar.finish_and_clear();
        }
    }
}

impl Observer for ProgressDisplay {
    fn observe(&mut self, event: RunEvent<'_>) {
        match event {
            RunEvent::Started { run, pending } => self.begin(run, pending),
            RunEvent::Notice(text) => self.print(&paint(DIM, text)),
            RunEvent::TrialStarted(trial) => {
                if let (Mode::Live(bar), 0) = (&self.mode, self.done) {
                    bar.set_message(format!("started {}", one_line(&trial.to_string(), 80)));
                }
            }
            RunEvent::TrialFinished { run, trial } => self.count(run, trial),
            RunEvent::Ended => self.end(),
        }
    }
}
