//! Shares out `--max-spend`, so that the cap is passed by at most one request per running trial.

use super::{Bench, Planned};
use crate::diagnostic::Diagnostic;
use crate::suite::{AgentKind, JudgeKind};

/// Less than this buys no request.
const CRUMB_USD: f64 = 1e-6;
/// Trials vary, so one is given this much more than the dearest so far, if that much is left.
const HEADROOM: f64 = 1.5;

/// The dollars that one trial may spend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    Unlimited,
    /// The scenario's `budget`: running into it is the trial's own fault.
    Budget(f64),
    /// Running into it is the cap's doing, and the trial can be made again.
    OfCap(f64),
}

impl Share {
    pub fn usd(self) -> Option<f64> {
        match self {
            Self::Unlimited => None,
            Self::Budget(usd) | Self::OfCap(usd) => Some(usd),
        }
    }
}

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

impl Bench<'_> {
    /// Commands cost nothing that we can see.
    pub(super) fn agent_is_paid(&self, planned: &Planned) -> bool {
        planned
            .scenario
            .agent
            .as_ref()
            .is_some_and(|agent| !matches!(agent.kind, AgentKind::Command(_)))
    }

    pub(super) fn judge_is_paid(&self, planned: &Planned) -> bool {
        let judge = self.session.suite.config.judge.as_ref();
        self.plan.is_judged(planned)
            && judge.is_some_and(|judge| !matches!(judge.kind, JudgeKind::Command(_)))
    }

    /// A limit that could not be kept is refused, not ignored.
    pub(super) fn require_prices(&self) -> Result<(), Diagnostic> {
        let is_capped = self.session.settings.max_spend.is_some();
        let unpriced = |limit: &str, whose: &str, place| {
            Diagnostic::new(format!("{limit} cannot be enforced: no price is known for {whose}"))
                .at(place)
                .remedy(
                    "add `price = { input = 3.0, output = 15.0 }` to its table, in dollars per \
                     million tokens",
                )
        };
        let config = self.session.suite.config.judge.as_ref();
        if let Some((judge, config)) = self.judge.as_ref().zip(config)
            && is_capped
            && !judge.cost_is_known()
        {
            return Err(unpriced("--max-spend", "the judge", &config.place));
        }
        for planned in self.plan.scenarios.iter().filter(|planned| self.agent_is_paid(planned)) {
            let limit = if is_capped {
                Some("--max-spend")
            } else {
                planned.scenario.budget.map(|_| "`budget`")
            };
            if let (Some(limit), Some(agent), Some(driver)) =
                (limit, &planned.scenario.agent, self.driver(planned))
                && self.purpose == super::bench::Purpose::Run
                && !driver.cost_is_known()
            {
                return Err(unpriced(limit, &format!("the agent `{}`", agent.name), &agent.place));
            }
        }
        Ok(())
    }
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
