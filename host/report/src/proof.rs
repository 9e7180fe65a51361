//! What `prove` prints: each check beside the damage that turned it red, and each broken run.

use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use redfirst_core::evidence::StoredRun;
use redfirst_core::model::Variant;
use redfirst_core::verdict::{Summary, Verdict};
use redfirst_runner::study::prove::{
    Arm, CheckStatus, Effect, Proof, ProofVerdict, Row, ScenarioProof,
};
use serde_json::{Value, json};

use super::formats::json::joined;
use super::formats::markdown::inline;
use super::style::{BOLD, DIM, GREEN, RED, YELLOW, paint};
use super::text::{name_of, one_line};
use super::{counted, harmless, print, print_json, print_run, style};

const INDENT: &str = "       ";
const DETAIL_WIDTH: usize = 600;
const BLIND_SPOT_WIDTH: usize = 2000;

/// One scenario's proof, beside one of its trials.
pub(super) fn told(proof: &ScenarioProof) -> Value {
    joined([json!({ "verdict": proof.verdict() }), json!(proof)])
}

pub fn print_proof(base: &StoredRun, proof: &Proof, root: &Path, json: bool) {
    if json {
        return print_json(proof);
    }
    print_run(base, &Summary::of(&base.manifest, &base.ledger), Some(root), false);
    print(&text(proof));
}

/// For a terminal, to follow the run's summary.
pub(super) fn text(proof: &Proof) -> String {
    let mut text = String::from("\n");
    for (position, one) in proof.scenarios.iter().enumerate() {
        evidence(&mut text, one);
        // The cases of one file tend to share theirs.
        let is_twin = |other: &&ScenarioProof| other.blind_spots == one.blind_spots;
        let twin = proof.scenarios[..position].iter().find(is_twin);
        blind_spots(&mut text, one, twin.filter(|_| !one.blind_spots.is_empty()));
    }
    proof.arms.iter().for_each(|arm| text += &arm_text(arm));
    let verdict =
        paint(style::of_verdict(proof.verdict.into()), &name_of(proof.verdict).to_uppercase());
    format!("{text}\n{verdict}: {}\n", tally(proof))
}

/// A run's result in a word or two, and the verdict whose colour it takes. It has no `green` in it
/// unless the proof, if there is one, held.
pub(super) fn headline(run: Verdict, proof: Option<ProofVerdict>) -> (String, Verdict) {
    let Some(proof) = proof else { return (run.to_string(), run) };
    let tone = Verdict::from(proof);
    let words = if tone == Verdict::Undecided { "proof undecided".into() } else { name_of(proof) };
    let is_belied = run == Verdict::Green && tone != Verdict::Green;
    (if is_belied { words } else { format!("{run}, {words}") }, tone.max(run))
}

/// Why the scenario is not proved, as plain text.
pub(super) fn objections(proof: &ScenarioProof) -> Vec<String> {
    let findings = proof.findings.iter().map(|it| format!("{}: {}", name_of(it.kind), it.detail));
    let doubts = proof.undecided.iter().map(|why| format!("undecided: {why}"));
    findings.chain(doubts).map(|line| one_line(&line, DETAIL_WIDTH)).collect()
}

/// Those of every scenario, each after its id.
pub(super) fn all_objections(proof: &Proof) -> impl Iterator<Item = String> {
    (proof.scenarios.iter())
        .flat_map(|one| objections(one).into_iter().map(|line| format!("{}: {line}", one.id)))
}

pub fn print_arm(arm: &Arm) {
    print(&arm_text(arm));
}

pub(super) fn scenario(text: &mut String, proof: &ScenarioProof) {
    evidence(text, proof);
    blind_spots(text, proof, None);
}

fn blind_spots(text: &mut String, proof: &ScenarioProof, twin: Option<&ScenarioProof>) {
    let mut line = |label: &str, detail: &str| {
        let _ = writeln!(text, "{INDENT}{} {}", paint(DIM, label), harmless(detail));
    };
    if let Some(twin) = twin {
        line("blind spots:", &format!("the same as {}", twin.id));
    } else {
        let spots = proof.blind_spots.iter();
        spots.clone().for_each(|it| line("blind spot:", &one_line(it.finding(), BLIND_SPOT_WIDTH)));
        // To be pasted, so never cut.
        spots
            .flat_map(|spot| &spot.checks)
            .unique()
            .for_each(|check| line("add the check:", check));
    }
    if !proof.blind_spot_limits.is_empty() {
        let limits = one_line(&proof.blind_spot_limits.join("; "), DETAIL_WIDTH);
        line("blind spots may remain:", &limits);
    }
}

