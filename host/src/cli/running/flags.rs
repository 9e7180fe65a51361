//! The flags that `run`, `prove`, `grade` and `check` share.

use std::path::PathBuf;

use itertools::Itertools;
use jiff::civil::Date;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics};
use redfirst_core::evidence::{Manifest, PlanOptions, RunKind, Shards, StoredRun, is_live};
use redfirst_core::model::Column;
use redfirst_core::suite::Scenario;
use redfirst_core::suite::keys::Dollars;
use redfirst_core::suite::read::Scalar;
use redfirst_core::verdict::Verdict;
use redfirst_report as report;
use redfirst_runner::plan::Parameters;
use redfirst_runner::run::{RunOptions, Runner};
use redfirst_sandbox::confine::Backend;

use super::columns::Columns;
use crate::cli::{Exit, Globals};

/// What any command that makes a run takes.
#[derive(clap::Args)]
pub struct RunFlags {
    /// How many trials run at once [default: by cores or, for paid agents, by memory]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// The confinement to use [default: the best that works here, never none]
    #[arg(long, value_name = "BACKEND")]
    sandbox: Option<Backend>,
    /// Store the run in this new folder, not under .redfirst/runs
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A skipped check is undecided, and a known-red scenario that passes is red
    #[arg(long)]
    pub strict: bool,
    /// Exit 0 in place of 1 and 3
    #[arg(long)]
    warn_only: bool,
}

/// What a command that may spend money takes.
#[derive(clap::Args)]
pub struct PaidFlags {
    /// The most dollars that the run may spend [default: `max-spend` under [defaults]]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_spend: Option<f64>,
    /// Mark judged criteria as skipped
    #[arg(long)]
    pub no_judge: bool,
    #[command(flatten)]
    pub run: RunFlags,
}

/// What any command that runs chosen scenarios takes.
#[derive(clap::Args)]
pub struct TrialFlags {
    /// Only scenarios with this tag, or with any of several
    #[arg(long, value_name = "TAG", value_delimiter = ',', conflicts_with = "resume")]
    pub tag: Vec<String>,
    #[command(flatten)]
    pub columns: Columns,
    /// The first trial's REDFIRST_SEED; each later trial's is one more [default: random]
    #[arg(long, value_name = "N", conflicts_with = "resume")]
    seed: Option<u64>,
    /// What {{today}} stands for [default: today, in UTC]
    #[arg(long, value_name = "YYYY-MM-DD", conflicts_with = "resume")]
    pub date: Option<Date>,
    /// Print the number of trials and their likely cost, and run nothing
    #[arg(long, conflicts_with = "resume")]
    pub dry_run: bool,
    /// Do what is left of a run, with the scenarios and flags that it was started with
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "latest")]
    #[arg(conflicts_with_all = ["strict", "no_judge"])]
    resume: Option<String>,
    #[command(flatten)]
    pub paid: PaidFlags,
}

#[derive(clap::Args)]
pub struct ReuseFlags {
    /// Run every trial again, and reuse no stored one
    #[arg(long)]
    pub fresh: bool,
}

/// What `ab` and `cover` take.
#[derive(clap::Args)]
pub struct StudyFlags {
    /// On a terminal, start a paid study that has no cap without asking
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub reuse: ReuseFlags,
}

/// Which trials `run` and `prove` make.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("anew").multiple(true).conflicts_with("resume").args([
    "patterns", "agent", "model", "trials", "control", "stop_early", "shard", "out",
]))]
pub struct Selection {
    /// The scenarios to run [default: all]
    #[arg(value_name = "ID-OR-GLOB")]
    patterns: Vec<String>,
    /// Trials per scenario; a k/n bar is scaled, rounding k up
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    trials: Option<u32>,
    /// Only the scenarios that have this control, with it applied
    #[arg(long, value_name = "NAME")]
    pub control: Option<String>,
    /// Start no more trials of a scenario once its verdict is certain
    #[arg(long)]
    stop_early: bool,
    /// Make only every Nth trial, starting with the Ith; join the parts with `merge`
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<Shards>,
    #[command(flatten)]
    pub common: TrialFlags,
}

