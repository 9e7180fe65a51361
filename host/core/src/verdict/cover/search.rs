//! Finds the rules that one scenario needs, by removing them in groups and halving those that matter.
//!
//! A search is replayed from its start whenever a trial ends, and stops at the first that it lacks.
//! So the log is its only state, and a stopped one has found all that it had reached.

use std::collections::{BTreeMap, BTreeSet};

use super::trials::{Confirmation, MOST_PAIRS, Trial, Trials, Wanted};
use crate::model::{Outcome, RuleSet};
use crate::suite::Bar;
use crate::verdict::{Tally, Verdict};

/// After this many false trails, or rules that only give errors, more trials would be wasted.
const MOST_SETBACKS: u32 = 6;
/// Errors that need more rules gone than this are not traced further.
const MOST_ERRING_TOGETHER: usize = 3;
/// About what confirming a clear pin takes, on both sides.
const TRIALS_TO_CONFIRM: usize = 24;

pub struct Search {
    pub bar: Bar,
    /// Those of the files that the scenario loads, in order.
    pub rules: Vec<usize>,
    /// Of those, the ones that it cites.
    pub cited: Vec<usize>,
    /// The chance that it may take of any false pin.
    pub risk: f64,
}

#[derive(Debug, Default)]
pub struct Findings {
    /// With nothing left out. None until that is known.
    pub start: Option<Verdict>,
    /// Rules without which it goes red, no fewer of which will do, and a trial that shows it.
    pub pins: Vec<(Vec<usize>, u32)>,
    /// For each rule, the last trials that stayed green without it.
    pub cleared: BTreeMap<usize, Tally>,
    /// Rules that were suspected, and neither confirmed nor cleared since.
    pub suspects: BTreeSet<usize>,
    /// Empty once the search has ended.
    pub wanted: Vec<Trial>,
}

impl Search {
    pub fn replay(&self, outcome: &dyn Fn(&RuleSet, u32) -> Option<Outcome>) -> Findings {
        let mut replay = Replay {
            search: self,
            trials: Trials {
                bar: self.bar,
                most: self.most_trials(),
                outcome,
                used: BTreeMap::new(),
            },
            pool: self.rules.clone(),
            suspected: Vec::new(),
            repeats: 1,
            setbacks: 0,
            found: Findings::default(),
        };
        let wanted = replay.run().err().map(|wanted| wanted.0).unwrap_or_default();
        Findings { wanted, ..replay.found }
    }

    /// If it is green, and stays so with every rule gone.
    pub fn least_trials(&self) -> usize {
        2 * self.bar.needed as usize
    }

    /// Enough for every rule to be pinned. No search gets more.
    pub fn most_trials(&self) -> usize {
        let (rules, run) = (self.rules.len(), self.bar.trials as usize);
        let halvings = rules.next_power_of_two().ilog2() as usize;
        2 * (run + MOST_PAIRS as usize) + rules * (run * (halvings + 2) + TRIALS_TO_CONFIRM)
    }
}

struct Replay<'a> {
    search: &'a Search,
    trials: Trials<'a>,
    /// The rules that are still in question.
    pool: Vec<usize>,
    /// Each set that was put to the test, and how often.
    suspected: Vec<(Vec<usize>, u32)>,
    /// How many reds in a row it takes to believe one. It grows as the scenario proves noisy.
    repeats: u32,
    setbacks: u32,
    found: Findings,
}

