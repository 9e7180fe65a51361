use std::ops::Bound::Excluded;

use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::{
    AbDesign, AbThresholds, Ledger, Measure, PlanOptions, RunKind, StudyDesign,
};
use redfirst_core::model::{Column, Variant};
use redfirst_core::verdict::min_trials;
use redfirst_report as report;
use redfirst_runner::study::ab::{Ab, MOST_TRIALS, Planned};
use serde_json::json;

use super::changed::{Changed, print_nothing_run};
use super::flags::{StudyFlags, TrialFlags, warn};
use super::study::{StudyCommand, require_same, share};
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.value_name("FILE|DIR").help(
    "Write a report to FILE.html, .md, .json or .xml, or store the run in a new folder"
)))]
pub struct Args {
    /// The scenarios to compare on [default: all]
    #[arg(value_name = "ID-OR-GLOB", conflicts_with = "resume")]
    patterns: Vec<String>,
    /// The baseline is the subject of this git revision
    #[arg(long, value_name = "REV", conflicts_with = "control")]
    against: Option<String>,
    /// The baseline is this control, in the scenarios that have it
    #[arg(long, value_name = "NAME")]
    control: Option<String>,
    /// Compare how often trials pass, or the share of their checks that hold [default: pass]
    #[arg(long, value_name = "pass|share", value_parser = measure)]
    measure: Option<Measure>,
    /// Pass rates that are shown to be closer than this are the same [default: 0.2]
    #[arg(long, value_name = "SHARE", value_parser = margin)]
    margin: Option<f64>,
    /// How sure a verdict must be [default: 0.95]
    #[arg(long, value_name = "SHARE", value_parser = confidence)]
    confidence: Option<f64>,
    /// The most trials in the run, both sides together [default: 400, or 12 for each scenario]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=i64::from(MOST_TRIALS)))]
    max_trials: Option<u32>,
    #[command(flatten)]
    changed: Changed,
    #[command(flatten)]
    study: StudyFlags,
    #[command(flatten)]
    common: TrialFlags,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let mut command = StudyCommand::open(&args.common, &args.study, RunKind::Ab, globals)?;
    let (runner, project) = (&command.runner, &command.runner.project);
    let columns = args.common.columns.pairs(&project.suite.config)?;
    let mut ab = match (&command.resumed, command.design()) {
        (Some(old), Some(StudyDesign::Ab(question))) => {
            let mut sides = old.manifest.options.columns();
            if question.variant == Variant::Unaltered {
                sides.insert(0, question.baseline.clone());
            }
            let given = (!args.common.columns.is_empty()).then_some(columns);
            require_same("`--agent` or `--model`", given, Some(sides))?;
            require_same("`--against`", args.against.as_ref(), question.against.as_ref())?;
            let control = args.control.clone().map(Variant::Control);
            require_same("`--control`", control.as_ref(), Some(&question.variant))?;
            require_same("`--margin`", args.margin, Some(question.terms.margin))?;
            require_same("`--confidence`", args.confidence, Some(question.terms.confidence))?;
            require_same("`--measure`", args.measure, Some(old.manifest.options.measure))?;
            Ab::resumed(runner, &old.manifest, question)?
        }
        _ => {
            let question = args.question(&columns)?;
            let chosen =
                project.choose(&args.patterns, &args.common.tag, args.control.as_deref())?;
            let candidate = Vec::from_iter(columns.last().cloned());
            let options =
                PlanOptions { measure: args.measure.unwrap_or_default(), ..PlanOptions::default() };
            let parameters = args.common.parameters(candidate, options, None);
            let changed = args.changed.since(args.against.as_ref());
            let Some(chosen) = changed.narrow(project, chosen, &parameters, globals.json)? else {
                return Ok(Exit::GREEN);
            };
            match Ab::prepare(project, chosen, parameters, question)? {
                Planned::Trials(ab) => *ab,
                Planned::Equal { commit, set_aside } => {
                    let count = report::plural(set_aside.len(), "scenario");
                    let why = format!(
                        "no scenario with a model differs from {commit} ({count} set aside)"
                    );
                    print_nothing_run(
                        &why,
                        &commit,
                        json!({ "trials": 0, "reused": 0, "set_aside": set_aside }),
                        globals.json,
                    );
                    return Ok(Exit::GREEN);
                }
            }
        }
    };
    let resumed = command.resumed.as_ref().map(|old| next_limit(&old.ledger, ab.max_trials));
    ab.max_trials = args.max_trials.or(resumed).unwrap_or(ab.max_trials);
    command.runner.options.goals.max_trials = Some(ab.max_trials);
    for [old, new] in ab.changed_agents() {
        warn(&format!(
            "the baseline runs the agent {old}, as that revision did, and the candidate runs {new}; \
             `--agent {new}` runs it on both sides"
        ));
    }
    let least = min_trials(ab.scenario_count());
    if ab.max_trials < least {
        report::print_stderr(&format!(
            "warning: {} trials can give neither `better` nor `same`, which take at least {least} here",
            ab.max_trials
        ));
    }
    command.run_strategy(&ab)
}

/// A resumed run keeps its limit on trials until it has reached it, and then gets a higher one.
fn next_limit(ledger: &Ledger, usual: u32) -> u32 {
    let made = ledger.trials.values().map(|trials| trials.len() as u32).sum::<u32>();
    let mut limits = ledger.conditions.goals.max_trials.into_iter().chain([usual]);
    limits.find(|limit| made < limit / 2 * 2).unwrap_or(made + usual).min(MOST_TRIALS)
}

impl Args {
    fn question(&self, columns: &[Column]) -> Result<AbDesign, Diagnostic> {
        let named = self
            .against
            .clone()
            .map(Variant::Revision)
            .or(self.control.clone().map(Variant::Control));
        let (baseline, variant) = match (columns, named) {
            ([only], named) => (only, named.unwrap_or(Variant::Bare)),
            ([first, _], None) => (first, Variant::Unaltered),
            ([_, _], Some(_)) => {
                return Err(mistake!("two agents or models are a baseline already")
                    .remedy("ask one question at a time: name one of them, or leave out `--against` and `--control`"));
            }
            _ => {
                return Err(mistake!(
                    "`ab` compares two sides, and these flags make {}",
                    columns.len()
                )
                .remedy(
                    "write each as `--agent NAME:MODEL`, or see them all with `redfirst run`",
                ));
            }
        };
        let usual = AbThresholds::default();
        let terms = AbThresholds {
            margin: self.margin.unwrap_or(usual.margin),
            confidence: self.confidence.unwrap_or(usual.confidence),
        };
        Ok(AbDesign {
            baseline: baseline.clone(),
            variant,
            against: self.against.clone(),
            terms,
            left_out: Vec::new(),
            borrowed: Vec::new(),
            shared: Vec::new(),
        })
    }
}

fn measure(text: &str) -> Result<Measure, &'static str> {
    text.parse().or(Err("give `pass` or `share`"))
}

fn margin(text: &str) -> Result<f64, &'static str> {
    share(text, 0.0..1.0).ok_or("give a share from 0 to below 1, such as 0.1")
}

fn confidence(text: &str) -> Result<f64, &'static str> {
    share(text, (Excluded(0.5), Excluded(1.0)))
        .ok_or("give a share between 0.5 and 1, such as 0.99")
}
