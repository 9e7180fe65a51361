//! What changed between two runs.

use serde::Serialize;

use super::{ScenarioSummary, Summary, Verdict};
use crate::diagnostic::Diagnostic;
use crate::evidence::Manifest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shift {
    /// Red now, and before it was green, undecided or not there.
    NewRed,
    OldRed,
    Fixed,
    /// Nothing is known of it now, whatever it was before.
    Undecided,
    /// Only the older run has it.
    Missing,
    /// Green now, and before it was undecided or not there.
    NewGreen,
    StillGreen,
}

impl Shift {
    fn between(old: Option<Verdict>, new: Option<Verdict>) -> Self {
        match (old, new) {
            (_, None) => Self::Missing,
            (_, Some(Verdict::Undecided)) => Self::Undecided,
            (Some(Verdict::Red), Some(Verdict::Red)) => Self::OldRed,
            (_, Some(Verdict::Red)) => Self::NewRed,
            (Some(Verdict::Red), Some(Verdict::Green)) => Self::Fixed,
            (Some(Verdict::Green), Some(Verdict::Green)) => Self::StillGreen,
            (_, Some(Verdict::Green)) => Self::NewGreen,
        }
    }
}

/// One scenario in both runs, or in either.
pub struct Pair<'a> {
    pub id: &'a str,
    pub old: Option<&'a ScenarioSummary>,
    pub new: Option<&'a ScenarioSummary>,
    pub shift: Shift,
    /// Whether the scenario itself differs, so that a change may be the test's and not the subject's.
    pub edited: bool,
}

impl Pair<'_> {
    /// The two models, if they differ.
    pub fn models(&self) -> Option<[Option<String>; 2]> {
        let sides = [self.old?, self.new?];
        // A side on which no trial got an answer never resolved its alias.
        let is_unanswered = |side: &&ScenarioSummary| {
            side.resolved_models.is_empty() && side.tally.passed + side.tally.failed == 0
        };
        let models = if sides.iter().any(is_unanswered) {
            sides.map(|side| side.requested_model.clone())
        } else {
            sides.map(ScenarioSummary::model)
        };
        (models[0] != models[1]).then_some(models)
    }

    /// A scenario that arrives red and marked `known-red` is a declared red, not a regression.
    fn is_regression(&self) -> bool {
        let was_green = self.old.is_some_and(|old| old.verdict == Verdict::Green);
        self.shift == Shift::NewRed && (was_green || self.new.is_some_and(|new| !new.is_excused()))
    }
}

pub struct Comparison<'a> {
    /// Red on a new red. Undecided if the newer run left open whether there is one.
    pub verdict: Verdict,
    pub pairs: Vec<Pair<'a>>,
    pub new_breaches: Vec<&'a Diagnostic>,
}

impl<'a> Comparison<'a> {
    pub fn of(old: (&'a Manifest, &'a Summary), new: (&'a Manifest, &'a Summary)) -> Self {
        let hash = |manifest: &Manifest, id: &str| {
            manifest.scenarios.iter().find(|one| one.id == id).map(|one| one.hashes.scenario)
        };
        let missing = old.1.scenarios.iter().filter(|one| new.1.scenario(&one.id).is_none());
        let pair = |one: &'a ScenarioSummary| {
            let id = one.id.as_str();
            let (before, now) = (old.1.scenario(id), new.1.scenario(id));
            let shift = Shift::between(before.map(|one| one.verdict), now.map(|one| one.verdict));
            let edited = hash(old.0, id).zip(hash(new.0, id)).is_some_and(|(a, b)| a != b);
            Pair { id, old: before, new: now, shift, edited }
        };
        let pairs: Vec<_> = new.1.scenarios.iter().chain(missing).map(pair).collect();
        let is_new =
            |breach: &&Diagnostic| old.0.breaches.iter().all(|old| old.message != breach.message);
        let new_breaches: Vec<_> = new.0.breaches.iter().filter(is_new).collect();
        let is_open = new.1.partial.is_some()
            || pairs.iter().any(|pair| pair.shift == Shift::Undecided)
            || !pairs.iter().any(|pair| pair.old.is_some() && pair.new.is_some());
        let verdict = if pairs.iter().any(Pair::is_regression) || !new_breaches.is_empty() {
            Verdict::Red
        } else if is_open {
            Verdict::Undecided
        } else {
            Verdict::Green
        };
        Self { verdict, pairs, new_breaches }
    }

    pub fn with(&self, shift: Shift) -> impl Iterator<Item = &Pair<'a>> {
        self.pairs.iter().filter(move |pair| pair.shift == shift)
    }
}
