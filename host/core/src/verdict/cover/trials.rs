//! The two questions that a search asks of a scenario's trials: is it green without these rules,
//! and is its red more than chance? Each goes by the trials on record, and asks for what is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::model::{Outcome, RuleSet};
use crate::suite::Bar;
use crate::verdict::{Differences, Tally, Verdict};

/// The most times that a red is repeated before it is believed.
const MOST_REPEATS: u32 = 8;
/// A rule whose loss takes longer than this to show is too weak to call.
pub const MOST_PAIRS: u32 = 60;
/// A suspect is dropped once the fall that it shows is smaller than this.
const LEAST_FALL: f64 = 0.15;
const FIRST_PAIRS: u32 = 3;

/// A trial of the scenario without some rules, or with none left out.
pub type Trial = (RuleSet, u32);

/// Why a search stops short: it needs these trials or, with none, has had all that it may.
pub struct Wanted(pub Vec<Trial>);

pub enum Confirmation {
    /// With the number of a trial that failed.
    Confirmed(u32),
    Refuted,
    Open,
}

pub struct Trials<'a> {
    pub bar: Bar,
    pub most: usize,
    pub outcome: &'a dyn Fn(&RuleSet, u32) -> Option<Outcome>,
    pub used: BTreeMap<RuleSet, BTreeSet<u32>>,
}

impl Trials<'_> {
    /// Green if any of `repeats` runs at the scenario's bar is. Else red if any is, and undecided if
    /// it was errors that stood in the way. The tally is of them all.
    pub fn probe(&mut self, without: &RuleSet, repeats: u32) -> Result<(Verdict, Tally), Wanted> {
        let (mut worst, mut all) = (Verdict::Undecided, Tally::default());
        for repeat in 0..MOST_REPEATS {
            // One stray error is no reason to give up on a rule.
            if repeat >= repeats && (worst == Verdict::Red || repeat > 1) {
                break;
            }
            let tally = self.run(without, repeat * self.bar.trials + 1)?;
            all = all + tally;
            match tally.verdict(self.bar) {
                Verdict::Green => return Ok((Verdict::Green, all)),
                verdict => worst = worst.max(verdict),
            }
        }
        Ok((worst, all))
    }

    /// Until it is green or no longer can be. Only trials that are needed either way run together.
    fn run(&mut self, without: &RuleSet, first: u32) -> Result<Tally, Wanted> {
        let mut tally = Tally::default();
        loop {
            let to_break = self.bar.breaking_failures() - tally.failed - tally.errored;
            let (next, batch) =
                (first + tally.total(), to_break.min(self.bar.needed - tally.passed));
            if batch == 0 {
                return Ok(tally);
            }
            tally = tally + self.outcomes(&[without], next..next + batch)?.into_iter().collect();
        }
    }

    /// The betting test of `ab`, on pairs that had no part in raising the suspicion. Taking the
    /// same rules up again goes on with the same pairs, with more `patience`.
    pub fn confirm(
        &mut self,
        without: &RuleSet,
        risk: f64,
        patience: u32,
    ) -> Result<Confirmation, Wanted> {
        let first = (MOST_REPEATS * self.bar.trials / 100 + 1) * 100 + 1;
        let least = self.bar.trials.clamp(FIRST_PAIRS, MOST_PAIRS / 6) * patience;
        let sides = [&RuleSet::default(), without];
        self.outcomes(&sides, first..first + FIRST_PAIRS)?;
        let (mut seen, mut tallies, mut broke) =
            (Differences::default(), [Tally::default(); 2], None);
        for (pairs, number) in (1..=MOST_PAIRS).zip(first..) {
            let pair = self.outcomes(&sides, number..number + 1)?;
            seen.add([pair[0], pair[1]]);
            tallies = [0, 1].map(|side| tallies[side] + Tally::from_iter([pair[side]]));
            broke = broke.or((pair == [Outcome::Pass, Outcome::Fail]).then_some(number));
            let [whole, cut] = tallies;
            let unbroken = cut.passed + cut.errored;
            let holds_bar = unbroken >= self.bar.scaled(pairs).needed;
            let fall = (f64::from(whole.passed) - f64::from(unbroken)) / f64::from(pairs);
            if let Some(number) = broke.filter(|_| !holds_bar && seen.is_worse(risk)) {
                return Ok(Confirmation::Confirmed(number));
            } else if pairs >= least && (holds_bar || fall < LEAST_FALL) {
                let has_erred = whole.errored + cut.errored > 0;
                return Ok(if has_erred { Confirmation::Open } else { Confirmation::Refuted });
            }
        }
        Ok(Confirmation::Open)
    }

    fn outcomes(
        &mut self,
        sides: &[&RuleSet],
        numbers: Range<u32>,
    ) -> Result<Vec<Outcome>, Wanted> {
        let (mut outcomes, mut missing) = (Vec::new(), Vec::new());
        for (number, side) in itertools::iproduct!(numbers, sides) {
            self.used.entry((*side).clone()).or_default().insert(number);
            match (self.outcome)(side, number) {
                Some(outcome) => outcomes.push(outcome),
                None => missing.push(((*side).clone(), number)),
            }
        }
        if missing.is_empty() {
            return Ok(outcomes);
        }
        let is_allowed = self.used.values().map(BTreeSet::len).sum::<usize>() <= self.most;
        Err(Wanted(if is_allowed { missing } else { Vec::new() }))
    }
}
