//! Checks that involve secrets. Evidence is redacted, so a ban on a value would miss a leak of it.
//!
//! A built-in check that read a redaction marker is therefore evaluated again with the real value.
//! Only its verdict is kept from that, since its message could quote any part of the value.

use std::collections::BTreeSet;
use std::sync::Arc;

use redfirst_core::evidence::{
    Evidence, EvidenceRead, Redactor, RevealedEvidence, TrialRecord, marker,
};
use redfirst_core::model::LenientJson;
use redfirst_core::protocol::{Details, Trait};
use redfirst_oracle::{CheckResult, Finding, PreparedOracle};
use serde_json::Value;

use super::CheckInput;
use crate::plan::PlannedCheck;

/// Arguments that hold no text to look for in the evidence.
const NON_TEXT_ARGS: [&str; 5] = ["name", "turn", "count", "min", "max"];

impl CheckInput<'_> {
    /// The secrets that may have been redacted in the trial.
    fn secret_names(&self) -> BTreeSet<String> {
        if let Some(recorded) = self.evidence.secrets() {
            return recorded.names().cloned().collect();
        }
        let declared = self.planned.scenario.agent.iter().flat_map(|agent| &agent.secrets);
        declared.chain(self.redactor.named_values().iter().map(|(name, _)| name)).cloned().collect()
    }

    /// The value that a secret had in the trial. It may have been unset or replaced since then.
    fn secret_value(&self, name: &str, args: &[&str]) -> Option<String> {
        let agent = self.planned.scenario.agent.as_ref();
        let declared = agent.filter(|agent| agent.secrets.iter().any(|known| known == name));
        let declared =
            declared.and_then(|agent| agent.env.get(name).cloned().or(std::env::var(name).ok()));
        let shared =
            self.redactor.named_values().iter().filter(|it| it.0 == name).map(|it| it.1.clone());
        let mut values = declared.into_iter().chain(shared).filter(|it| !it.trim().is_empty());
        let Some(recorded) = self.evidence.secrets() else { return values.next() };
        let guesses = std::env::var(name).into_iter().chain(args.iter().map(|&arg| arg.into()));
        values.chain(guesses).find(|value| recorded.matches(name, value))
    }

    pub(super) fn check_masked(
        &self,
        check: &PlannedCheck,
        view: Arc<dyn Evidence>,
    ) -> CheckResult {
        let (prepared, names) = (&check.prepared, self.secret_names());
        if names.is_empty() {
            return prepared.check(view);
        }
        let watched = Arc::new(RevealedEvidence::new(view.clone(), names.clone(), Arc::default()));
        let mut checked = prepared.check(watched.clone());
        let args = prepared.plan.args.as_ref().map(Value::all_texts).unwrap_or_default();
        let mut known: Vec<_> = (names.iter())
            .filter_map(|name| Some((name.clone(), self.secret_value(name, &args)?)))
            .collect();
        let mut met = watched.markers_seen();
        let is_written = |value: &str| args.iter().any(|arg| arg.contains(value.trim()));
        let holds_value = known.iter().any(|(name, value)| met.contains(name) && is_written(value));
        let is_ban = is_ban(prepared, &args, &met);
        // A path that contains a secret matches no stored file, so reading it shows no marker.
        met.extend(known.iter().filter(|it| is_ban && is_written(&it.1)).map(|it| it.0.clone()));
        let unknown = met.iter().find(|name| known.iter().all(|it| it.0 != **name));
        // A secret that the check did not meet is left to the run's redactor, if that knows it.
        known.retain(|one| met.contains(&one.0) || !self.redactor.named_values().contains(one));
        let values = Arc::new(Redactor::new(known).unwrap_or_default());
        let passed = checked.result.as_ref().ok().map(|finding| finding.passed);
        let is_in_doubt = !met.is_empty()
            && prepared.plan.command.is_none()
            && if is_ban { passed == Some(true) } else { holds_value };
        let is_plugin = check.check.oracle.contains('/');
        if is_in_doubt && !is_plugin {
            let revealed = RevealedEvidence::new(view, BTreeSet::new(), values.clone());
            match (prepared.check(Arc::new(revealed)).result, unknown) {
                (Ok(real), _) if !real.passed => checked.result = Ok(verdict(&real, is_ban, &met)),
                (_, Some(name)) => checked.result = Err(unverifiable(name)),
                (Ok(real), None) if !is_ban => checked.result = Ok(verdict(&real, is_ban, &met)),
                (Ok(_), None) => {}
                (Err(_), None) => {
                    checked.result =
                        Err(format!("it cannot be made with {} put back", markers(&met)));
                }
            }
        } else if is_in_doubt && holds_value {
            checked.result = Err(format!(
                "it holds a secret's value, and a plugin sees only {}; look for that instead",
                markers(&met)
            ));
        }
        redact_checked(&values, &mut checked);
        checked
    }
}

