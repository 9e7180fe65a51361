//! When to check `stop-when`. A check reads the whole trial, so one serves for all the calls that
//! end close together. The gateway holds the agent's next request until it is done.

use std::time::{Duration, Instant};

use redfirst_sandbox::net::gateway::Gateway;

use crate::join::CallsSeen;
use crate::session::POLL;

/// How long one witness is given to report the end of a call that the other has seen.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// A check is put off for at most this many times as long as the last one took. Checks then take a
/// fixed share of a busy agent's time, however long the trial has become.
const MAX_DELAY: u32 = 4;

pub struct StopSchedule<'a> {
    gateway: Option<&'a Gateway>,
    due: Option<Due>,
    /// How many results the gateway had when it was last looked at.
    results: usize,
    /// What the last check saw, and how long it took.
    checked: CallsSeen,
    cost: Duration,
}

struct Due {
    since: Instant,
    /// Whether the agent reported something, rather than only the gateway.
    is_reported: bool,
    not_before: Instant,
}

/// What to do about a check that is due.
pub enum Urge {
    Check,
    Wait,
    Skip,
}

impl<'a> StopSchedule<'a> {
    pub fn new(gateway: Option<&'a Gateway>) -> Self {
        gateway.inspect(|gateway| gateway.hold_past_results(0));
        Self { gateway, due: None, results: 0, checked: CallsSeen::default(), cost: Duration::ZERO }
    }

    /// Call it after each event, and before the witnesses are read for a check.
    pub fn note(&mut self, is_reported: bool) {
        let results = self.gateway.map_or(0, |gateway| gateway.progress().1);
        if std::mem::replace(&mut self.results, results) < results || is_reported {
            self.gateway.inspect(|gateway| gateway.hold(true));
            let now = Instant::now();
            let due = self.due.get_or_insert(Due { since: now, is_reported, not_before: now });
            due.is_reported |= is_reported;
            due.not_before = now;
        }
    }

    pub fn is_due(&self) -> bool {
        self.due.is_some()
    }

    /// Whether to read the witnesses now. `has_more` is the session's.
    pub fn is_time(&self, has_more: impl FnOnce(Duration) -> bool) -> bool {
        self.due.as_ref().is_some_and(|due| {
            let is_overdue = due.since.elapsed() > (self.cost * MAX_DELAY).max(POLL);
            Instant::now() >= due.not_before && (is_overdue || !has_more(self.cost.min(POLL)))
        })
    }

    pub fn urge(&mut self, seen: CallsSeen, is_settled: bool) -> Urge {
        match &mut self.due {
            Some(due) if !is_settled && due.since.elapsed() < GRACE_PERIOD => {
                due.not_before = Instant::now() + POLL;
                Urge::Wait
            }
            Some(due) if !due.is_reported && seen == self.checked => Urge::Skip,
            _ => Urge::Check,
        }
    }

    pub fn note_check(&mut self, seen: CallsSeen, cost: Duration) {
        (self.checked, self.cost) = (seen, cost);
    }

    /// Lets the requests through whose results have been seen.
    pub fn go_on(&mut self) {
        self.due = None;
        if let Some(gateway) = self.gateway {
            gateway.hold_past_results(self.results);
            gateway.hold(false);
        }
    }

    /// Holds nothing any more. After a stop it is not called, so no further request is paid for.
    pub fn end(mut self) {
        self.results = usize::MAX;
        self.go_on();
    }
}
