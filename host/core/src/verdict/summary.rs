//! A whole run's result.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::{Lane, ScenarioSummary, ScoreBreakdown, Scores, StudyResult, StudySummary, Verdict};
use crate::diagnostic::Place;
use crate::evidence::{
    ArmLedger, Billing, CheckRecord, Collision, KeyPlace, Ledger, Manifest, PartialReason,
    PlannedScenario, RunKind, Shards, TrialRecord, Warning, WarningKind,
};
use crate::model::{Cell, CheckOutcome, Column, Variant};
use crate::suite::SCRIPTED_MODEL;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct VerdictCounts {
    pub green: usize,
    pub red: usize,
    pub undecided: usize,
}

impl VerdictCounts {
    pub fn of<'a>(scenarios: impl Iterator<Item = &'a ScenarioSummary>) -> Self {
        let verdicts: Vec<_> = scenarios.map(|one| one.verdict).collect();
        let count = |wanted| verdicts.iter().filter(|it| **it == wanted).count();
        let [green, red, undecided] = [Verdict::Green, Verdict::Red, Verdict::Undecided].map(count);
        Self { green, red, undecided }
    }

    pub(super) fn by<K: Ord + std::hash::Hash>(
        scenarios: &[ScenarioSummary],
        key: impl Fn(&ScenarioSummary) -> Option<K>,
    ) -> BTreeMap<K, Self> {
        let groups = scenarios.iter().filter_map(|one| Some((key(one)?, one))).into_group_map();
        groups.into_iter().map(|(key, group)| (key, Self::of(group.into_iter()))).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub verdict: Verdict,
    pub partial: Option<PartialReason>,
    /// One for each of the manifest's scenarios, in its order.
    pub scenarios: Vec<ScenarioSummary>,
    /// Only the lanes that hold a scenario.
    pub lanes: BTreeMap<Lane, VerdictCounts>,
    pub scores: Option<Scores>,
    pub standing: Option<ScoreBreakdown>,
    /// Checks that were skipped, once for each scenario.
    pub skipped: usize,
    pub spend_usd: f64,
    /// The share of this run's input tokens that the provider read from its cache.
    pub cached_share: Option<f64>,
    /// If trials were billed in different ways, the one that most needs attention.
    pub billing: Billing,
    pub key: KeyPlace,
    /// Each agent's name, and the versions of it that ran.
    pub agents: BTreeMap<String, BTreeSet<String>>,
    pub refused_hosts: BTreeSet<String>,
    /// Each with the number of trials that had it, the commonest first.
    pub collisions: Vec<(Collision, usize)>,
    pub warnings: Vec<Warning>,
    /// Empty unless the run is a matrix, in which case only the columns have scores.
    pub columns: Vec<ColumnSummary>,
    /// Set for `ab` and `cover`. Then `verdict` comes from the study, and the scenarios' verdicts
    /// are meaningless.
    pub study: Option<StudySummary>,
}

/// One agent and model of a matrix, read as if it were a run of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnSummary {
    pub label: String,
    /// The one that was asked for, or else the one that all of its scenarios share.
    pub agent: Option<String>,
    pub model: Option<String>,
    pub summary: Summary,
}

impl ColumnSummary {
    fn of(column: &Column, manifest: &Manifest, ledger: &Ledger) -> Self {
        let label = column.label();
        let mut summary = Summary::of_cells(manifest, ledger, |cell| cell.is_in_column(&label));
        let attempts = ledger.attempts().filter(|trial| trial.id.cell.is_in_column(&label));
        summary.spend_usd = attempts.fold(0.0, |sum, trial| sum + trial.charged_usd);
        let cells = summary.scenarios.iter().map(|one| &one.cell).filter(|it| it.agent.is_some());
        let shared = |part: fn(&Cell) -> &Option<String>| {
            cells.clone().map(part).all_equal_value().ok().and_then(Clone::clone)
        };
        let agent = column.agent.clone().or_else(|| shared(|cell| &cell.agent));
        let model = column.model.clone().or_else(|| shared(|cell| &cell.model));
        Self { label, agent, model, summary }
    }
}

impl Summary {
    pub fn of(manifest: &Manifest, ledger: &Ledger) -> Self {
        let whole = Self::of_cells(manifest, ledger, |_| true);
        if manifest.study.is_some() {
            return whole.into_study(manifest, ledger);
        } else if manifest.options.matrix.is_empty() {
            return whole;
        }
        // `--failed` leaves out a column that was green.
        let is_used = |column: &&Column| {
            let mut own =
                manifest.scenarios.iter().filter_map(|one| one.column.as_ref()).peekable();
            own.peek().is_none() || own.contains(&column.label())
        };
        let columns = manifest.options.matrix.iter().filter(is_used);
        let columns = columns.map(|column| ColumnSummary::of(column, manifest, ledger)).collect();
        Self { columns, scores: None, standing: None, ..whole }
    }

