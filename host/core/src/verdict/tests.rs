//! Verdicts against a brute-force model, and the arithmetic of scores and bounds.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{from_value, json};

use super::bound::upper_bound;
use super::*;
use crate::diagnostic::{Place, mistake};
use crate::evidence::{Ledger, LogLine, Manifest, PartialReason, RunEnd, RunKind, Shards, Stop};
use crate::model::{Hash, Outcome};
use crate::suite::Class;

/// A trial is `p`, `f`, `e`, or `.` if it never ran.
#[derive(Clone, Debug)]
struct Case {
    trials: String,
    needed: usize,
    class: Option<Class>,
    known_red: bool,
}

fn case(trials: &str, needed: usize) -> Case {
    Case { trials: trials.to_owned(), needed, class: None, known_red: false }
}

fn run(cases: &[Case]) -> (Manifest, Ledger) {
    let hash = Hash::of(b"");
    let mut ledger = Ledger::default();
    let mut scenarios = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let id = format!("s{index}");
        scenarios.push(json!({
            "id": id, "place": Place::default(), "tags": [], "agent": "a", "class": case.class,
            "bar": { "needed": case.needed, "trials": case.trials.len() },
            "known_red": case.known_red.then_some("why"),
            "hashes": { "scenario": hash, "subject": hash, "fixture": hash },
        }));
        for (number, letter) in (1..).zip(case.trials.chars()) {
            let outcome = match letter {
                'p' => Outcome::Pass,
                'f' => Outcome::Fail,
                'e' => Outcome::Error,
                _ => continue,
            };
            let trial = json!({
                "scenario": id, "agent": "a", "number": number, "outcome": outcome, "checks": [],
                "millis": 0, "cost_usd": 0, "charged_usd": 0, "billing": "none", "refused": [],
            });
            ledger.add(LogLine::Trial(from_value(trial).unwrap()));
        }
    }
    ledger.add(LogLine::Ended(RunEnd { at: jiff::Timestamp::UNIX_EPOCH, stop: None }));
    let manifest = json!({
        "format": 1, "id": "r", "kind": "run", "version": "", "started": "2026-01-01T00:00:00Z",
        "date": "2026-01-01", "seed": 0, "plan": hash, "options": {}, "sources": [], "plugins": {},
        "scenarios": scenarios, "breaches": [],
    });
    (from_value(manifest).unwrap(), ledger)
}

fn summary(cases: &[Case]) -> Summary {
    let (manifest, ledger) = run(cases);
    Summary::of(&manifest, &ledger)
}

fn stop(ledger: &mut Ledger, partial: PartialReason) {
    ledger.ending.as_mut().unwrap().stop = Some(Stop { partial, message: String::new() });
}

/// Tries every way that the unknown trials could have gone. A verdict is what they all agree on.
fn model(trials: &str, needed: usize) -> Verdict {
    let Some(at) = trials.find(['e', '.']) else {
        return if trials.matches('p').count() >= needed { Verdict::Green } else { Verdict::Red };
    };
    let [passed, failed] =
        ["p", "f"].map(|guess| model(&[&trials[..at], guess, &trials[at + 1..]].concat(), needed));
    if passed == failed { passed } else { Verdict::Undecided }
}

