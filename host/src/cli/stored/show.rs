use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::{Manifest, PlannedScenario, RunKind, Runs, StoredRun, TrialRecord};
use redfirst_core::model::{Cell, Outcome};
use redfirst_report::{self as report, RunView};
use redfirst_runner::study::prove::ProofVerdict;
use serde_json::json;

use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// A run's id or folder [default: the latest that holds the scenario]
    run: Option<String>,
    /// A scenario's id and a trial's number [default: the first trial that failed]
    #[arg(value_name = "ID[@CELL][:TRIAL]")]
    trial: Option<String>,
    /// Write the files that the trial left into this new or empty folder
    #[arg(long, value_name = "DIR")]
    restore: Option<PathBuf>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let runs = globals.runs(args.run.as_deref())?;
    let (name, wanted) = match (args.run.as_deref(), args.trial.as_deref()) {
        (Some(lone), None) if lone != "latest" && runs.find(lone).is_none() => (None, Some(lone)),
        both => both,
    };
    let view = RunView::of(open(&runs, name, wanted)?);
    let (run, trial) = (&view.run, select_trial(&view, wanted)?);
    let Some(dir) = &args.restore else {
        report::print_trial(&view, trial, globals.json).map_err(|it| unreadable(run, &it))?;
        return Ok(Exit::GREEN);
    };
    restore(run, trial, dir)?;
    let (run, id, dir) = (&run.manifest.id, &trial.id, dir.to_string_lossy());
    globals.print(
        json!({ "run": run, "scenario": id.cell.scenario, "number": id.number, "restored": dir }),
        &report::escape(&format!("wrote the files that {id} of run {run} left to {dir}")),
    );
    Ok(Exit::GREEN)
}

/// Opens the named run, or the latest that has the scenario. Failing that it opens the latest run,
/// so that the error for a mistyped id can list the valid ones.
pub(super) fn open(
    runs: &Runs,
    name: Option<&str>,
    wanted: Option<&str>,
) -> Result<StoredRun, Diagnostic> {
    let holds = |run: &Manifest| wanted.is_none_or(|wanted| split_name(run, wanted).is_some());
    runs.open(name, holds).or_else(|_| runs.open(name, |_| true))
}

/// Splits `ID:TRIAL`. An id may itself contain a colon, so the whole text is tried as an id first.
fn split_name<'a>(run: &Manifest, wanted: &'a str) -> Option<(&'a str, Option<&'a str>)> {
    // The cells that `cover` added are not in the manifest, and their names contain no colon.
    let is_cover_cell = |one: &PlannedScenario, name: &str| {
        let rules = name.strip_prefix(&one.id).and_then(|rest| rest.strip_prefix("@without-"));
        run.kind == RunKind::Cover && rules.is_some_and(|rules| !rules.contains(':'))
    };
    let candidates = [Some((wanted, None)), wanted.rsplit_once(':').map(|(id, n)| (id, Some(n)))];
    candidates.into_iter().flatten().find(|(id, _)| {
        run.scenarios.iter().any(|one| is_named(&one.cell(), id) || is_cover_cell(one, id))
    })
}

/// A scenario's id stands for all of its cells.
fn is_named(cell: &Cell, name: &str) -> bool {
    cell.scenario == name || cell.name() == name
}

pub(super) fn select_trial<'a>(
    view: &'a RunView,
    wanted: Option<&str>,
) -> Result<&'a TrialRecord, Diagnostic> {
    let RunView { run, summary, proof } = view;
    let mistake = |what: String| mistake!("run {} has no {what}", run.manifest.id);
    let (id, number) = match wanted {
        None => (None, None),
        Some(wanted) => {
            split_name(&run.manifest, wanted).map(|(id, n)| (Some(id), n)).ok_or_else(|| {
                let ids = report::short_list(summary.scenarios.iter().map(|one| &one.name));
                let ids = if ids.is_empty() { "none" } else { &ids };
                let remedy = format!("it has {ids}. To see another run, such as a control's, put its id first; `redfirst list --runs` has them");
                mistake(format!("scenario `{wanted}`")).remedy(remedy)
            })?
        }
    };
    let scenarios =
        summary.scenarios.iter().filter(|one| id.is_none_or(|id| is_named(&one.cell, id)));
    let trials =
        scenarios.flat_map(|one| run.ledger.trials_of(&one.cell).map(move |trial| (one, trial)));
    let trials: Vec<_> = trials.collect();
    let is_unproved = |id: &str| {
        let proof = proof.as_ref().and_then(|proof| proof.scenario(id));
        proof.is_some_and(|one| one.verdict() != ProofVerdict::Proved)
    };
    let best = trials
        .iter()
        .filter(|(_, trial)| number.is_none_or(|number| number.parse() == Ok(trial.id.number)))
        .min_by_key(|(one, trial)| {
            let outcome = [Outcome::Fail, Outcome::Error].map(|outcome| trial.outcome != outcome);
            (Reverse(one.gate(false)), !is_unproved(&one.name), outcome)
        });
    best.map(|(_, trial)| *trial).ok_or_else(|| {
        let numbers = report::short_list(trials.iter().map(|(_, trial)| trial.id.number).unique());
        match wanted {
            Some(wanted) if !numbers.is_empty() => {
                mistake(format!("trial `{wanted}`")).remedy(format!("it has {numbers}"))
            }
            _ => mistake("finished trial to show".into()).remedy("`redfirst report` says why"),
        }
    })
}

fn restore(run: &StoredRun, trial: &TrialRecord, dir: &Path) -> Result<(), Diagnostic> {
    let evidence =
        run.evidence(trial).map_err(|error| unreadable(run, &error))?.ok_or_else(|| {
            mistake!("this trial ended before it had any files to keep")
                .remedy("without `--restore`, `show` says why")
        })?;
    if trial.id.cell.agent.is_none() {
        report::print_stderr(
            "warning: a static scenario keeps only the files that its checks read",
        );
    }
    let refused = |why: &dyn std::fmt::Display| {
        mistake!("cannot restore into {}: {why}", dir.display())
            .remedy("name a new or empty folder")
    };
    let entries = fs::create_dir_all(dir).and_then(|()| fs::read_dir(dir));
    if entries.map_err(|error| refused(&error))?.next().is_some() {
        return Err(refused(&"it is not empty"));
    }
    evidence.restore(dir).map_err(|error| refused(&error))
}

pub(super) fn unreadable(run: &StoredRun, error: &io::Error) -> Diagnostic {
    mistake!("cannot read the trial's evidence in {}: {error}", run.dir.display())
        .remedy("restore the folder from a whole copy, or run the scenario again")
}
