//! Finds the rules that one scenario needs, by removing them in groups and halving those that matter.
//!
//! Whenever a trial ends, the search is replayed from the start until it needs a trial that has not
//! run. So the log is its only state, and an interrupted search keeps what it has found.

use std::collections::{BTreeMap, BTreeSet};

use super::trials::{Confirmation, MAX_PAIRS, Replayed, Trial, Trials};
use crate::model::{Outcome, RuleSet};
use crate::suite::Bar;
use crate::verdict::{Tally, Verdict};

/// The search gives up after this many false leads, or rules whose removal only gives errors.
const MAX_SETBACKS: u32 = 6;
/// An error that only appears when more rules than this are removed is not traced further.
const MAX_ERRORING_RULES: usize = 3;
/// Roughly how many trials it takes to confirm a clear pin, counting both sides.
const TRIALS_TO_CONFIRM: usize = 24;

pub struct Search {
    pub bar: Bar,
    /// The rules in the files that the scenario loads, in order.
    pub rules: Vec<usize>,
    /// Those of `rules` that the scenario cites.
    pub cited: Vec<usize>,
    /// The highest allowed chance of any false pin.
    pub risk: f64,
}

#[derive(Debug, Default)]
pub struct SearchResult {
    /// The verdict with every rule in place. None until it is known.
    pub start: Option<Verdict>,
    /// Each minimal set of rules whose removal turns the scenario red, and the number of a trial
    /// that shows it.
    pub pins: Vec<(Vec<usize>, u32)>,
    /// For each rule, the last trials that stayed green without it.
    pub cleared: BTreeMap<usize, Tally>,
    /// Rules that were suspected, and neither confirmed nor cleared since.
    pub suspects: BTreeSet<usize>,
    /// The trials that the search needs next. Empty once it has ended.
    pub wanted: Vec<Trial>,
}

impl Search {
    pub fn replay(&self, outcome: &dyn Fn(&RuleSet, u32) -> Option<Outcome>) -> SearchResult {
        let (most, used) = (self.max_trials(), BTreeSet::new());
        let mut replay = Replay {
            search: self,
            trials: Trials { bar: self.bar, most, outcome, used },
            pool: self.rules.clone(),
            suspected: BTreeMap::new(),
            repeats: 1,
            setbacks: 0,
            found: SearchResult::default(),
        };
        SearchResult { wanted: replay.run().err().unwrap_or_default(), ..replay.found }
    }

    /// The trials that it takes if the scenario is green, and stays green with every rule removed.
    pub fn min_trials(&self) -> usize {
        2 * self.bar.needed as usize
    }

    /// Enough for every rule to be pinned. No search gets more.
    pub fn max_trials(&self) -> usize {
        let (rules, run) = (self.rules.len(), self.bar.trials as usize);
        let halvings = rules.next_power_of_two().ilog2() as usize;
        2 * (run + MAX_PAIRS as usize) + rules * (run * (halvings + 2) + TRIALS_TO_CONFIRM)
    }
}

struct Replay<'a> {
    search: &'a Search,
    trials: Trials<'a>,
    /// The rules that are still in question.
    pool: Vec<usize>,
    /// Each set that was sent for confirmation, with its position among them and how many times.
    suspected: BTreeMap<Vec<usize>, (usize, u32)>,
    /// How many reds in a row it takes to believe one. It grows as the scenario proves noisy.
    repeats: u32,
    setbacks: u32,
    found: SearchResult,
}

