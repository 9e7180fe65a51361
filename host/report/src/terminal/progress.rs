//! What a command shows on stderr while it works: a bar on a terminal, a few lines elsewhere.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use redfirst_core::evidence::{RunKind, StoredRun, TrialRecord};
use redfirst_core::model::{Outcome, Variant};
use redfirst_runner::run::{Observer, RunEvent};

use crate::output::{is_verbose, print_stderr};
use crate::style::{self, DIM, paint};
use crate::text::{dollars, duration, one_line, plural, serde_name};
use crate::wording::control_suffix;

/// Without a terminal, the totals are logged this often, so that a CI job is seen to be alive.
const LOG_INTERVAL: Duration = Duration::from_secs(30);
const FAILURES_LISTED: usize = 20;

/// None without a terminal. `count` is a template for how far it has got.
fn bar(length: usize, count: &str) -> Option<ProgressBar> {
    let bar = Some(ProgressBar::new(length as u64)).filter(|it| !it.is_hidden())?;
    let style =
        ProgressStyle::with_template(&format!("{{bar:20}} {count} {{elapsed}} {{wide_msg}}"));
    bar.set_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(250));
    Some(bar.with_finish(ProgressFinish::AndClear))
}

/// The bar of `audit`, which goes when this is dropped.
pub struct SessionProgress(Option<ProgressBar>);

impl SessionProgress {
    pub fn new(sessions: usize) -> Self {
        Self(bar(sessions, "{pos}/{len} sessions").inspect(|bar| {
            bar.set_message("no model is called");
        }))
    }

    pub fn advance(&self) {
        self.0.iter().for_each(|bar| bar.inc(1));
    }
}

#[derive(Default)]
pub struct ProgressDisplay {
    /// None without a terminal, and between runs.
    bar: Option<ProgressBar>,
    logged_at: Option<Instant>,
    pending: usize,
    done: usize,
    failed: usize,
    errored: usize,
}

impl ProgressDisplay {
    fn begin(&mut self, run: &StoredRun, pending: usize) {
        *self = Self { pending, logged_at: Some(Instant::now()), ..Self::default() };
        let manifest = &run.manifest;
        if manifest.study.is_some() {
            self.print(&paint(DIM, "running trials until the answer is known"));
            self.bar = bar(pending.max(1), "{pos} of about {len} trials");
        } else if manifest.kind != RunKind::Check && pending > 0 {
            let verb = if manifest.kind == RunKind::Run { "running" } else { "grading" };
            let (trials, control) = (plural(pending, "trial"), control_suffix(run));
            self.print(&paint(DIM, &format!("{verb} {trials}{control}")));
            self.bar = bar(pending, "{pos}/{len}");
        }
    }

    fn count(&mut self, run: &StoredRun, trial: &TrialRecord) {
        self.done += 1;
        self.failed += usize::from(trial.outcome == Outcome::Fail);
        self.errored += usize::from(trial.outcome == Outcome::Error);
        let is_study = run.manifest.study.is_some();
        // A study may outrun its forecast, and a proof goes on to its controls.
        self.pending =
            self.pending.max(self.done + if is_study { self.done.div_ceil(10) } else { 0 });
        if is_verbose() {
            self.print(&self.line(trial));
        }
        if let Some(bar) = &self.bar {
            bar.set_length(self.pending as u64);
            bar.set_message(self.totals(run));
            bar.inc(1);
            let is_news = trial.outcome != Outcome::Pass
                && trial.id.cell.variant == Variant::Unaltered
                && !is_study;
            if is_news && !is_verbose() && self.failed + self.errored <= FAILURES_LISTED {
                self.print(&self.line(trial));
            }
        } else if self.logged_at.is_some_and(|it| it.elapsed() >= LOG_INTERVAL) {
            self.logged_at = Some(Instant::now());
            self.print(&format!("[{}/{}] {}", self.done, self.pending, self.totals(run)));
        }
    }

    /// The spend comes first, since a narrow terminal cuts the end.
    fn totals(&self, run: &StoredRun) -> String {
        let (passed, spend) = (self.done - self.failed - self.errored, run.ledger.total_usd());
        let parts = [
            (spend > 0.0).then(|| format!("{} spent or reserved", dollars(spend))),
            Some(format!("{passed} passed")),
            (self.failed > 0).then(|| format!("{} failed", self.failed)),
            (self.errored > 0).then(|| plural(self.errored, "error")),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    fn line(&self, trial: &TrialRecord) -> String {
        let outcome =
            paint(style::of_outcome(trial.outcome), &format!("{:5}", serde_name(trial.outcome)));
        let cause = trial.cause.map(|cause| format!(", {}", serde_name(cause))).unwrap_or_default();
        let altered = trial.id.cell.variant.label().map(|label| format!(" ({label})"));
        let name = one_line(&format!("{}{}", trial.id, altered.unwrap_or_default()), usize::MAX);
        let cause = if trial.reused.is_some() { cause + ", reused" } else { cause };
        let rest = paint(style::PLAIN, &format!("{name}  {}{cause}", duration(trial.millis)));
        format!("[{}/{}] {outcome} {rest}", self.done, self.pending)
    }

    fn print(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| print_stderr(line)),
            None => print_stderr(line),
        }
    }
}

impl Observer for ProgressDisplay {
    fn observe(&mut self, event: RunEvent<'_>) {
        match event {
            RunEvent::Started { run, pending } => self.begin(run, pending),
            RunEvent::Notice(text) => self.print(&paint(DIM, text)),
            RunEvent::TrialStarted(trial) => {
                if let (Some(bar), 0) = (&self.bar, self.done) {
                    bar.set_message(format!("started {}", one_line(&trial.to_string(), 80)));
                }
            }
            RunEvent::TrialFinished { run, trial } => self.count(run, trial),
            RunEvent::Ended => self.bar.take().iter().for_each(ProgressBar::finish_and_clear),
        }
    }
}
