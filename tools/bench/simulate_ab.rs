//! Runs the statistics of `redfirst ab`, and its choice of trials, on seeded coins in place of agents.
//! It fails if a figure misses its target. `docs/reference/performance.md` has the current ones.

use std::process::ExitCode;

use fastrand::Rng;
use redfirst_core::evidence::AbThresholds;
use redfirst_core::model::Outcome;
use redfirst_core::verdict::{AbVerdict, Experiment, MAX_TRIALS};

const COMPARISONS: usize = 2000;
/// Six jobs, the most that the default gives.
const PAIRS_AT_ONCE: usize = 3;

/// For each scenario, the baseline's and the candidate's chance of a pass.
type Suite = Vec<[f64; 2]>;

/// The pairs that are running end in any order, as real ones do.
fn compare(mut suite: Suite, rng: &mut Rng) -> (AbVerdict, usize) {
    rng.shuffle(&mut suite);
    let mut experiment =
        Experiment { terms: AbThresholds::default(), scenarios: vec![Vec::new(); suite.len()] };
    let (mut started, mut running) = (vec![0; suite.len()], Vec::new());
    loop {
        if running.len() < PAIRS_AT_ONCE
            && let Some(scenario) = experiment.next(&started, MAX_TRIALS)
        {
            running.push((scenario, started[scenario]));
            started[scenario] += 1;
        } else if running.is_empty() {
            return (experiment.answer(), 2 * started.iter().sum::<usize>());
        } else {
            let (scenario, _) = running.swap_remove(rng.usize(..running.len()));
            let mut toss = |chance| if rng.f64() < chance { Outcome::Pass } else { Outcome::Fail };
            let pairs = &mut experiment.scenarios[scenario];
            let waited_for = running.iter().filter(|(other, _)| *other == scenario);
            let ended = waited_for.map(|(_, number)| *number).min().unwrap_or(started[scenario]);
            pairs.resize_with(ended, || suite[scenario].map(&mut toss));
        }
    }
}

struct Figures {
    answers: Vec<AbVerdict>,
    median_trials: usize,
}

impl Figures {
    fn of(label: &str, suite: impl Fn(&mut Rng) -> Suite) -> Self {
        let mut rng = Rng::with_seed(1);
        let (answers, mut trials): (_, Vec<_>) =
            (0..COMPARISONS).map(|_| compare(suite(&mut rng), &mut rng)).unzip();
        trials.sort_unstable();
        let figures = Self { answers, median_trials: trials[COMPARISONS / 2] };
        let shares = [AbVerdict::Worse, AbVerdict::Better, AbVerdict::Same, AbVerdict::Undecided]
            .map(|answer| format!("{answer:?} {:5.1}%", 100.0 * figures.share(answer)));
        let shares = shares.join("  ").to_lowercase();
        println!("  {label:<48}{shares}  median {} trials", figures.median_trials);
        figures
    }

    fn share(&self, answer: AbVerdict) -> f64 {
        self.answers.iter().filter(|it| **it == answer).count() as f64 / COMPARISONS as f64
    }
}

/// The chance of each number of successes.
fn binomial(tries: usize, chance: f64) -> Vec<f64> {
    let mut term = (1.0 - chance).powi(tries as i32);
    let step = |successes: usize| {
        let this = term;
        term *= (tries - successes) as f64 / (successes + 1) as f64 * chance / (1.0 - chance);
        this
    };
    (0..=tries).map(step).collect()
}

/// The trials that McNemar's exact test needs, two-sided at 5%, to find the fall with this power.
fn fixed_size([old, new]: [f64; 2], power: f64) -> usize {
    let (won, lost) = (new * (1.0 - old), old * (1.0 - new));
    let found_in = |unequal: usize| {
        let mut tail = 0.0;
        let by_wins = binomial(unequal, 0.5).into_iter().zip(binomial(unequal, won / (won + lost)));
        let telling = by_wins.take_while(|(by_chance, _)| {
            tail += by_chance;
            tail <= 0.025
        });
        telling.map(|(_, chance)| chance).sum::<f64>()
    };
    let power_of = |pairs| -> f64 {
        let unequal = binomial(pairs, won + lost).into_iter().enumerate();
        unequal.map(|(count, chance)| chance * found_in(count)).sum()
    };
    2 * (1..).find(|pairs| power_of(*pairs) >= power).unwrap_or_default()
}

/// From 1 to 40 scenarios: a quarter always pass, a tenth never do, and the rest have any rate.
fn mixed(rng: &mut Rng) -> Suite {
    let size = rng.usize(1..=40);
    let rate = |_| match rng.usize(..20) {
        0..5 => 1.0,
        5..7 => 0.0,
        _ => rng.f64(),
    };
    (0..size).map(rate).map(|rate| [rate; 2]).collect()
}

fn main() -> ExitCode {
    println!("`ab` with its defaults, {COMPARISONS} seeded comparisons for each row");
    let alone = Figures::of("a mixed suite with itself", mixed);
    let coin = Figures::of("one scenario at 50% with itself", |_| vec![[0.5; 2]]);
    let mut is_met = [alone, coin]
        .iter()
        .all(|it| it.share(AbVerdict::Worse) + it.share(AbVerdict::Better) <= 0.05);
    for size in [1, 10, 30] {
        const FALL: [f64; 2] = [0.85, 0.55];
        let fall = Figures::of(&format!("85% to 55%, in a suite of {size}"), |_| vec![FALL; size]);
        let power = fall.share(AbVerdict::Worse);
        // No finite test has a power of 1, and this many comparisons cannot show it.
        let fixed = fixed_size(FALL, power.min(1.0 - 1.0 / COMPARISONS as f64));
        println!(
            "    a test of fixed size needs {fixed} trials for that power, and {} for 90%",
            fixed_size(FALL, 0.9)
        );
        is_met &= power >= 0.9 && fall.median_trials <= 150;
    }
    let broken = Figures::of("1 of 30 breaks, while 29 go from 50% to 80%", |_| {
        [vec![[1.0, 0.0]], vec![[0.5, 0.8]; 29]].concat()
    });
    is_met &= broken.share(AbVerdict::Worse) == 1.0;
    Figures::of("50% to 80%, in a suite of 30", |_| vec![[0.5, 0.8]; 30]);
    Figures::of("85% to 75%, in a suite of 10", |_| vec![[0.85, 0.75]; 10]);
    if is_met {
        return ExitCode::SUCCESS;
    }
    eprintln!("a figure has missed its target");
    ExitCode::FAILURE
}