impl Replay<'_> {
    fn run(&mut self) -> Replayed<()> {
        let (start, tally) = self.trials.probe(&RuleSet::default(), 1)?;
        self.found.start = Some(start);
        if start != Verdict::Green {
            return Ok(());
        }
        self.repeats += u32::from(tally.failed > 0);
        for rule in &self.search.cited {
            if !self.is_green(&[*rule])? {
                self.resolve_suspects(vec![*rule])?;
            }
        }
        // The scenario is known to be green with this many of the pool's first rules removed.
        let mut known_green = 0;
        while !self.pool.is_empty() && !self.is_green(&self.pool.clone())? {
            if self.setbacks >= MAX_SETBACKS {
                break;
            }
            let pool = self.pool.clone();
            let last = self.first_to_break(&[], &pool, known_green)?;
            let needed = self.with_partners(&pool[..=last])?;
            let is_alone = needed.as_ref().is_some_and(|rules| *rules == [pool[last]]);
            known_green = if is_alone { last } else { 0 };
            match needed {
                Some(rules) => self.resolve_suspects(rules)?,
                None => self.record_false_lead(),
            }
        }
        Ok(())
    }

    fn verdict(&mut self, without: &[usize], extra_repeats: u32) -> Replayed<Verdict> {
        let removed = RuleSet::of(without.iter().copied());
        let (verdict, tally) = self.trials.probe(&removed, self.repeats + extra_repeats)?;
        if verdict == Verdict::Green {
            for rule in without {
                self.found.cleared.insert(*rule, tally);
                self.found.suspects.remove(rule);
            }
        }
        Ok(verdict)
    }

    fn is_green(&mut self, without: &[usize]) -> Replayed<bool> {
        Ok(self.verdict(without, 0)? == Verdict::Green)
    }

    /// Bisects for the first position in `rules` whose removal, along with `gone` and the rules
    /// before it, breaks the scenario. Removing them all breaks it, and removing the first
    /// `known_green` does not.
    fn first_to_break(
        &mut self,
        gone: &[usize],
        rules: &[usize],
        known_green: usize,
    ) -> Replayed<usize> {
        let (mut low, mut high) = (known_green.min(rules.len() - 1), rules.len() - 1);
        while low < high {
            let middle = usize::midpoint(low, high);
            match self.is_green(&[gone, &rules[..=middle]].concat())? {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        Ok(low)
    }

    /// The last of `broken`, with the other rules that must also be removed to break the scenario.
    /// None if the red that led here cannot be reproduced.
    fn with_partners(&mut self, broken: &[usize]) -> Replayed<Option<Vec<usize>>> {
        let (mut others, last) = broken.split_at(broken.len() - 1);
        let mut needed = last.to_vec();
        while self.is_green(&needed)? {
            // Check the red again, since one that was due to chance would make every rule a
            // partner.
            match self.verdict(&[&needed, others].concat(), needed.len() as u32)? {
                Verdict::Green => return Ok(None),
                Verdict::Undecided if needed.len() >= MAX_ERRORING_RULES => {
                    return Ok(Some(needed));
                }
                _ => {}
            }
            let partner = self.first_to_break(&needed, others, 0)?;
            needed.insert(0, others[partner]);
            others = &others[..partner];
        }
        // A green that was due to chance may have added a rule that is not needed.
        for rule in needed.clone() {
            let rest: Vec<_> = needed.iter().copied().filter(|one| *one != rule).collect();
            if !rest.is_empty() && !self.is_green(&rest)? {
                needed = rest;
            }
        }
        Ok(Some(needed))
    }

    fn resolve_suspects(&mut self, rules: Vec<usize>) -> Replayed<()> {
        let is_red = self.verdict(&rules, 0)? == Verdict::Red;
        self.found.suspects.extend(&rules);
        match if is_red { self.confirm(&rules)? } else { Confirmation::Open } {
            Confirmation::Confirmed(trial) => self.found.pins.push((rules.clone(), trial)),
            Confirmation::Open => self.setbacks += 1,
            Confirmation::Refuted => {
                self.record_false_lead();
                return Ok(());
            }
        }
        self.pool.retain(|rule| !rules.contains(rule));
        Ok(())
    }

    /// The nth set has `1 / (n (n + 1))` of the risk. Those add up to 1, however many there are.
    fn confirm(&mut self, rules: &[usize]) -> Replayed<Confirmation> {
        let next = self.suspected.len() + 1;
        let (nth, attempts) = self.suspected.entry(rules.to_vec()).or_insert((next, 0));
        *attempts += 1;
        let risk = self.search.risk / (*nth * (*nth + 1)) as f64;
        self.trials.confirm(&RuleSet::of(rules.iter().copied()), risk, *attempts)
    }

    fn record_false_lead(&mut self) {
        self.repeats += 1;
        self.setbacks += 1;
    }
}