    fn into_study(mut self, manifest: &Manifest, ledger: &Ledger) -> Self {
        let result = StudyResult::of(manifest, ledger);
        let (study, warnings) = result.map(|it| (it.summary, it.warnings)).unzip();
        self.warnings.retain(|warning| warning.kind != WarningKind::KnownRedGreen);
        self.warnings.extend(warnings.into_iter().flatten());
        // The cells that `cover` generated during the run are only in the log.
        let generated =
            ledger.trials.keys().filter(|it| matches!(it.variant, Variant::WithoutRules(_)));
        self.scenarios.extend(generated.filter_map(|cell| {
            let (index, whole) =
                manifest.scenarios.iter().find_position(|it| it.id == cell.scenario)?;
            let Cell { variant, column, .. } = cell.clone();
            let planned = PlannedScenario { variant, column, ..whole.clone() };
            Some(ScenarioSummary::of(index, &planned, ledger))
        }));
        let verdict = study.as_ref().map_or(Verdict::Undecided, StudySummary::gate);
        Self { verdict, study, lanes: BTreeMap::new(), scores: None, standing: None, ..self }
    }

    fn of_cells(manifest: &Manifest, ledger: &Ledger, is_wanted: impl Fn(&Cell) -> bool) -> Self {
        let partial = partial(manifest, ledger);
        let rated = partial != Some(PartialReason::JudgeDrifted);
        let planned =
            manifest.scenarios.iter().enumerate().filter(|(_, one)| is_wanted(&one.cell()));
        let mut scenarios: Vec<_> =
            planned.map(|(index, one)| ScenarioSummary::of(index, one, ledger)).collect();
        if !rated {
            scenarios.iter_mut().for_each(|one| one.failure_rate_below = None);
        }
        let attempts = || ledger.attempts().filter(|trial| is_wanted(&trial.id.cell));
        let is_open =
            partial.is_some() || (scenarios.is_empty() && manifest.kind != RunKind::Check);
        let floor = Verdict::floor(!manifest.breaches.is_empty(), is_open);
        let gates = scenarios.iter().map(|one| one.gate(manifest.options.strict));
        // A control removes things on purpose, so its checks may be unable to fail.
        let unaltered = scenarios.iter().filter(|it| it.cell.variant == Variant::Unaltered);
        Self {
            verdict: gates.fold(floor, Verdict::max),
            partial,
            lanes: VerdictCounts::by(&scenarios, |one| Some(one.lane)),
            scores: if rated { Scores::of(&scenarios) } else { None },
            standing: if rated { ScoreBreakdown::of(&scenarios) } else { None },
            skipped: scenarios.iter().map(|one| one.skipped.len()).sum(),
            spend_usd: ledger.spend_usd(),
            cached_share: cached_share(attempts()),
            billing: attempts().map(|trial| trial.billing).max().unwrap_or_default(),
            key: attempts().map(key_place).max().unwrap_or_default(),
            agents: agents(&scenarios, ledger),
            refused_hosts: attempts().flat_map(|trial| trial.refused.iter().cloned()).collect(),
            collisions: collisions(unaltered.clone(), ledger),
            warnings: (ledger.warnings.iter().cloned())
                .chain(scenarios.iter().flat_map(warnings))
                .chain(scenarios.iter().filter_map(|one| other_model(one, ledger)))
                .chain(unaltered.clone().flat_map(|one| moot_checks(one, ledger)))
                .chain(unaltered.flat_map(|one| oracles_warnings(one, ledger)))
                .collect(),
            scenarios,
            columns: Vec::new(),
            study: None,
        }
    }

    /// Finds a scenario by the name of its cell. Outside a matrix, that is its id.
    pub fn scenario(&self, name: &str) -> Option<&ScenarioSummary> {
        self.scenarios.iter().find(|one| one.name == name)
    }

    /// The name of the verdict, or of a study's own verdict.
    pub fn verdict_name(&self) -> String {
        self.study.as_ref().map_or(self.verdict.to_string(), StudySummary::verdict_name)
    }

    /// False when the judge drifted: its rates would be noise.
    pub fn has_rates(&self) -> bool {
        self.partial != Some(PartialReason::JudgeDrifted)
    }

    /// How many trials were not made anew.
    pub fn reused(&self) -> usize {
        self.scenarios.iter().map(|one| one.reused).sum()
    }

    pub fn models(&self) -> BTreeSet<String> {
        self.scenarios.iter().filter_map(ScenarioSummary::model).collect()
    }
}

