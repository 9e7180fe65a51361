//! The Clopper-Pearson bound on a rate.

/// The rate at which the chance of so few `events` in `trials` is `risk`.
pub fn upper_bound(events: u32, trials: u32, risk: f64) -> f64 {
    if events >= trials {
        return 1.0;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(low, high);
        if binomial_cdf(events, trials, middle) > risk {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

/// Each term is built as a logarithm, since `(1 - rate)^trials` underflows long before 10,000.
fn binomial_cdf(events: u32, trials: u32, rate: f64) -> f64 {
    let log_miss = (-rate).ln_1p();
    let log_odds = rate.ln() - log_miss;
    let mut log_term = f64::from(trials) * log_miss;
    let mut chance = log_term.exp();
    for count in 1..=events {
        log_term += (f64::from(trials - count + 1) / f64::from(count)).ln() + log_odds;
        chance += log_term.exp();
    }
    chance
}
