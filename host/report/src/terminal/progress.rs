//! What a run shows on stderr while it works: a live line on a terminal, plain lines elsewhere.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use redfirst_core::evidence::{RunKind, StoredRun, TrialRecord};
use redfirst_core::model::Outcome;
use redfirst_runner::run::{Event, Observer};

use crate::output::print_aside;
use crate::style::{self, DIM, paint};
use crate::text::{counted, dollars, duration, name_of, one_line};

/// A log gets a line for each trial of a run up to this size, and one for each twentieth after.
const EVERY_TRIAL: usize = 200;
const STEPS: usize = 20;

#[derive(Default)]
pub struct Progress {
    display: Display,
    pending: usize,
    done: usize,
    failed: usize,
    errored: usize,
}

#[derive(Default)]
enum Display {
    #[default]
    Silent,
    Live(ProgressBar),
    EachTrial,
    Steps,
    Tens,
}

fn live(bar: ProgressBar, template: &str) -> Display {
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(250));
    Display::Live(bar)
}

impl Progress {
    fn begin(&mut self, run: &StoredRun, pending: usize) {
        self.end();
        (self.pending, self.done, self.failed, self.errored) = (pending, 0, 0, 0);
        let manifest = &run.manifest;
        if manifest.study.is_some() {
            return self.begin_open_ended();
        } else if manifest.kind == RunKind::Check || pending == 0 {
            return;
        }
        let verb = if manifest.kind == RunKind::Run { "running" } else { "grading" };
        let control = manifest.control.as_ref().map(|arm| format!(", control {}", arm.label));
        let trials = counted(pending, "trial");
        self.say(&paint(DIM, &format!("{verb} {trials}{}", control.unwrap_or_default())));
        let bar = ProgressBar::new(pending as u64);
        self.display = if !bar.is_hidden() {
            live(bar, "{bar:20} {pos}/{len} {elapsed} {wide_msg}")
        } else if pending > EVERY_TRIAL {
            Display::Steps
        } else if manifest.kind == RunKind::Run {
            Display::EachTrial
        } else {
            Display::Silent
        };
    }

    /// A study does not know how many trials it will take.
    fn begin_open_ended(&mut self) {
        self.say(&paint(DIM, "running trials until the answer is known"));
        let bar = ProgressBar::no_length();
        self.display = if bar.is_hidden() {
            Display::Tens
        } else {
            live(bar, "{spinner} {pos} trials {elapsed} {wide_msg}")
        };
    }

    fn count(&mut self, run: &StoredRun, trial: &TrialRecord) {
        self.done += 1;
        self.failed += usize::from(trial.outcome == Outcome::Fail);
        self.errored += usize::from(trial.outcome == Outcome::Error);
        match &self.display {
            Display::Live(bar) => {
                bar.set_message(self.so_far(run));
                bar.inc(1);
                // A study's failures are what it is looking for.
                let is_news = trial.outcome != Outcome::Pass && run.manifest.study.is_none();
                if is_news && self.failed + self.errored <= STEPS {
                    self.say(&self.line(trial));
                }
            }
            Display::EachTrial => self.say(&self.line(trial)),
            Display::Steps if self.done.is_multiple_of(self.pending.div_ceil(STEPS)) => {
                self.say(&format!("[{}/{}] {}", self.done, self.pending, self.so_far(run)));
            }
            Display::Tens if self.done.is_multiple_of(10) => {
                self.say(&format!("[{}] {}", self.done, self.so_far(run)));
            }
            Display::Steps | Display::Tens | Display::Silent => {}
        }
    }

    fn so_far(&self, run: &StoredRun) -> String {
        let (passed, spend) = (self.done - self.failed - self.errored, run.ledger.spend_usd());
        let spend = (spend > 0.0).then(|| format!(", {} spent or reserved", dollars(spend)));
        let errors = counted(self.errored, "error");
        format!("{passed} passed, {} failed, {errors}{}", self.failed, spend.unwrap_or_default())
    }

    fn line(&self, trial: &TrialRecord) -> String {
        let outcome =
            paint(style::of_outcome(trial.outcome), &format!("{:5}", name_of(trial.outcome)));
        let cause = trial.cause.map(|cause| format!(", {}", name_of(cause))).unwrap_or_default();
        let name = one_line(&trial.id.to_string(), usize::MAX);
        let rest = paint(style::PLAIN, &format!("{name}  {}{cause}", duration(trial.millis)));
        format!("[{}/{}] {outcome} {rest}", self.done, self.pending)
    }

    fn say(&self, line: &str) {
        match &self.display {
            Display::Live(bar) => bar.suspend(|| print_aside(line)),
            _ => print_aside(line),
        }
    }

    fn end(&mut self) {
        if let Display::Live(bar) = std::mem::take(&mut self.display) {
            bar.finish_and_clear();
        }
    }
}

impl Observer for Progress {
    fn observe(&mut self, event: Event<'_>) {
        match event {
            Event::Began { run, pending } => self.begin(run, pending),
            Event::Notice(text) => self.say(&paint(DIM, text)),
            Event::TrialStarted(trial) => {
                if let (Display::Live(bar), 0) = (&self.display, self.done) {
                    bar.set_message(format!("started {}", one_line(&trial.to_string(), 80)));
                }
            }
            Event::TrialFinished { run, trial } => self.count(run, trial),
            Event::Ended => self.end(),
        }
    }
}
