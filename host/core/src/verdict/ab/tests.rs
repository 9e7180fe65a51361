//! The confidence sequence keeps its promise, and errors and averages hide nothing.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::evidence::AbThresholds;
use crate::model::Outcome::{self, Error, Fail, Pass};

fn experiment(scenarios: Vec<Vec<Outcomes>>) -> Experiment {
    Experiment { terms: AbThresholds::default(), scenarios }
}

/// The exact chance that the mean is ever ruled out from below within so many pairs, however
/// cleverly one stops: every path is followed until it is.
fn chance_of_ever_missing([old, new]: [f64; 2], risk: f64, pairs: usize) -> f64 {
    let (lose, win) = (old * (1.0 - new), new * (1.0 - old));
    let steps = [
        ([Pass, Fail], lose, (1, 0)),
        ([Fail, Pass], win, (0, 1)),
        ([Pass, Pass], 1.0 - lose - win, (0, 0)),
    ];
    let mut alive = std::collections::BTreeMap::from([((0, 0), (Differences::default(), 1.0))]);
    for _ in 0..pairs {
        for ((lost, won), (seen, chance)) in std::mem::take(&mut alive) {
            for (pair, odds, step) in steps {
                let mut seen = seen;
                seen.add(pair);
                alive.entry((lost + step.0, won + step.1)).or_insert((seen, 0.0)).1 +=
                    chance * odds;
            }
        }
        alive.retain(|_, (seen, _)| !seen.exceeds(new - old, risk));
    }
    1.0 - alive.values().map(|(_, chance)| chance).sum::<f64>()
}

fn outcome() -> impl Strategy<Value = Outcome> {
    prop_oneof![5 => Just(Pass), 5 => Just(Fail), 1 => Just(Error)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_interval_holds_the_true_difference_however_early_one_stops(
        old in 0.0..1.0, new in 0.0..1.0, risk in 0.005..0.3,
    ) {
        prop_assert!(chance_of_ever_missing([old, new], risk, 40) <= risk);
    }

    #[test]
    fn an_interval_with_errors_holds_that_of_any_way_they_could_have_gone(
        pairs in vec(([outcome(), outcome()], any::<[bool; 2]>()), 0..80),
    ) {
        let settled = pairs.iter().map(|(pair, passes)| [0, 1].map(|side| match pair[side] {
            Error => if passes[side] { Pass } else { Fail },
            outcome => outcome,
        }));
        let known = Differences::of(&Vec::from_iter(settled)).interval(0.025);
        let unknown = Differences::of(pairs.iter().map(|(pair, _)| pair)).interval(0.025);
        prop_assert!(unknown.low <= known.low && known.high <= unknown.high);
    }
}

#[test]
fn the_promise_is_not_kept_by_saying_nothing() {
    assert!(chance_of_ever_missing([0.5, 0.5], 0.2, 40) > 0.02);
    let answer = |pair, count| experiment(vec![vec![pair; count]]).answer();
    assert_eq!(
        [7, 8].map(|count| answer([Fail, Pass], count)),
        [AbVerdict::Undecided, AbVerdict::Better]
    );
    assert_eq!(answer([Pass, Fail], 8), AbVerdict::Worse);
    assert_eq!(
        [20, 40].map(|count| answer([Pass, Pass], count)),
        [AbVerdict::Undecided, AbVerdict::Same]
    );
    assert_eq!(
        [[Error, Pass], [Pass, Error]].map(|pair| answer(pair, 100)),
        [AbVerdict::Undecided; 2]
    );
}

#[test]
fn a_scenario_that_may_be_broken_holds_back_better_and_gets_the_next_pair() {
    let with =
        |last: Vec<Outcomes>| experiment([vec![vec![[Fail, Pass]; 2]; 20], vec![last]].concat());
    assert_eq!(with(vec![[Pass, Fail], [Pass, Pass]]).answer(), AbVerdict::Better);
    assert_eq!(with(vec![[Pass, Pass]]).answer(), AbVerdict::Undecided);
    let suspect = with(vec![[Pass, Fail]; 2]);
    assert_eq!((suspect.answer(), suspect.next(&[2; 21], 400)), (AbVerdict::Undecided, Some(20)));
    assert_eq!(suspect.next(&[2; 21], 85), None);
    assert_eq!(with(vec![[Pass, Fail]; 14]).answer(), AbVerdict::Worse);
}
