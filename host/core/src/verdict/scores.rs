//! Precision, recall and the other scores of a suite of cases. They count scenarios' verdicts, not
//! trials.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Lane, ScenarioSummary, Tally, Verdict, VerdictCounts};
use crate::suite::Class;

/// A score is None where it would be 0/0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Scores {
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    pub true_positives: usize,
    pub false_negatives: usize,
    pub false_positives: usize,
    pub true_negatives: usize,
    /// These also count as false positives or negatives, so that an error can only lower a score.
    pub undecided: usize,
}

impl Scores {
    /// None if no scenario has a class.
    pub(super) fn of(scenarios: &[ScenarioSummary]) -> Option<Self> {
        let classed: Vec<_> =
            scenarios.iter().filter_map(|one| Some((one.class?, one.verdict))).collect();
        let split = |wanted| {
            let members = classed.iter().filter(|(class, _)| *class == wanted);
            let green = members.clone().filter(|(_, verdict)| *verdict == Verdict::Green).count();
            (green, members.count() - green)
        };
        let (true_positives, false_negatives) = split(Class::Positive);
        let (true_negatives, false_positives) = split(Class::Negative);
        let share = |part: usize, rest: usize| {
            (part + rest > 0).then(|| part as f64 / (part + rest) as f64)
        };
        (!classed.is_empty()).then(|| Self {
            precision: share(true_positives, false_positives),
            recall: share(true_positives, false_negatives),
            f1: share(2 * true_positives, false_positives + false_negatives),
            true_positives,
            false_negatives,
            false_positives,
            true_negatives,
            undecided: classed.iter().filter(|(_, verdict)| *verdict == Verdict::Undecided).count(),
        })
    }
}

/// The details behind the scores.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScoreBreakdown {
    pub categories: BTreeMap<String, VerdictCounts>,
    /// How many of the scenarios with an agent had the same outcome in every trial.
    pub unanimous: usize,
    pub with_agent: usize,
    /// The ids of red scenarios that lacked something.
    pub misses: Vec<String>,
    /// The ids of red scenarios that had something they should not. One may be in both lists.
    pub spurious: Vec<String>,
}

impl ScoreBreakdown {
    /// None if no scenario has a class or a category.
    pub(super) fn of(scenarios: &[ScenarioSummary]) -> Option<Self> {
        let unscripted = scenarios.iter().filter(|one| one.lane != Lane::Scripted);
        let scenarios = &Vec::from_iter(unscripted.cloned());
        scenarios.iter().find(|one| one.class.is_some() || one.category.is_some())?;
        let reds = |wanted: fn(&ScenarioSummary) -> bool| {
            let found = scenarios.iter().filter(|one| one.verdict == Verdict::Red && wanted(one));
            found.map(|one| one.id.clone()).collect()
        };
        let is_unanimous = |it: Tally| it.total() > 0 && it.passed.max(it.failed) == it.total();
        let with_agent = scenarios.iter().filter(|one| one.lane != Lane::Static);
        Some(Self {
            categories: VerdictCounts::by(scenarios, |one| one.category.clone()),
            unanimous: with_agent.clone().filter(|one| is_unanimous(one.tally)).count(),
            with_agent: with_agent.count(),
            misses: reds(|one| one.missed),
            spurious: reds(|one| one.spurious),
        })
    }
}