fn cached_share<'a>(trials: impl Iterator<Item = &'a TrialRecord>) -> Option<f64> {
    let is_paid =
        |it: &&TrialRecord| it.reused.is_none() && it.model.as_deref() != Some(SCRIPTED_MODEL);
    let counts = trials.filter(is_paid).filter_map(|trial| trial.input_tokens);
    let [all, cached] =
        counts.fold([0.0; 2], |sums, counts| [0, 1].map(|at| sums[at] + counts[at] as f64));
    (all > 0.0).then(|| (cached / all).min(1.0))
}

/// Old trials have no record of this. If one of them had a key at all, it was inside the sandbox.
fn key_place(trial: &TrialRecord) -> KeyPlace {
    let had_one = trial.billing != Billing::None;
    trial.key.unwrap_or(if had_one { KeyPlace::Inside } else { KeyPlace::Outside })
}

fn partial(manifest: &Manifest, ledger: &Ledger) -> Option<PartialReason> {
    // A proof's altered runs begin only once its first run is whole.
    if ledger.arms.iter().any(ArmLedger::has_begun) {
        return None;
    }
    let Some(ending) = &ledger.ending else { return Some(PartialReason::Interrupted) };
    let whole = manifest.shards.as_ref().is_none_or(Shards::is_complete);
    let stopped = ending.stop.as_ref().map(|stop| stop.partial);
    stopped.or((!whole).then_some(PartialReason::MissingShard))
}

fn agents(scenarios: &[ScenarioSummary], ledger: &Ledger) -> BTreeMap<String, BTreeSet<String>> {
    let mut agents = BTreeMap::<_, BTreeSet<_>>::new();
    for ScenarioSummary { cell, .. } in scenarios {
        if let Some(name) = &cell.agent {
            let versions = ledger.trials_of(cell).filter_map(|trial| trial.version.clone());
            agents.entry(name.clone()).or_default().extend(versions);
        }
    }
    agents
}

fn collisions<'a>(
    scenarios: impl Iterator<Item = &'a ScenarioSummary>,
    ledger: &Ledger,
) -> Vec<(Collision, usize)> {
    let trials = scenarios.flat_map(|one| ledger.trials_of(&one.cell));
    let counts = trials.flat_map(|trial| trial.collisions.iter().cloned()).counts();
    counts
        .into_iter()
        .sorted_by_key(|(it, count)| (std::cmp::Reverse(*count), it.clone()))
        .collect()
}

fn warnings(one: &ScenarioSummary) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if one.has_stale_known_red() {
        let message = "it is marked `known-red` but is green; remove the marker";
        warnings.push(WarningKind::KnownRedGreen.about(&one.name, message));
    }
    if one.resolved_models.len() > 1 {
        let models = one.resolved_models.iter().join(", ");
        let message = format!("its trials ran on different models: {models}");
        warnings.push(WarningKind::MixedModels.about(&one.name, message));
    }
    warnings
}

fn other_model(one: &ScenarioSummary, ledger: &Ledger) -> Option<Warning> {
    let mut trials = ledger.trials_of(&one.cell);
    let (asked, model) = trials.find_map(|it| it.asked_model.as_ref().zip(it.model.as_ref()))?;
    let message = format!("{model} answered, though {asked} was asked for; check the endpoint");
    Some(WarningKind::OtherModel.about(&one.name, message))
}

fn oracles_warnings(one: &ScenarioSummary, ledger: &Ledger) -> Vec<Warning> {
    let checks = ledger.trials_of(&one.cell).flat_map(|trial| &trial.checks);
    let lines = checks.filter_map(|check| check.details.warning.as_deref()).flat_map(str::lines);
    lines.unique().map(|line| WarningKind::CheckWarns.about(&one.name, line)).collect()
}

/// Warns once of each check that could not have failed in any trial that made it.
fn moot_checks(one: &ScenarioSummary, ledger: &Ledger) -> Vec<Warning> {
    let mut made = BTreeMap::<_, Vec<_>>::new();
    for check in ledger.trials_of(&one.cell).flat_map(|trial| &trial.checks) {
        let Place { file, line, column } = &check.place;
        made.entry((file, line, column, &check.name)).or_default().push(check);
    }
    let warn = |records: &Vec<&CheckRecord>| {
        let is_moot =
            |it: &&CheckRecord| it.outcome == CheckOutcome::Pass && it.details.moot.is_some();
        let CheckRecord { name, place, details, .. } = records[0];
        let message = format!("{name} ({place}) could not have failed: {}", details.moot.as_ref()?);
        records.iter().all(is_moot).then(|| WarningKind::CheckNeverRed.about(&one.name, message))
    };
    made.values().filter_map(warn).collect()
}
