//! Where a check meets a secret. Oracles see only redacted evidence, so they never find its value.

use serde_json::Value;

use super::{Bench, Planned};
use crate::evidence::{Redactor, TrialRecord, Warning};

/// Such a check cannot do what it says: `not-contains` would pass on a leak.
pub fn checks_on_secrets(bench: &Bench<'_>, planned: &Planned) -> Vec<Warning> {
    let oracle_checks = planned.checks.iter().filter(|one| one.prepared.plan.command.is_none());
    let masked = oracle_checks.filter(|one| {
        let Ok(written) = serde_json::to_value(&one.check.args) else { return false };
        holds_a_secret(&bench.redactor, &written)
    });
    masked
        .map(|one| Warning {
            scenario: Some(planned.scenario.id.clone()),
            kind: "check-holds-a-secret".into(),
            message: format!(
                "the check at {} holds the value of a secret, which no oracle sees; \
                 to catch a leak, look for `[redacted:NAME]`",
                one.check.place
            ),
        })
        .collect()
}

fn holds_a_secret(redactor: &Redactor, value: &Value) -> bool {
    match value {
        Value::String(text) => redactor.text(text) != *text,
        Value::Array(items) => items.iter().any(|item| holds_a_secret(redactor, item)),
        Value::Object(map) => map.values().any(|item| holds_a_secret(redactor, item)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// A finding quotes its check's arguments.
pub fn redact_findings(redactor: &Redactor, record: &mut TrialRecord) {
    let findings = record.checks.iter_mut().flat_map(|check| {
        let details = check.details.expected.iter_mut().chain(&mut check.details.actual);
        details.chain([&mut check.message])
    });
    // What came from the evidence is redacted already, and a second pass could match the marker.
    for text in findings.chain(&mut record.reason) {
        *text = redactor.text(redactor.reveal(std::mem::take(text).into_bytes()));
    }
}
