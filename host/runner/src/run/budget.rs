//! Divides `--max-spend` among trials, so that each running trial exceeds it by at most one
//! request.

use redfirst_agents::Driver;
use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::Transcript;
use redfirst_core::model::Cause;

use crate::plan::PlannedCell;
use crate::trial::{PerAgent, SpendLimit};

/// Less than this cannot pay for a request.
const MIN_USD: f64 = 1e-6;
/// Costs vary, so a trial gets this multiple of the highest cost so far, if that much is left.
const HEADROOM: f64 = 1.5;

pub struct Budget {
    /// Dollars that are neither spent nor reserved. None if there is no cap.
    pub left: Option<f64>,
    /// The workers that could start a paid trial now, including this one.
    pub free_slots: usize,
    pub max_trial_cost: f64,
    pub is_anything_running: bool,
}

impl Budget {
    /// None if the trial cannot start now. It may start later only if other trials are running.
    pub fn next_limit(&self, budget: Option<f64>) -> Option<SpendLimit> {
        let Some(left) = self.left else {
            return Some(budget.map_or(SpendLimit::Unlimited, SpendLimit::Budget));
        };
        match budget {
            Some(budget) => (budget <= left + MIN_USD).then_some(SpendLimit::Budget(budget)),
            None if left < MIN_USD => None,
            // The running trials may leave enough unspent to pay for a whole trial.
            None if self.is_anything_running && left < self.max_trial_cost => None,
            None => {
                let even = left / self.free_slots.max(1) as f64;
                Some(SpendLimit::ShareOfCap(even.max(left.min(self.max_trial_cost * HEADROOM))))
            }
        }
    }
}

/// What a trial's agent counts toward the cap. One that was killed or crashed never reported the
/// cost of its last requests, so it is charged its whole limit unless a gateway has priced them.
pub fn charge(planned: &PlannedCell, limit: SpendLimit, transcript: &Transcript) -> f64 {
    let reported = transcript.usage.cost_usd;
    let is_unreported = match transcript.error.as_ref().map(|error| error.cause) {
        Some(Cause::TimedOut | Cause::Interrupted | Cause::Crashed) => true,
        Some(Cause::Limit | Cause::CutShort | Cause::DiskFull) => reported.is_none(),
        _ => false,
    };
    let is_priced = planned.scenario.agent.as_ref().is_some_and(|it| it.price.is_some());
    let is_metered = is_priced && transcript.requests.is_some();
    let was_paid = planned.agent_costs_money() && !transcript.turns.is_empty();
    let assumed = if is_unreported && was_paid && !is_metered { limit.usd() } else { None };
    assumed.unwrap_or(0.0).max(reported.unwrap_or(0.0))
}

/// Refuses a spending limit that cannot be enforced because no price is known.
pub fn require_prices(
    cells: &[PlannedCell],
    drivers: &PerAgent<'_, Driver>,
    cap: Option<f64>,
) -> Result<(), Diagnostic> {
    for planned in cells.iter().filter(|planned| planned.agent_costs_money()) {
        let limit = cap.map(|_| "--max-spend").or(planned.scenario.budget.map(|_| "`budget`"));
        if let Some((limit, agent)) = limit.zip(planned.scenario.agent.as_ref())
            && drivers.get(planned).is_some_and(|driver| !driver.cost_is_known())
        {
            return Err(
                no_price_error(limit, &format!("the agent `{}`", agent.name)).at(&agent.place)
            );
        }
    }
    Ok(())
}

pub fn no_price_error(limit: &str, whose: &str) -> Diagnostic {
    mistake!("{limit} cannot be enforced: no price is known for {whose}").remedy(
        "add `price = { input = 3.0, output = 15.0 }` to its table, in dollars per million tokens",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(
        left: f64,
        free_slots: usize,
        max_trial_cost: f64,
        is_anything_running: bool,
    ) -> Budget {
        Budget { left: Some(left), free_slots, max_trial_cost, is_anything_running }
    }

    #[test]
    fn what_is_left_is_divided_among_the_free_slots() {
        assert_eq!(budget(4.0, 4, 0.0, false).next_limit(None), Some(SpendLimit::ShareOfCap(1.0)));
        assert_eq!(budget(0.0, 4, 0.0, false).next_limit(None), None);
    }

    #[test]
    fn a_budget_is_reserved_whole_or_not_at_all() {
        assert_eq!(budget(1.0, 4, 0.0, false).next_limit(Some(1.0)), Some(SpendLimit::Budget(1.0)));
        assert_eq!(budget(0.9, 4, 0.0, false).next_limit(Some(1.0)), None);
    }

    #[test]
    fn no_trial_is_started_on_a_share_that_is_known_to_be_too_small() {
        assert_eq!(budget(2.0, 4, 1.0, false).next_limit(None), Some(SpendLimit::ShareOfCap(1.5)));
        assert_eq!(budget(0.5, 3, 1.0, true).next_limit(None), None);
    }
}
