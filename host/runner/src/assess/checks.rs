//! The only place that evaluates checks, so that each rule against false greens is written once.

use std::sync::Arc;

use redfirst_core::evidence::CheckRecord;
use redfirst_core::model::{CheckOutcome, parallel};
use redfirst_core::protocol::Trait;
use redfirst_oracle::{CheckResult, first_fully_ignored};

use super::{Assessment, CheckInput};
use crate::plan::PlannedCheck;
use crate::trial::overrule;

/// A check over a whole tree reads thousands of files, and a report needs only a sample.
const READS_KEPT: usize = 20;

/// Evaluates `checks`, and returns their records in the same order.
pub fn assess<'a>(
    input: &CheckInput<'_>,
    checks: impl IntoIterator<Item = &'a PlannedCheck>,
) -> Assessment {
    Assessment::of(parallel::map(&Vec::from_iter(checks), |check| evaluate(check, input)))
}

fn evaluate(check: &PlannedCheck, input: &CheckInput<'_>) -> CheckRecord {
    let CheckInput { evidence, commands, .. } = input;
    let record = |outcome, message| CheckRecord {
        absence: check.has_trait(Trait::Absence),
        invariant: check.has_trait(Trait::Invariant),
        oracle: check.check.oracle.clone(),
        weight: check.check.weight,
        ..CheckRecord::new(check.name(), check.role, &check.check.place, outcome, message)
    };
    if check.is_skipped() {
        let message = format!("{} is not installed", check.missing_programs.join(", "));
        return record(CheckOutcome::Skipped, message);
    }
    // A stored trial may have been recorded with a different `ignore` from today's.
    if let Some(path) = first_fully_ignored(&check.prepared.plan.paths, |it| evidence.ignores(it)) {
        let message = if path.starts_with('~') {
            "this trial's home folder was not kept, since no check named it then; run it again"
                .into()
        } else {
            format!("`ignore` kept {path} out of this trial's evidence; run it again")
        };
        return record(CheckOutcome::Error, message);
    }
    let command = match commands.get(&check.position).map(Result::as_ref).transpose() {
        Ok(None) if check.command().is_some() => {
            return record(CheckOutcome::Error, "the command was not run".into());
        }
        Ok(command) => command,
        Err(error) => return record(CheckOutcome::Error, error.message.clone()),
    };
    let view = Arc::new(check.view(evidence.clone(), command.map(|ran| &ran.record)));
    let CheckResult { result, reads } = input.check_agents_work(check, view);
    let made = match result {
        Ok(finding) => {
            let outcome = if finding.passed { CheckOutcome::Pass } else { CheckOutcome::Fail };
            let overruled = command.and_then(|ran| overrule(ran, outcome));
            let (outcome, message) = overruled.unwrap_or((outcome, finding.message));
            CheckRecord { details: finding.details, ..record(outcome, message) }
        }
        Err(message) => record(CheckOutcome::Error, message),
    };
    let read_count = reads.len();
    CheckRecord { reads: reads.into_iter().take(READS_KEPT).collect(), read_count, ..made }
}
