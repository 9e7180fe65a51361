//! An `ab` run's trials, read as pairs.

use std::collections::BTreeMap;

use super::Experiment;
use crate::evidence::{AbThresholds, Manifest, SIDES};
use crate::model::{Cell, Hash, TrialId};
use crate::verdict::KnownTrials;

pub struct Pairing {
    terms: AbThresholds,
    /// Each scenario's baseline and candidate, in an order that the run's seed has shuffled.
    pub cells: Vec<[Cell; 2]>,
}

impl Pairing {
    /// None if no scenario has both sides.
    pub fn of(manifest: &Manifest, terms: AbThresholds) -> Option<Self> {
        let [baseline, candidate] = SIDES.map(|side| {
            let cells = manifest.scenarios.iter().filter(|one| one.column.as_deref() == Some(side));
            BTreeMap::from_iter(cells.map(|one| (&one.id, one.cell())))
        });
        let paired =
            baseline.into_iter().filter_map(|(id, old)| Some([old, candidate.get(id)?.clone()]));
        let mut cells: Vec<_> = paired.collect();
        cells.sort_by_cached_key(|[cell, _]| {
            Hash::of_json(&(manifest.seed, &cell.scenario)).first_u32()
        });
        (!cells.is_empty()).then_some(Self { terms, cells })
    }

    /// A pair counts only once all earlier pairs have ended. Failures often end sooner, which would
    /// bias the result.
    pub fn experiment(&self, known: &KnownTrials<'_>) -> Experiment {
        let ended = |sides: &[Cell; 2]| {
            let outcomes = |number| {
                let [old, new] = sides.each_ref().map(|cell| known.outcome(&cell.trial(number)));
                Some([old?, new?])
            };
            (1..).map_while(outcomes).collect()
        };
        Experiment { terms: self.terms, scenarios: self.cells.iter().map(ended).collect() }
    }

    /// The next pair's trials. The sides take turns to go first, as the first may warm a cache.
    pub fn next(&self, known: &KnownTrials<'_>, max_trials: u32) -> Option<[TrialId; 2]> {
        let started = |sides: &[Cell; 2]| {
            let is_started =
                |number: &u32| sides.iter().all(|cell| known.is_started(&cell.trial(*number)));
            (1..).take_while(is_started).count()
        };
        let started: Vec<_> = self.cells.iter().map(started).collect();
        let scenario = self.experiment(known).next(&started, max_trials)?;
        let mut pair =
            self.cells[scenario].each_ref().map(|cell| cell.trial(started[scenario] as u32 + 1));
        pair.rotate_left((scenario + started[scenario]) % 2);
        Some(pair)
    }
}
