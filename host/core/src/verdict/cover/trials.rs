//! The two questions that a search asks about a scenario: is it green without these rules, and is
//! its red more than chance? Each uses the recorded trials, and asks for any that are missing.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::model::{Outcome, RuleSet};
use crate::suite::Bar;
use crate::verdict::{Differences, Tally, Verdict};

/// The most times that a red is repeated before it is believed.
const MAX_REPEATS: u32 = 8;
/// If a rule's removal needs more pairs than this to show an effect, the rule stays undecided.
pub const MAX_PAIRS: u32 = 60;
/// A suspect is dismissed once the drop in its pass rate is smaller than this.
const MIN_DROP: f64 = 0.15;
const FIRST_PAIRS: u32 = 3;

/// A trial of the scenario without some rules, or with none left out.
pub type Trial = (RuleSet, u32);

/// The error holds the trials that a search needs before it can continue. It is empty if the search
/// has used up its allowance.
pub type Replayed<T> = Result<T, Vec<Trial>>;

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
    pub used: BTreeSet<Trial>,
}

impl Trials<'_> {
    /// Runs the scenario up to `repeats` times against its bar. The verdict is green if any run is,
    /// else red if any is, and else undecided because of errors. The tally covers all the runs.
    pub fn probe(&mut self, without: &RuleSet, repeats: u32) -> Replayed<(Verdict, Tally)> {
        let (mut worst, mut all) = (Verdict::Undecided, Tally::default());
        for repeat in 0..MAX_REPEATS {
            // A single error is no reason to give up on a rule.
            if repeat >= repeats && (worst == Verdict::Red || repeat > 1) {
                break;
            }
            match self.run(without, repeat * self.bar.trials + 1, &mut all)? {
                Verdict::Green => return Ok((Verdict::Green, all)),
                verdict => worst = worst.max(verdict),
            }
        }
        Ok((worst, all))
    }

    /// Runs trials until the scenario is green or no longer can be. A batch holds only trials that
    /// are needed whatever the others give. Each outcome is also added to `all`.
    fn run(&mut self, without: &RuleSet, first: u32, all: &mut Tally) -> Replayed<Verdict> {
        let mut tally = Tally::default();
        loop {
            let to_break = self.bar.min_failures_for_red() - tally.failed - tally.errored;
            let (next, batch) =
                (first + tally.total(), to_break.min(self.bar.needed - tally.passed));
            if batch == 0 {
                return Ok(tally.verdict(self.bar));
            }
            for outcome in self.outcomes(&[without], next..next + batch)? {
                (tally, *all) = (tally + outcome, *all + outcome);
            }
        }
    }

    /// Applies the test of `ab` to fresh pairs, which played no part in raising the suspicion. A
    /// later `attempt` on the same rules continues with the same pairs, and waits longer before it
    /// gives up.
    pub fn confirm(
        &mut self,
        without: &RuleSet,
        risk: f64,
        attempt: u32,
    ) -> Replayed<Confirmation> {
        let first = (MAX_REPEATS * self.bar.trials / 100 + 1) * 100 + 1;
        let least = self.bar.trials.clamp(FIRST_PAIRS, MAX_PAIRS / 6) * attempt;
        let sides = [&RuleSet::default(), without];
        self.outcomes(&sides, first..first + FIRST_PAIRS)?;
        let (mut seen, mut tallies, mut first_break) =
            (Differences::default(), [Tally::default(); 2], None);
        for (pairs, number) in (1..=MAX_PAIRS).zip(first..) {
            let pair = self.outcomes(&sides, number..number + 1)?;
            seen.add([pair[0], pair[1]]);
            tallies = [0, 1].map(|side| tallies[side] + pair[side]);
            first_break =
                first_break.or((pair == [Outcome::Pass, Outcome::Fail]).then_some(number));
            let [with_rules, without_rules] = tallies;
            let unbroken = without_rules.passed + without_rules.errored;
            let holds_bar = unbroken >= self.bar.scaled(pairs).needed;
            let rate_drop = (f64::from(with_rules.passed) - f64::from(unbroken)) / f64::from(pairs);
            if !holds_bar
                && seen.is_worse(risk)
                && let Some(number) = first_break
            {
                return Ok(Confirmation::Confirmed(number));
            } else if pairs >= least && (holds_bar || rate_drop < MIN_DROP) {
                let has_errors = with_rules.errored + without_rules.errored > 0;
                return Ok(if has_errors { Confirmation::Open } else { Confirmation::Refuted });
            }
        }
        Ok(Confirmation::Open)
    }

    fn outcomes(&mut self, sides: &[&RuleSet], numbers: Range<u32>) -> Replayed<Vec<Outcome>> {
        let (mut outcomes, mut missing) = (Vec::new(), Vec::new());
        for (number, side) in itertools::iproduct!(numbers, sides) {
            self.used.insert(((*side).clone(), number));
            match (self.outcome)(side, number) {
                Some(outcome) => outcomes.push(outcome),
                None => missing.push(((*side).clone(), number)),
            }
        }
        if missing.is_empty() {
            return Ok(outcomes);
        }
        Err(if self.used.len() <= self.most { missing } else { Vec::new() })
    }
}