fn cases() -> impl Strategy<Value = Vec<Case>> {
    let class = option::of(prop_oneof![Just(Class::Positive), Just(Class::Negative)]);
    let trials = vec(prop::sample::select(&['p', 'p', 'p', 'p', 'f', 'e', '.'][..]), 1..8);
    let one = (trials, 0..56_usize, class, prop::bool::weighted(0.2));
    let one = one.prop_map(|(trials, share, class, known_red)| Case {
        needed: share % trials.len() + 1,
        trials: trials.into_iter().collect(),
        class,
        known_red,
    });
    vec(one, 1..5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn verdicts_agree_with_the_model(cases in cases(), strict: bool, breach in 0..8, cut in 0..9) {
        let (mut manifest, mut ledger) = run(&cases);
        manifest.options.strict = strict;
        manifest.breaches.extend((breach == 0).then(|| mistake!("lost anchor")));
        match cut {
            0 => ledger.ending = None,
            1 => stop(&mut ledger, PartialReason::SpendCap),
            2 => manifest.shards = Some(Shards { held: vec![1], of: 2 }),
            _ => {}
        }
        let summary = Summary::of(&manifest, &ledger);
        let (mut is_red, mut is_open) = (breach == 0, cut <= 2);
        for (case, one) in cases.iter().zip(&summary.scenarios) {
            let expected = model(&case.trials, case.needed);
            prop_assert_eq!(one.verdict, expected);
            let reversed = |(from, to)| model(&case.trials.replacen(from, to, 1), case.needed);
            let reversals = [('p', "f"), ('f', "p")].map(reversed);
            let hangs = reversals == [Verdict::Red, Verdict::Green] && expected != Verdict::Undecided;
            prop_assert_eq!(one.hangs_on_one_trial(), hangs && one.tally.is_flaky());
            is_red |= expected == Verdict::Red && !case.known_red;
            is_red |= expected == Verdict::Green && case.known_red && strict;
            is_open |= expected == Verdict::Undecided;
        }
        prop_assert_eq!(summary.partial.is_some(), cut <= 2);
        prop_assert_eq!(summary.verdict == Verdict::Red, is_red);
        prop_assert_eq!(summary.verdict == Verdict::Green, !is_red && !is_open);
    }

    #[test]
    fn an_error_flatters_no_figure(cases in cases(), truth in prop::sample::select(&["p", "f"][..])) {
        let known = |case: &Case| Case { trials: case.trials.replace('e', truth), ..case.clone() };
        let (blind, known) = (summary(&cases), summary(&Vec::from_iter(cases.iter().map(known))));
        for (blind, known) in blind.scenarios.iter().zip(&known.scenarios) {
            prop_assert!(blind.failure_rate_below >= known.failure_rate_below);
        }
        if let Some((blind, known)) = blind.scores.zip(known.scores) {
            prop_assert!(blind.recall <= known.recall);
            prop_assert!(blind.precision.unwrap_or(0.0) <= known.precision.unwrap_or(1.0));
            prop_assert!(blind.f1.unwrap_or(0.0) <= known.f1.unwrap_or(1.0));
        }
    }

    #[test]
    fn only_a_red_that_turned_green_is_fixed(old in cases(), new in cases()) {
        let [(before, was), (after, is)] = [&old, &new].map(|cases| (run(cases).0, summary(cases)));
        let comparison = Comparison::of((&before, &was), (&after, &is), false);
        prop_assert_eq!(comparison.pairs.len(), old.len().max(new.len()));
        for (index, pair) in comparison.pairs.iter().enumerate() {
            let verdict = |cases: &[Case]| cases.get(index).map(|one| model(&one.trials, one.needed));
            let sides = [verdict(&old), verdict(&new)];
            prop_assert_eq!(pair.shift == VerdictChange::Fixed, sides == [Verdict::Red, Verdict::Green].map(Some));
            if sides == [Verdict::Green, Verdict::Red].map(Some) {
                prop_assert_eq!(comparison.verdict, Verdict::Red);
            } else if sides[1] == Some(Verdict::Undecided) {
                prop_assert_ne!(comparison.verdict, Verdict::Green);
            }
        }
    }
}

fn scores(positives: &[(&str, usize)], negatives: &[(&str, usize)]) -> [Option<String>; 3] {
    let classed = |groups: &[(&str, usize)], class| -> Vec<Case> {
        let group = |(trials, count): &(&str, usize)| {
            vec![
                Case { class: Some(class), known_red: *trials == "fff", ..case(trials, 2) };
                *count
            ]
        };
        groups.iter().flat_map(group).collect()
    };
    let cases = [classed(positives, Class::Positive), classed(negatives, Class::Negative)].concat();
    let scores = summary(&cases).scores.unwrap();
    [scores.precision, scores.recall, scores.f1]
        .map(|score| score.map(|score| format!("{score:.3}")))
}

#[test]
fn scores_count_scenarios_after_the_bar() {
    let all = |figures: [&str; 3]| figures.map(|figure| Some(figure.to_owned()));
    assert_eq!(scores(&[("pfp", 17), ("fpf", 1)], &[("ppp", 3)]), all(["1.000", "0.944", "0.971"]));
    assert_eq!(scores(&[("ppp", 10), ("fff", 8)], &[("ppp", 3)]), all(["1.000", "0.556", "0.714"]));
    assert_eq!(scores(&[("ppp", 3)], &[("ffp", 1)]), all(["0.750", "1.000", "0.857"]));
    assert_eq!(scores(&[("ppp", 1), ("eee", 1)], &[("e..", 3)]), all(["0.250", "0.500", "0.333"]));
    assert_eq!(scores(&[], &[("ppp", 3)]), [None, None, None]);
    assert_eq!(summary(&[case("p", 1)]).scores, None);
}

#[test]
fn a_drifted_judge_leaves_no_rates() {
    let (manifest, mut ledger) = run(&[Case { class: Some(Class::Positive), ..case("pp", 2) }]);
    assert!(Summary::of(&manifest, &ledger).scores.is_some());
    stop(&mut ledger, PartialReason::JudgeDrifted);
    let summary = Summary::of(&manifest, &ledger);
    assert_eq!((summary.verdict, summary.scores), (Verdict::Undecided, None));
    assert_eq!(summary.scenarios[0].failure_rate_below, None);
}

#[test]
fn only_check_may_be_green_with_no_scenario() {
    let (mut manifest, ledger) = run(&[]);
    assert_eq!(Summary::of(&manifest, &ledger).verdict, Verdict::Undecided);
    manifest.kind = RunKind::Check;
    assert_eq!(Summary::of(&manifest, &ledger).verdict, Verdict::Green);
}

/// The figures are SciPy's `beta.ppf(0.95, events + 1, trials - events)`.
#[test]
fn the_bound_is_exact_up_to_ten_thousand_trials() {
    for (events, trials, expected) in [
        (0, 1, 0.950000000000),
        (0, 6, 0.393037768997),
        (1, 6, 0.581803409252),
        (5, 6, 0.991487555389),
        (0, 10000, 0.000299528360),
        (37, 10000, 0.004864705594),
        (5000, 10000, 0.508273495596),
        (9999, 10000, 0.999994870684),
        (3, 3, 1.0),
        (0, 0, 1.0),
    ] {
        let bound = upper_bound(events, trials, 0.05);
        assert!((bound - expected).abs() < 1e-9, "{events}/{trials}: {bound}, not {expected}");
    }
}