/// Whether the check forbids or limits some text. A count of the markers themselves does not.
fn is_ban(prepared: &PreparedOracle, texts: &[&str], met: &BTreeSet<String>) -> bool {
    let Some(Value::Object(args)) = &prepared.plan.args else { return false };
    let names_marker =
        |text: &&str| text.contains("redacted") || met.iter().any(|it| text.contains(it));
    let has_ceiling = args.contains_key("max") || args.contains_key("count");
    args.keys().any(|key| !NON_TEXT_ARGS.contains(&key.as_str()))
        && (prepared.plan.traits.contains(&Trait::Absence)
            || has_ceiling && !texts.iter().any(names_marker))
}

fn markers(names: &BTreeSet<String>) -> String {
    names.iter().map(|name| marker(name)).collect::<Vec<_>>().join(", ")
}

fn verdict(real: &Finding, is_ban: bool, met: &BTreeSet<String>) -> Finding {
    let message = match (real.passed, is_ban) {
        (true, _) => "it holds on the secret's value, which is stored as",
        (false, true) => "a secret leaked: the check fails on its value, which is stored as",
        (false, false) => "it fails on the secret's value, which is stored as",
    };
    let Details { path, line, lasting, .. } = real.details.clone();
    let place = path.as_ref().map(|path| format!(", in {path}")).unwrap_or_default();
    Finding {
        passed: real.passed,
        message: format!("{message} {}{place}", markers(met)),
        details: Details { path, line, lasting, ..Details::default() },
    }
}

fn unverifiable(name: &str) -> String {
    format!(
        "{} may hide what it forbids; set {name} to the value that it had in the trial, \
         or run the scenario again",
        marker(name)
    )
}

fn redact_checked(redactor: &Redactor, checked: &mut CheckResult) {
    let said = match &mut checked.result {
        Ok(finding) => words(&mut finding.details).chain([&mut finding.message]).collect(),
        Err(message) => vec![message],
    };
    said.into_iter()
        .chain(paths(&mut checked.reads))
        .for_each(|text| redactor.redact_finding(text));
}

/// A finding may quote its check's arguments, and those may hold a secret.
pub fn redact_findings(redactor: &Redactor, record: &mut TrialRecord) {
    let findings = record.checks.iter_mut().flat_map(|check| {
        words(&mut check.details).chain([&mut check.message]).chain(paths(&mut check.reads))
    });
    findings.chain(&mut record.reason).for_each(|text| redactor.redact_finding(text));
}

fn words(
    Details { path, expected, actual, .. }: &mut Details,
) -> impl Iterator<Item = &mut String> {
    [path, expected, actual].into_iter().flatten()
}

fn paths(reads: &mut [EvidenceRead]) -> impl Iterator<Item = &mut String> {
    reads.iter_mut().filter_map(|read| match read {
        EvidenceRead::Listing { folder: path, .. } | EvidenceRead::File { path, .. } => Some(path),
        _ => None,
    })
}
