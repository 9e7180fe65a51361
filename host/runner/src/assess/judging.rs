//! Puts a trial that passed its checks before the judge.

use std::sync::Arc;

use redfirst_core::evidence::{CheckRecord, TrialEvidence};
use redfirst_core::model::{Cause, CheckOutcome, Role, TrialError, fault};
use redfirst_core::suite::{Criterion, CriterionKind};
use redfirst_oracle::{Finding, Prepared};

use super::Assessment;
use super::records::Grading;
use crate::judge::{Grade, Judge, Judged, comparison, material};

/// Adds a record for each criterion, and returns what the judge cost. Once `allowance` is spent,
/// no further request is made.
pub fn judge_trial(
    Grading { assessor, planned, .. }: &Grading<'_>,
    evidence: &Arc<TrialEvidence>,
    assessment: &mut Assessment,
    allowance: Option<f64>,
) -> f64 {
    let (criteria, workspaces) = (&planned.scenario.judge, &assessor.workspaces);
    if assessor.options.no_judge {
        let skipped = |one| record(one, CheckOutcome::Skipped, "--no-judge was given".into());
        assessment.checks.extend(criteria.iter().map(skipped));
    }
    let Some(judge) =
        assessor.judge.as_deref().filter(|_| !criteria.is_empty() && assessment.is_clear())
    else {
        return 0.0;
    };
    let mut requests = Requests { judge, evidence, allowance, cost_usd: 0.0 };
    let is_question = |one: &&Criterion| matches!(one.kind, CriterionKind::Question { .. });
    let statements: Vec<_> = criteria.iter().filter(|one| !is_question(one)).collect();
    let mut note = |criterion, graded: Result<Grade, TrialError>| {
        assessment.checks.push(match graded {
            Ok(Grade { passed, evidence, message }) => {
                let outcome = if passed { CheckOutcome::Pass } else { CheckOutcome::Fail };
                let quotation = (!evidence.is_empty()).then(|| workspaces.redactor.text(evidence));
                CheckRecord {
                    quotation,
                    ..record(criterion, outcome, workspaces.redactor.text(message))
                }
            }
            Err(TrialError { cause, message }) => {
                let message = workspaces.redactor.text(message);
                assessment.error.get_or_insert_with(|| TrialError::new(cause, &message));
                record(criterion, CheckOutcome::Error, message)
            }
        });
    };
    if !statements.is_empty() {
        let grades = requests.grade(&statements);
        for (index, criterion) in statements.iter().enumerate() {
            let ungraded = || fault!(Judge, "the judge left this criterion out");
            let all = grades.as_ref().map_err(Clone::clone);
            note(criterion, all.and_then(|all| all.get(index).cloned().ok_or_else(ungraded)));
        }
    }
    for (question, selection) in
        criteria.iter().zip(&planned.comparisons).filter(|(one, _)| is_question(one))
    {
        note(question, requests.ask(question, selection.as_ref()));
    }
    requests.cost_usd
}

pub(super) fn record(criterion: &Criterion, outcome: CheckOutcome, message: String) -> CheckRecord {
    let named = CheckRecord::new("judge", Role::Judge, &criterion.place, outcome, message);
    CheckRecord { name: criterion.text.clone(), ..named }
}

struct Requests<'a> {
    judge: &'a Judge,
    evidence: &'a Arc<TrialEvidence>,
    allowance: Option<f64>,
    cost_usd: f64,
}

impl Requests<'_> {
    fn grade(&mut self, statements: &[&Criterion]) -> Result<Vec<Grade>, TrialError> {
        let material = self.material()?;
        self.pay(|judge| judge.grade(&material, statements))
    }

    fn ask(&mut self, question: &Criterion, of: Option<&Prepared>) -> Result<Grade, TrialError> {
        let material = match of.map(|selection| selection.check(self.evidence.clone()).result) {
            None => self.material()?,
            Some(Err(message)) => return Err(TrialError::new(Cause::Check, message)),
            Some(Ok(Finding { passed: false, message, .. })) => {
                return Ok(Grade { passed: false, evidence: String::new(), message });
            }
            Some(Ok(found)) => {
                let [before, after] =
                    [found.details.expected, found.details.actual].map(Option::unwrap_or_default);
                comparison(&before, &after)
            }
        };
        self.pay(|judge| judge.ask(&material, question))
    }

    fn material(&self) -> Result<String, TrialError> {
        let patches: String = self.evidence.whole_diff()?;
        Ok(material(self.evidence.transcript(), &patches))
    }

    fn pay<T>(&mut self, request: impl FnOnce(&Judge) -> Judged<T>) -> Result<T, TrialError> {
        if self.allowance.is_some_and(|allowance| self.cost_usd >= allowance) {
            return Err(fault!(
                SpendCap,
                "the trial's share of --max-spend ran out before it was judged"
            ));
        }
        let Judged { result, cost_usd } = request(self.judge);
        self.cost_usd += cost_usd;
        result
    }
}
