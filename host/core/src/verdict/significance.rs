//! Whether two runs of a scenario differ by more than chance: Fisher's exact test.

use super::Tally;

/// The two-sided p-value. Errors are counted as whichever outcome makes it largest.
pub fn p_value(old: Tally, new: Tally) -> f64 {
    (2.0 * one_sided_p_value(old, new).min(one_sided_p_value(new, old))).min(1.0)
}

/// The chance that `to` would get so few passes, if they were shared between the runs at random.
fn one_sided_p_value(from: Tally, to: Tally) -> f64 {
    let (all, drawn, to_passes) = (from.total() + to.total(), to.total(), to.passed + to.errored);
    let passes = from.passed + to_passes;
    let mut log_factorials = vec![0.0];
    for n in 1..=all {
        log_factorials.push(log_factorials[n as usize - 1] + f64::from(n).ln());
    }
    let log_ways = |n: u32, k: u32| {
        let [n, k, rest] = [n, k, n - k].map(|count| log_factorials[count as usize]);
        n - k - rest
    };
    let chance =
        |k| (log_ways(passes, k) + log_ways(all - passes, drawn - k) - log_ways(all, drawn)).exp();
    (drawn.saturating_sub(all - passes)..=to_passes).map(chance).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_counting_by_hand_and_errors_prove_nothing() {
        let tally = |passed, failed, errored| Tally { passed, failed, errored };
        for (old, new, expected) in [
            // One deal in C(6, 3) gives the old run all three passes.
            (tally(3, 0, 0), tally(0, 3, 0), 2.0 / 20.0),
            (tally(0, 3, 0), tally(3, 0, 0), 2.0 / 20.0),
            // (1 + 4 * 4) deals in C(8, 4).
            (tally(3, 1, 0), tally(1, 3, 0), 2.0 * 17.0 / 70.0),
            (tally(20, 0, 0), tally(0, 0, 20), 1.0),
            (tally(0, 0, 0), tally(0, 5, 0), 1.0),
        ] {
            assert!((p_value(old, new) - expected).abs() < 1e-9, "{old:?} {new:?}");
        }
    }
}
