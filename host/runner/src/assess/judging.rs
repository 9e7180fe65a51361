//! Asks the judge about a trial, once its checks have been made.

use std::sync::Arc;

use redfirst_core::evidence::{CheckRecord, Redactor, TrialEvidence};
use redfirst_core::model::{Cause, CheckOutcome, CheckRole, TrialError, trial_error};
use redfirst_core::suite::{Criterion, CriterionKind};
use redfirst_oracle::{Finding, PreparedOracle};

use super::Assessment;
use crate::judge::{Grade, Judge, Judged, Material, SubjectText, comparison};
use crate::plan::PlannedCell;

pub(super) fn record(criterion: &Criterion, outcome: CheckOutcome, message: String) -> CheckRecord {
    let named = CheckRecord::new("judge", CheckRole::Judge, &criterion.place, outcome, message);
    CheckRecord { name: criterion.text.clone(), weight: criterion.weight, ..named }
}

pub struct Judging<'a> {
    pub judge: &'a Judge,
    pub evidence: Arc<TrialEvidence>,
    /// In dollars. Once it is spent, no further request is made.
    pub allowance: Option<f64>,
    pub cost_usd: f64,
}

impl Judging<'_> {
    /// Adds a record for each criterion, and returns what the judge cost.
    pub fn grade_all(
        mut self,
        planned: &PlannedCell,
        redactor: &Redactor,
        to: &mut Assessment,
    ) -> f64 {
        let criteria = &planned.scenario.judge;
        let is_question = |one: &&Criterion| matches!(one.kind, CriterionKind::Question { .. });
        let statements: Vec<_> = criteria.iter().filter(|one| !is_question(one)).collect();
        let mut add = |criterion, graded: Result<Grade, TrialError>| {
            to.checks.push(match graded {
                Ok(Grade { passed, evidence, message }) => {
                    let outcome = if passed { CheckOutcome::Pass } else { CheckOutcome::Fail };
                    let quotation = (!evidence.is_empty()).then(|| redactor.text(evidence));
                    CheckRecord { quotation, ..record(criterion, outcome, redactor.text(message)) }
                }
                Err(TrialError { cause, message }) => {
                    let message = redactor.text(message);
                    to.error.get_or_insert_with(|| TrialError::new(cause, &message));
                    record(criterion, CheckOutcome::Error, message)
                }
            });
        };
        if !statements.is_empty() {
            let grades = self
                .material(&SubjectText::of(planned))
                .and_then(|it| self.pay(|judge| judge.grade(&it, &statements)));
            for (index, criterion) in statements.iter().enumerate() {
                let ungraded = || trial_error!(Judge, "the judge left this criterion out");
                let all = grades.as_ref().map_err(Clone::clone);
                add(criterion, all.and_then(|all| all.get(index).cloned().ok_or_else(ungraded)));
            }
        }
        let questions = criteria.iter().zip(&planned.comparisons);
        let questions = questions.filter(|(one, _)| is_question(one));
        let of_whole = questions.clone().filter(|(_, selection)| selection.is_none()).count();
        for (question, selection) in questions {
            let is_shared = selection.is_none() && of_whole > 1;
            add(question, self.ask(question, selection.as_ref(), is_shared));
        }
        self.cost_usd
    }

    fn ask(
        &mut self,
        question: &Criterion,
        of: Option<&PreparedOracle>,
        is_shared: bool,
    ) -> Result<Grade, TrialError> {
        let material = match of.map(|selection| selection.check(self.evidence.clone()).result) {
            None => self.material(&SubjectText::default())?.shown,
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
        self.pay(|judge| judge.ask(&material, question, is_shared))
    }

    fn material(&self, subject: &SubjectText) -> Result<Material, TrialError> {
        let patches: String = self.evidence.diff_with_branches()?;
        Ok(Material::new(self.evidence.transcript(), &patches, subject))
    }

    fn pay<T>(&mut self, request: impl FnOnce(&Judge) -> Judged<T>) -> Result<T, TrialError> {
        if self.allowance.is_some_and(|allowance| self.cost_usd >= allowance) {
            return Err(trial_error!(SpendCap, "--max-spend ran out before the trial was judged"));
        }
        let Judged { result, cost_usd } = request(self.judge);
        self.cost_usd += cost_usd;
        result
    }
}
