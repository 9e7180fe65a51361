//! What the checks found, and the outcome that follows from it.

use redfirst_core::evidence::CheckRecord;
use redfirst_core::model::{Cause, CheckOutcome, CheckRole, Outcome, TrialError, trial_error};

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

    /// An unmet requirement makes the other checks meaningless, so the first one becomes the error.
    pub(super) fn of(checks: Vec<CheckRecord>) -> Self {
        let is_unmet =
            |it: &&CheckRecord| it.role == CheckRole::Requires && it.outcome != CheckOutcome::Pass;
        let error = checks.iter().find(is_unmet).map(|unmet| {
            trial_error!(
                RequirementUnmet,
                "`requires` was not met: {}: {}",
                unmet.name,
                unmet.message
            )
        });
        Self { checks, error }
    }

    pub fn outcomes(&self) -> Vec<CheckOutcome> {
        self.checks.iter().map(|check| check.outcome).collect()
    }

    pub fn has_failure(&self) -> bool {
        self.first(CheckOutcome::Fail).is_some()
    }

    pub fn all_passed(&self) -> bool {
        self.checks.iter().all(|check| check.outcome == CheckOutcome::Pass)
    }

    fn first(&self, outcome: CheckOutcome) -> Option<&CheckRecord> {
        self.checks.iter().find(|it| it.role != CheckRole::Requires && it.outcome == outcome)
    }

    /// Whether there is no error so far, and no check has failed or ended in an error.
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
            Some(trial_error!(Check, "{} could not be checked: {}", check.name, check.message))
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

#[cfg(test)]
mod tests {
    use CheckOutcome::{Error, Fail, Pass, Skipped};
    use redfirst_core::diagnostic::Place;

    use super::*;

    fn assessment(requires: &[CheckOutcome], checks: &[CheckOutcome]) -> Assessment {
        let place = &Place::file("s.yaml");
        let of = |role| move |it: &_| CheckRecord::new("c", role, place, *it, String::new());
        let all = requires
            .iter()
            .map(of(CheckRole::Requires))
            .chain(checks.iter().map(of(CheckRole::Check)));
        Assessment::of(all.collect())
    }

    fn outcome(assessment: Assessment, strict: bool) -> (Outcome, Option<Cause>) {
        let (outcome, error) = assessment.outcome(strict);
        (outcome, error.map(|error| error.cause))
    }

    #[test]
    fn a_trial_passes_only_if_a_check_passed_and_nothing_went_wrong() {
        let error = |cause| (Outcome::Error, Some(cause));
        for (requires, checks, expected) in [
            (&[Pass][..], &[Pass, Skipped][..], (Outcome::Pass, None)),
            (&[], &[Pass, Error, Fail], (Outcome::Fail, None)),
            (&[], &[Pass, Error], error(Cause::Check)),
            (&[], &[], error(Cause::Skipped)),
            (&[Pass], &[Skipped], error(Cause::Skipped)),
            (&[Fail], &[Pass], error(Cause::RequirementUnmet)),
            (&[Skipped], &[Pass], error(Cause::RequirementUnmet)),
        ] {
            let found = outcome(assessment(requires, checks), false);
            assert_eq!(found, expected, "{requires:?} {checks:?}");
        }
        assert_eq!(outcome(assessment(&[], &[Pass, Skipped]), true), error(Cause::Skipped));
    }

    #[test]
    fn a_failed_check_outranks_the_trials_error_and_a_passed_one_does_not() {
        for (check, expected) in [(Fail, Outcome::Fail), (Pass, Outcome::Error)] {
            let error = Some(trial_error!(TimedOut, "too slow"));
            let broken = Assessment { error, ..assessment(&[], &[check]) };
            assert_eq!(outcome(broken, false), (expected, Some(Cause::TimedOut)));
        }
    }
}
