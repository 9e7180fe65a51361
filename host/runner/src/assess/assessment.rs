//! What the checks found, and the outcome that follows from it.

use redfirst_core::evidence::CheckRecord;
use redfirst_core::model::{Cause, CheckOutcome, Outcome, Role, TrialError, fault};

#[derive(Default)]
pub struct Assessment {
    pub checks: Vec<CheckRecord>,
    /// Why the trial cannot pass, whatever its checks say.
    pub error: Option<TrialError>,
}

impl Assessment {
    /// A trial that left nothing to check.
    pub fn broken(error: TrialError) -> Self {
        Self { checks: Vec::new(), error: Some(error) }
    }

    /// The first requirement that was not met makes the rest meaningless.
    pub(super) fn of(checks: Vec<CheckRecord>) -> Self {
        let is_unmet =
            |it: &&CheckRecord| it.role == Role::Requires && it.outcome != CheckOutcome::Pass;
        let error = checks.iter().find(is_unmet).map(|unmet| {
            fault!(RequirementUnmet, "`requires` was not met: {}: {}", unmet.name, unmet.message)
        });
        Self { checks, error }
    }

    pub fn outcomes(&self) -> Vec<CheckOutcome> {
        self.checks.iter().map(|check| check.outcome).collect()
    }

    pub fn has_failure(&self) -> bool {
        self.first(CheckOutcome::Fail).is_some()
    }

    fn verdict_checks(&self) -> impl Iterator<Item = &CheckRecord> {
        self.checks.iter().filter(|check| check.role != Role::Requires)
    }

    fn first(&self, outcome: CheckOutcome) -> Option<&CheckRecord> {
        self.verdict_checks().find(|check| check.outcome == outcome)
    }

    /// Whether nothing so far stands in the way of a pass.
    pub fn is_clear(&self) -> bool {
        self.error.is_none()
            && self.first(CheckOutcome::Fail).or(self.first(CheckOutcome::Error)).is_none()
    }

    pub fn outcome(&self, strict: bool) -> (Outcome, Option<TrialError>) {
        if self.has_failure() {
            return (Outcome::Fail, self.error.clone());
        }
        let unmade = || {
            let check = self.first(CheckOutcome::Error)?;
            Some(fault!(Check, "{} could not be checked: {}", check.name, check.message))
        };
        let skipped = || match (self.first(CheckOutcome::Pass), self.first(CheckOutcome::Skipped)) {
            (None, _) => Some("every check was skipped".to_owned()),
            (_, Some(check)) if strict => {
                Some(format!("{} was skipped, which --strict does not allow", check.name))
            }
            _ => None,
        };
        let skipped = || skipped().map(|message| TrialError::new(Cause::Skipped, message));
        match self.error.clone().or_else(unmade).or_else(skipped) {
            None => (Outcome::Pass, None),
            error => (Outcome::Error, error),
        }
    }
}