fn evidence(text: &mut String, proof: &ScenarioProof) {
    let (style, badge) = match proof.verdict() {
        ProofVerdict::Proved if proof.known_red.is_some() => (DIM, "KNOWN RED".into()),
        verdict => (style::of_verdict(verdict.into()), name_of(verdict).to_uppercase()),
    };
    let remark =
        if proof.presence_only { paint(DIM, "   checks presence only") } else { String::new() };
    let _ = writeln!(text, "  {}  {}{remark}", paint(style, &badge), paint(BOLD, &proof.id));
    let mut line = |style, label: &str, detail: &str| {
        let detail = one_line(detail, DETAIL_WIDTH);
        let _ = writeln!(text, "{INDENT}{} {}", paint(style, label), harmless(&detail));
    };
    for check in &proof.checks {
        let what = format!("{} ({}): {}", check.name, check.place, check.detail);
        match check.status {
            CheckStatus::Red => line(GREEN, "went red:", &what),
            CheckStatus::Unexercised => line(YELLOW, "unexercised:", &what),
            CheckStatus::NeverRed => {}
        }
    }
    proof.findings.iter().for_each(|it| line(RED, &format!("{}:", name_of(it.kind)), &it.detail));
    proof.undecided.iter().for_each(|why| line(YELLOW, "undecided:", why));
    proof.known_red.iter().for_each(|reason| line(DIM, "set aside:", reason));
}

fn arm_text(arm: &Arm) -> String {
    let variant = arm.variant();
    let noun = if let Variant::Control(_) = variant { "control " } else { "" };
    let mut text = format!(
        "\n{}   {}\n",
        paint(BOLD, &format!("{noun}{}", arm.label)),
        paint(DIM, &format!("run {}, beside {}", arm.run, arm.baseline))
    );
    if let Variant::Revision(commit) = variant {
        return text + &table(arm, &commit);
    }
    let groups = [
        (Effect::Flipped, "turned red"),
        (Effect::PassesBothWays, "pass both ways"),
        (Effect::RedAlready, "red already"),
        (Effect::Undecided, "undecided"),
    ];
    for (effect, label) in groups {
        let rows = arm.scenarios.iter().filter(|row| row.effect == effect);
        let ids: Vec<_> = rows.map(Row::label).collect();
        if !ids.is_empty() {
            let _ = writeln!(text, "  {label} ({}): {}", ids.len(), harmless(&ids.join(", ")));
        }
    }
    if let Some([before, after]) = arm.f1 {
        let _ = writeln!(text, "  F1 goes from {before:.3} to {after:.3}");
    }
    text
}

/// Markdown, to paste into a pull request.
fn table(arm: &Arm, revision: &str) -> String {
    let mut text = format!("\n| Scenario | At {revision} | Now |\n|---|---|---|\n");
    for row in &arm.scenarios {
        let [then, now] = [row.altered, row.unaltered].map(|side| {
            let errors = (side.errored > 0).then(|| counted(side.errored as usize, "error"));
            let errors = errors.map(|errors| format!(", {errors}")).unwrap_or_default();
            format!("{}, {}/{} passed{errors}", side.verdict, side.passed, side.trials)
        });
        let _ = writeln!(text, "| {} | {then} | {now} |", harmless(&inline(&row.label())));
    }
    text
}

/// Such as `3 proved, 1 unproved`.
pub(super) fn tally(proof: &Proof) -> String {
    let count = |wanted: &dyn Fn(&ScenarioProof) -> bool| {
        proof.scenarios.iter().filter(|one| wanted(one)).count()
    };
    let mut parts = vec![format!("{} proved", count(&|one| one.proved))];
    let others = [
        (count(&|one| one.verdict() == ProofVerdict::Unproved), "unproved"),
        (count(&|one| one.verdict() == ProofVerdict::Undecided), "undecided"),
        (count(&|one| one.known_red.is_some()), "known-red"),
    ];
    parts
        .extend(others.iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}")));
    let unexercised = proof.scenarios.iter().map(|one| one.unexercised.len()).sum();
    parts.extend((unexercised > 0).then(|| counted(unexercised, "check") + " unexercised"));
    parts.extend((proof.spend_usd > 0.0).then(|| format!("${:.2} in all", proof.spend_usd)));
    parts.extend(proof.partial.map(|partial| format!("partial ({})", name_of(partial))));
    parts.join(", ")
}
