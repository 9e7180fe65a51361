//! What a project's runs show when they are read in order.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{ScenarioSummary, Summary, Verdict};
use crate::evidence::{Manifest, RunKind};

/// Flakes further back than this many of a scenario's runs are forgotten.
const RECENT: usize = 20;

/// A scenario that has been red in every run that decided it since `since_run`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Streak {
    pub id: String,
    pub since_run: String,
    pub since: Timestamp,
    pub runs: usize,
    pub known_red: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Flake {
    pub id: String,
    pub flaky_runs: usize,
    pub runs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ModelChange {
    /// The first run on the new model.
    pub run: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct History {
    /// The longest first.
    pub reds: Vec<Streak>,
    /// The most frequent first.
    pub flaky: Vec<Flake>,
    pub model_changes: Vec<ModelChange>,
}

type Sighting<'a> = (&'a Manifest, &'a ScenarioSummary);

impl History {
    /// A control is red on purpose, and a shard is counted when it is merged, so neither counts.
    /// Nor does a study, whose trials no bar applies to.
    pub fn of<'a>(
        oldest_first: impl Iterator<Item = (&'a Manifest, &'a Summary)>,
        is_current: impl Fn(&str) -> bool,
    ) -> Self {
        let mut sightings = BTreeMap::<&str, Vec<Sighting>>::new();
        // The agent and model of each scenario's last plain run, whose story a matrix goes on with.
        let mut usual = BTreeMap::new();
        for (run, summary) in oldest_first {
            let is_shard = run.shards.as_ref().is_some_and(|shards| !shards.is_whole());
            if run.control.is_none() && run.study.is_none() && !is_shard && summary.has_rates() {
                for one in summary.scenarios.iter().filter(|one| is_current(&one.id)) {
                    let pair = (&one.cell.agent, &one.cell.model);
                    if one.cell.column.is_none() {
                        usual.insert(&one.id, pair);
                    }
                    let name = if usual.get(&one.id) == Some(&pair) { &one.id } else { &one.name };
                    sightings.entry(name).or_default().push((run, one));
                }
            }
        }
        let mut history = Self::default();
        for (id, seen) in sightings {
            history.reds.extend(streak(id, &seen));
            // A regraded run holds trials that were already counted.
            let fresh = seen.into_iter().filter(|(run, one)| {
                run.kind != RunKind::Grade && one.tally.passed + one.tally.failed > 0
            });
            let fresh: Vec<_> = fresh.collect();
            history.flaky.extend(flake(id, &fresh));
            history.model_changes.extend(model_changes(&fresh));
        }
        // A scenario that sat out the first run on a model meets the same change later.
        history.model_changes.sort();
        history.model_changes.dedup_by(|a, b| (&a.from, &a.to) == (&b.from, &b.to));
        history.reds.sort_by_key(|streak| streak.since);
        history.flaky.sort_by_key(|flake| std::cmp::Reverse(flake.flaky_runs));
        history
    }
}

fn streak(id: &str, seen: &[Sighting]) -> Option<Streak> {
    let decided = seen.iter().rev().filter(|(_, one)| one.verdict != Verdict::Undecided);
    let reds: Vec<_> = decided.take_while(|(_, one)| one.verdict == Verdict::Red).collect();
    let ((_, latest), (first, _)) = (reds.first()?, reds.last()?);
    Some(Streak {
        id: id.to_owned(),
        since_run: first.id.clone(),
        since: first.started,
        runs: reds.len(),
        known_red: latest.is_excused(),
    })
}

fn flake(id: &str, seen: &[Sighting]) -> Option<Flake> {
    let recent = &seen[seen.len().saturating_sub(RECENT)..];
    let flaky_runs = recent.iter().filter(|(_, one)| one.tally.is_flaky()).count();
    (flaky_runs > 0).then(|| Flake { id: id.to_owned(), flaky_runs, runs: recent.len() })
}

fn model_changes(seen: &[Sighting]) -> Vec<ModelChange> {
    let named: Vec<_> = seen.iter().filter_map(|(run, one)| Some((run, one.model()?))).collect();
    let steps = named.iter().zip(named.iter().skip(1));
    let changes = steps.filter(|((_, from), (_, to))| from != to).map(|((_, from), (run, to))| {
        ModelChange { run: run.id.clone(), from: from.clone(), to: to.clone() }
    });
    changes.collect()
}
