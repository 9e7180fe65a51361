//! What a trial counts for in a comparison.

use crate::evidence::{CheckRecord, Measure, TrialRecord};
use crate::model::{CheckOutcome, CheckRole, Outcome};

/// From 0 to 1. The two ends differ where an error leaves it open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    pub low: f64,
    pub high: f64,
}

/// The baseline's trial, then the candidate's.
pub type Pair = [Score; 2];

impl Score {
    pub const PASS: Self = Self { low: 1.0, high: 1.0 };
    pub const FAIL: Self = Self { low: 0.0, high: 0.0 };
    pub const ERROR: Self = Self { low: 0.0, high: 1.0 };

    pub fn of(trial: &TrialRecord, measure: Measure) -> Self {
        match trial.outcome {
            Outcome::Pass => Self::PASS,
            Outcome::Error => Self::ERROR,
            Outcome::Fail if measure == Measure::Pass => Self::FAIL,
            Outcome::Fail if trial.checks.iter().any(CheckRecord::is_broken_ban) => Self::FAIL,
            Outcome::Fail => Self::share(trial),
        }
    }

    fn share(trial: &TrialRecord) -> Self {
        let made = trial.checks.iter().filter(|it| it.outcome != CheckOutcome::Skipped);
        let counted = made.chain(&trial.unmade).filter(|it| it.role != CheckRole::Requires);
        let share = |outcome| {
            let add = |sum: f64, check: &CheckRecord| sum + check.weight.unwrap_or(1.0);
            let part = counted.clone().filter(|check| check.outcome == outcome).fold(0.0, add);
            part / counted.clone().fold(0.0, add).max(f64::MIN_POSITIVE)
        };
        let (passed, failed) = (share(CheckOutcome::Pass), share(CheckOutcome::Fail));
        let mut open = counted.clone().filter(|it| Self::of_check(it).is_error()).peekable();
        if open.peek().is_none() {
            return Self { low: passed, high: passed };
        }
        let may_break_ban = trial.cause.is_some() || open.any(|it| it.absence || it.invariant);
        Self { low: if may_break_ban { 0.0 } else { passed }, high: 1.0 - failed }
    }

    pub fn of_check(check: &CheckRecord) -> Self {
        match check.outcome {
            CheckOutcome::Pass => Self::PASS,
            CheckOutcome::Fail => Self::FAIL,
            CheckOutcome::Error | CheckOutcome::Skipped => Self::ERROR,
        }
    }

    pub fn is_error(self) -> bool {
        self.low < self.high
    }
}
