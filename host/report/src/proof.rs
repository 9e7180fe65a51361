//! What every format says about a proof, as plain text or JSON.

use redfirst_core::verdict::Verdict;
use redfirst_runner::study::prove::{CheckProof, Proof, ProofVerdict, ScenarioProof};
use serde_json::{Value, json};

use crate::json_text::merge_objects;
use crate::text::{one_line, plural, serde_name};

pub(super) const DETAIL_WIDTH: usize = 600;
pub(super) const UNTESTED: &str = "nothing of it was seen to go red; add `mutants` or a control";

/// One scenario's proof, for the JSON of one of its trials.
pub(super) fn to_json(proof: &ScenarioProof) -> Value {
    merge_objects([json!({ "verdict": proof.verdict() }), json!(proof)])
}

/// A run's result in a word or two, and the verdict that gives it its colour. If there is a proof
/// and it did not hold, the words never include `green`.
pub(super) fn headline(run: Verdict, proof: Option<ProofVerdict>) -> (String, Verdict) {
    let Some(proof) = proof else { return (run.to_string(), run) };
    let tone = Verdict::from(proof);
    let words =
        if tone == Verdict::Undecided { "proof undecided".into() } else { serde_name(proof) };
    let is_unproved_green = run == Verdict::Green && tone != Verdict::Green;
    (if is_unproved_green { words } else { format!("{run}, {words}") }, tone.max(run))
}

/// Why the scenario is not proved, as plain text.
pub(super) fn objections(proof: &ScenarioProof) -> Vec<String> {
    let findings =
        proof.findings.iter().map(|it| format!("{}: {}", serde_name(it.kind), it.detail));
    let doubts = proof.undecided.iter().map(|why| format!("undecided: {why}"));
    let untested = proof.untested.then(|| format!("untested: {UNTESTED}"));
    findings.chain(doubts).chain(untested).map(|line| one_line(&line, DETAIL_WIDTH)).collect()
}

/// The objections to every scenario, each prefixed with the scenario's id.
pub(super) fn all_objections(proof: &Proof) -> impl Iterator<Item = String> {
    (proof.scenarios.iter())
        .flat_map(|one| objections(one).into_iter().map(|line| format!("{}: {line}", one.id)))
}

pub(super) fn describe_check(check: &CheckProof) -> String {
    format!("{} ({}): {}", check.name, check.place, check.detail)
}

/// Such as `3 proved, 1 unproved`.
pub(super) fn counts(proof: &Proof) -> String {
    let count = |wanted: fn(&&ScenarioProof) -> bool| proof.scenarios.iter().filter(wanted).count();
    let mut parts = vec![format!("{} proved", count(|one| one.proved))];
    let others = [
        (count(|one| one.verdict() == ProofVerdict::Unproved), "unproved"),
        (count(|one| one.verdict() == ProofVerdict::Undecided && !one.untested), "undecided"),
        (count(|one| one.untested), "untested"),
        (count(|one| one.known_red.is_some()), "known-red"),
    ];
    parts.extend(others.iter().filter(|it| it.0 > 0).map(|(n, word)| format!("{n} {word}")));
    let unexercised =
        proof.scenarios.iter().flat_map(|one| &one.checks).filter(|it| it.needs_mutant()).count();
    parts.extend((unexercised > 0).then(|| plural(unexercised, "check") + " unexercised"));
    parts.extend((proof.spend_usd > 0.0).then(|| format!("${:.2} in all", proof.spend_usd)));
    parts.extend((proof.reused > 0).then(|| plural(proof.reused, "trial") + " reused"));
    parts.extend(proof.partial.map(|partial| format!("partial ({})", serde_name(partial))));
    parts.join(", ")
}
