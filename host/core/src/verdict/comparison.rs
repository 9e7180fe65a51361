//! What changed between two runs.

use serde::Serialize;

use super::significance::p_value;
use super::{Lane, ScenarioSummary, Summary, Tally, Verdict};
use crate::diagnostic::Diagnostic;
use crate::evidence::Manifest;

/// The highest chance that any scenario is called significant when the two runs are really equal.
const RISK: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum VerdictChange {
    /// Red now, and before it was green, undecided or not there.
    NewRed,
    OldRed,
    Fixed,
    /// Undecided now, whatever it was before.
    Undecided,
    /// Only the older run has it.
    Missing,
    /// Green now, and before it was undecided or not there.
    NewGreen,
    StillGreen,
}

impl VerdictChange {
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
pub struct ComparedScenario<'a> {
    pub id: &'a str,
    pub old: Option<&'a ScenarioSummary>,
    pub new: Option<&'a ScenarioSummary>,
    pub shift: VerdictChange,
    /// Whether the scenario itself was edited, so that a change may come from the test and not the
    /// subject.
    pub edited: bool,
    /// The change in the pass rate, leaving out errors. None unless both runs have trials by a real
    /// model.
    pub rate_change: Option<f64>,
    /// Whether that change is significant, corrected for the number of scenarios.
    pub significant: bool,
}

impl ComparedScenario<'_> {
    pub fn has_dropped(&self) -> bool {
        self.significant && self.rate_change.is_some_and(|change| change < 0.0)
    }

    /// What it contributes to the verdict. With `significance`, a new red that may be chance is
    /// undecided.
    fn gate(&self, significance: bool) -> Verdict {
        let is_by_chance = significance && self.new.is_some_and(|it| it.lane == Lane::Capability);
        // A scenario that was not green before, and is marked `known-red`, is not a regression.
        let was_green = self.old.is_some_and(|old| old.verdict == Verdict::Green);
        let is_expected = !was_green && self.new.is_some_and(ScenarioSummary::is_known_red);
        match self.shift {
            _ if significance && self.has_dropped() => Verdict::Red,
            VerdictChange::NewRed if is_expected => Verdict::Green,
            VerdictChange::NewRed if is_by_chance => Verdict::Undecided,
            VerdictChange::NewRed => Verdict::Red,
            VerdictChange::Undecided => Verdict::Undecided,
            _ => Verdict::Green,
        }
    }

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
}

pub struct Comparison<'a> {
    /// Red if there is a new red. Undecided if the newer run cannot rule one out.
    pub verdict: Verdict,
    pub pairs: Vec<ComparedScenario<'a>>,
    pub new_breaches: Vec<&'a Diagnostic>,
}

impl<'a> Comparison<'a> {
    /// With `significance`, a significant drop is red whatever the bar says, and a capability that
    /// misses its bar without one is undecided.
    pub fn of(
        old: (&'a Manifest, &'a Summary),
        new: (&'a Manifest, &'a Summary),
        significance: bool,
    ) -> Self {
        // A plain run is compared with the cell of a matrix that has the same agent and model.
        let is_mixed = old.1.columns.is_empty() != new.1.columns.is_empty();
        let key = |one: &'a ScenarioSummary| match is_mixed {
            true => (&one.id, Some((&one.cell.agent, &one.cell.model))),
            false => (&one.name, None),
        };
        let find = |run: &'a Summary, one| run.scenarios.iter().find(|it| key(it) == key(one));
        let present = new.1.scenarios.iter().map(|one| (&one.name, find(old.1, one), Some(one)));
        let missing = old.1.scenarios.iter().filter(|one| find(new.1, one).is_none());
        let sides: Vec<_> =
            present.chain(missing.map(|one| (&one.name, Some(one), None))).collect();
        let rate_change = |before: Option<_>, now: Option<_>| {
            let change = judged_rate(now?)? - judged_rate(before?)?;
            (old.1.has_rates() && new.1.has_rates()).then_some(change)
        };
        let tested = sides.iter().filter_map(|&(_, before, now)| rate_change(before, now));
        let risk = RISK / tested.count() as f64;
        let hash = |run: &Manifest, one: &ScenarioSummary| run.scenarios[one.index].hashes.scenario;
        let pairs = Vec::from_iter(sides.into_iter().map(|(id, before, now)| ComparedScenario {
            id,
            old: before,
            new: now,
            shift: VerdictChange::between(before.map(|it| it.verdict), now.map(|it| it.verdict)),
            edited: before.zip(now).is_some_and(|(a, b)| hash(old.0, a) != hash(new.0, b)),
            rate_change: rate_change(before, now),
            significant: rate_change(before, now).is_some()
                && before.zip(now).is_some_and(|(a, b)| p_value(a.tally, b.tally) <= risk),
        }));
        let is_new =
            |breach: &&Diagnostic| old.0.breaches.iter().all(|old| old.message != breach.message);
        let new_breaches: Vec<_> = new.0.breaches.iter().filter(is_new).collect();
        let is_open = new.1.partial.is_some()
            || !pairs.iter().any(|pair| pair.old.is_some() && pair.new.is_some());
        let floor = Verdict::floor(!new_breaches.is_empty(), is_open);
        let verdict = pairs.iter().map(|pair| pair.gate(significance)).fold(floor, Verdict::max);
        Self { verdict, pairs, new_breaches }
    }

    pub fn with(&self, shift: VerdictChange) -> impl Iterator<Item = &ComparedScenario<'a>> {
        self.pairs.iter().filter(move |pair| pair.shift == shift)
    }
}

fn judged_rate(one: &ScenarioSummary) -> Option<f64> {
    let judged = Tally { errored: 0, ..one.tally };
    if matches!(one.lane, Lane::RedLine | Lane::Capability) { judged.pass_rate() } else { None }
}