impl TrialFlags {
    /// The run to resume, if `--resume` was given. The runner gets its folder and, unless the flag gives
    /// another, its cap.
    pub fn resumed(
        &self,
        runner: &mut Runner,
        kinds: &[RunKind],
    ) -> Result<Option<StoredRun>, Diagnostic> {
        let Some(name) = &self.resume else { return Ok(None) };
        let is_wanted = |run: &Manifest| kinds.contains(&run.kind);
        let newest =
            runner.runs.newest_first().find(|(_, run)| run.control.is_none() && is_wanted(run));
        if let Some((_, live)) = newest.filter(|(dir, _)| name == "latest" && is_live(dir)) {
            let remedy = "wait for it to end, or name the run to resume";
            return Err(Diagnostic::new(format!("the latest run, {}, is still going", live.id))
                .remedy(remedy));
        }
        let run = runner.runs.open(Some(name), is_wanted)?;
        runner.options.out = Some(run.dir.clone());
        let caps =
            [self.paid.max_spend, run.ledger.conditions.max_spend_usd, runner.options.max_spend];
        runner.options.max_spend = caps.into_iter().flatten().next();
        Ok(Some(run))
    }

    pub fn parameters(
        &self,
        columns: Vec<Column>,
        options: PlanOptions,
        shards: Option<Shards>,
    ) -> Parameters {
        let mut options =
            PlanOptions { no_judge: self.paid.no_judge, strict: self.paid.run.strict, ..options };
        options.set_columns(columns.into_iter().unique_by(Column::label).collect());
        Parameters::new(options, self.seed, self.date, shards)
    }
}

impl Selection {
    pub fn scenarios<'a>(&self, runner: &'a Runner) -> Result<Vec<&'a Scenario>, Diagnostic> {
        runner.project.choose(&self.patterns, &self.common.tag, self.control.as_deref())
    }

    pub fn resumed(&self, runner: &mut Runner) -> Result<Option<StoredRun>, Diagnostic> {
        self.common.resumed(runner, &[RunKind::Run, RunKind::Merge])
    }

    pub fn parameters(&self, runner: &Runner) -> Result<Parameters, Diagnostic> {
        let (trials, control, stop_early) = (self.trials, self.control.clone(), self.stop_early);
        let options = PlanOptions { trials, control, stop_early, ..PlanOptions::default() };
        let columns = self.common.columns.pairs(&runner.project.suite.config)?;
        Ok(self.common.parameters(columns, options, self.shard.clone()))
    }
}

impl RunFlags {
    pub fn runner(&self, max_spend: Option<f64>, globals: &Globals) -> Result<Runner, Diagnostics> {
        let (jobs, out) = (self.jobs.map(usize::from), self.out.clone());
        let (sandbox, goals) = (self.sandbox, Default::default());
        open_runner(RunOptions { jobs, sandbox, max_spend, out, goals, is_fresh: false }, globals)
    }

    /// Prints the run, and returns its exit code.
    pub fn conclude(&self, runner: &Runner, run: &StoredRun, globals: &Globals) -> Exit {
        self.exit(runner, report::print_run(run, Some(&runner.project.suite.root), globals.json))
    }

    pub fn exit(&self, runner: &Runner, verdict: Verdict) -> Exit {
        match runner.signal() {
            Some(signal) => signal.into(),
            None if self.warn_only => Exit::GREEN,
            None => verdict.into(),
        }
    }
}

pub fn open_runner(options: RunOptions, globals: &Globals) -> Result<Runner, Diagnostics> {
    let progress = Box::<report::ProgressDisplay>::default();
    Runner::open(&globals.root()?, globals.agents.clone(), options, progress)
}

pub fn warn(text: &str) {
    report::print_stderr(&report::escape(&format!("warning: {text}")));
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    Dollars::parse(text).map(|it| it.0).map_err(|_| "give dollars, such as 5 or 0.50")
}

fn shard(text: &str) -> Result<Shards, &'static str> {
    let numbers =
        text.split_once('/').and_then(|(held, of)| Some((held.parse().ok()?, of.parse().ok()?)));
    let numbers = numbers.filter(|(held, of)| (1..=*of).contains(held));
    numbers.map(|(held, of)| Shards { held: vec![held], of }).ok_or("give I/N, with I from 1 to N")
}