impl Replay<'_> {
    fn run(&mut self) -> Result<(), Wanted> {
        let (start, tally) = self.trials.probe(&RuleSet::default(), 1)?;
        self.found.start = Some(start);
        if start != Verdict::Green {
            return Ok(());
        }
        self.repeats += u32::from(tally.failed > 0);
        for rule in &self.search.cited {
            if !self.is_green(&[*rule], 0)? {
                self.settle(vec![*rule])?;
            }
        }
        // Without this many of the pool's first rules it is known to be green.
        let mut harmless = 0;
        while !self.pool.is_empty() && !self.is_green(&self.pool.clone(), 0)? {
            if self.setbacks >= MOST_SETBACKS {
                break;
            }
            let pool = self.pool.clone();
            let last = self.first_to_break(&[], &pool, harmless)?;
            let needed = self.with_partners(&pool[..=last])?;
            let is_alone = needed.as_ref().is_some_and(|rules| *rules == [pool[last]]);
            harmless = if is_alone { last } else { 0 };
            match needed {
                Some(rules) => self.settle(rules)?,
                None => self.misled(),
            }
        }
        Ok(())
    }

    fn verdict(&mut self, without: &[usize], doubt: u32) -> Result<Verdict, Wanted> {
        let (verdict, tally) =
            self.trials.probe(&RuleSet::of(without.iter().copied()), self.repeats + doubt)?;
        for rule in without.iter().filter(|_| verdict == Verdict::Green) {
            self.found.cleared.insert(*rule, tally);
            self.found.suspects.remove(rule);
        }
        Ok(verdict)
    }

    fn is_green(&mut self, without: &[usize], doubt: u32) -> Result<bool, Wanted> {
        Ok(self.verdict(without, doubt)? == Verdict::Green)
    }

    /// The position in `rules` whose removal, after `gone` and all before it, first breaks the scenario.
    /// It is broken without them all, and green without the first `harmless`.
    fn first_to_break(
        &mut self,
        gone: &[usize],
        rules: &[usize],
        harmless: usize,
    ) -> Result<usize, Wanted> {
        let (mut low, mut high) = (harmless.min(rules.len() - 1), rules.len() - 1);
        while low < high {
            let middle = usize::midpoint(low, high);
            match self.is_green(&[gone, &rules[..=middle]].concat(), 0)? {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        Ok(low)
    }

    /// The last of `broken`, with the others that must go too for the scenario to break. None if
    /// the red that led here does not come again.
    fn with_partners(&mut self, broken: &[usize]) -> Result<Option<Vec<usize>>, Wanted> {
        let (mut others, last) = broken.split_at(broken.len() - 1);
        let mut needed = last.to_vec();
        while self.is_green(&needed, 0)? {
            // A red by chance would otherwise make every rule a partner.
            match self.verdict(&[&needed, others].concat(), needed.len() as u32)? {
                Verdict::Green => return Ok(None),
                Verdict::Undecided if needed.len() >= MOST_ERRING_TOGETHER => {
                    return Ok(Some(needed));
                }
                _ => {}
            }
            let partner = self.first_to_break(&needed, others, 0)?;
            needed.insert(0, others[partner]);
            others = &others[..partner];
        }
        // A green by chance may have brought in a rule that has no part in it.
        for rule in needed.clone() {
            let rest: Vec<_> = needed.iter().copied().filter(|one| *one != rule).collect();
            if !rest.is_empty() && !self.is_green(&rest, 0)? {
                needed = rest;
            }
        }
        Ok(Some(needed))
    }

    fn settle(&mut self, rules: Vec<usize>) -> Result<(), Wanted> {
        let is_red = self.verdict(&rules, 0)? == Verdict::Red;
        self.found.suspects.extend(&rules);
        match if is_red { self.confirm(&rules)? } else { Confirmation::Open } {
            Confirmation::Confirmed(trial) => self.found.pins.push((rules.clone(), trial)),
            Confirmation::Open => self.setbacks += 1,
            Confirmation::Refuted => {
                self.misled();
                return Ok(());
            }
        }
        self.pool.retain(|rule| !rules.contains(rule));
        Ok(())
    }

    /// The nth set has `1 / (n (n + 1))` of the risk. Those add up to 1, however many there are.
    fn confirm(&mut self, rules: &[usize]) -> Result<Confirmation, Wanted> {
        let earlier = self.suspected.iter().position(|(set, _)| set == rules);
        let at = earlier.unwrap_or(self.suspected.len());
        if earlier.is_none() {
            self.suspected.push((rules.to_vec(), 0));
        }
        self.suspected[at].1 += 1;
        let risk = self.search.risk / ((at + 1) * (at + 2)) as f64;
        self.trials.confirm(&RuleSet::of(rules.iter().copied()), risk, self.suspected[at].1)
    }

    fn misled(&mut self) {
        self.repeats += 1;
        self.setbacks += 1;
    }
}
