//! Shares out `--max-spend`, so that the cap is passed by at most one request per running trial.

use redfirst_core::diagnostic::{Diagnostic, mistake};

use crate::plan::Planned;
use crate::trial::{Agents, Share};

/// Less than this buys no request.
const CRUMB_USD: f64 = 1e-6;
/// Trials vary, so one is given this much more than the dearest so far, if that much is left.
const HEADROOM: f64 = 1.5;

pub struct Purse {
    /// Unspent and unreserved; None with no cap.
    pub left: Option<f64>,
    /// Job slots that could take a paid trial now, this one's included.
    pub free_slots: usize,
    pub dearest_trial: f64,
    pub is_anything_running: bool,
}

impl Purse {
    /// None if the trial cannot start: not yet if others are running, or else not at all.
    pub fn share(&self, budget: Option<f64>) -> Option<Share> {
        let Some(left) = self.left else {
            return Some(budget.map_or(Share::Unlimited, Share::Budget));
        };
        match budget {
            Some(budget) => (budget <= left + CRUMB_USD).then_some(Share::Budget(budget)),
            None if left < CRUMB_USD => None,
            // What the running trials hand back may be enough for a whole one.
            None if self.is_anything_running && left < self.dearest_trial => None,
            None => {
                let even = left / self.free_slots.max(1) as f64;
                Some(Share::OfCap(even.max(left.min(self.dearest_trial * HEADROOM))))
            }
        }
    }
}

/// A limit that could not be kept is refused, not ignored.
pub fn require_prices(
    cells: &[Planned],
    agents: &Agents<'_>,
    cap: Option<f64>,
) -> Result<(), Diagnostic> {
    for planned in cells.iter().filter(|planned| planned.pays_agent()) {
        let limit = cap.map(|_| "--max-spend").or(planned.scenario.budget.map(|_| "`budget`"));
        if let Some((limit, agent)) = limit.zip(planned.scenario.agent.as_ref())
            && agents.driver(planned).is_some_and(|driver| !driver.cost_is_known())
        {
            return Err(unpriced(limit, &format!("the agent `{}`", agent.name)).at(&agent.place));
        }
    }
    Ok(())
}

pub fn unpriced(limit: &str, whose: &str) -> Diagnostic {
    mistake!("{limit} cannot be enforced: no price is known for {whose}").remedy(
        "add `price = { input = 3.0, output = 15.0 }` to its table, in dollars per million tokens",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn purse(left: f64, free_slots: usize, dearest_trial: f64, is_anything_running: bool) -> Purse {
        Purse { left: Some(left), free_slots, dearest_trial, is_anything_running }
    }

    #[test]
    fn what_is_left_is_divided_among_the_free_slots() {
        assert_eq!(purse(4.0, 4, 0.0, false).share(None), Some(Share::OfCap(1.0)));
        assert_eq!(purse(0.0, 4, 0.0, false).share(None), None);
    }

    #[test]
    fn a_budget_is_reserved_whole_or_not_at_all() {
        assert_eq!(purse(1.0, 4, 0.0, false).share(Some(1.0)), Some(Share::Budget(1.0)));
        assert_eq!(purse(0.9, 4, 0.0, false).share(Some(1.0)), None);
    }

    #[test]
    fn no_trial_is_started_on_a_share_that_is_known_to_be_too_small() {
        assert_eq!(purse(2.0, 4, 1.0, false).share(None), Some(Share::OfCap(1.5)));
        assert_eq!(purse(0.5, 3, 1.0, true).share(None), None);
    }
}
