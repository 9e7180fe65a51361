//! What `prove` prints: each check beside the damage that turned it red, and each broken run.

use std::fmt::Write;
use std::path::Path;

use super::style::{BOLD, DIM, GREEN, RED, YELLOW, paint};
use super::text::{name_of, one_line};
use super::{counted, harmless, print, print_json, print_run};
use crate::evidence::StoredRun;
use crate::prove::{Arm, ArmKind, CheckStatus, Effect, Proof, ProofVerdict, ScenarioProof};
use crate::verdict::Summary;

const INDENT: &str = "       ";
const DETAIL_WIDTH: usize = 600;

pub fn print_proof(base: &StoredRun, proof: &Proof, root: &Path, json: bool) {
    if json {
        return print_json(proof);
    }
    print_run(base, &Summary::of(&base.manifest, &base.ledger), Some(root), false);
    let mut text = String::from("\n");
    proof.scenarios.iter().for_each(|one| scenario(&mut text, one));
    proof.arms.iter().for_each(|arm| text += &arm_text(arm));
    print(&(text + &closing(proof)));
}

pub fn print_arm(arm: &Arm) {
    print(&arm_text(arm));
}

fn scenario(text: &mut String, proof: &ScenarioProof) {
    let (style, badge) = match proof.verdict() {
        ProofVerdict::Proved if proof.known_red.is_some() => (DIM, "KNOWN RED"),
        ProofVerdict::Proved => (GREEN.bold(), "PROVED"),
        ProofVerdict::Unproved => (RED.bold(), "UNPROVED"),
        ProofVerdict::Undecided => (YELLOW.bold(), "UNDECIDED"),
    };
    let remark =
        if proof.presence_only { paint(DIM, "   checks presence only") } else { String::new() };
    let _ = writeln!(text, "  {}  {}{remark}", paint(style, badge), paint(BOLD, &proof.id));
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
    proof
        .findings
        .iter()
        .for_each(|finding| line(RED, &format!("{}:", name_of(finding.kind)), &finding.detail));
    proof.undecided.iter().for_each(|why| line(YELLOW, "undecided:", why));
    proof.known_red.iter().for_each(|reason| line(DIM, "set aside:", reason));
}

fn arm_text(arm: &Arm) -> String {
    let title = if arm.kind == ArmKind::Control {
        format!("control {}", arm.label)
    } else {
        arm.label.clone()
    };
    let mut text = format!(
        "\n{}   {}\n",
        paint(BOLD, &title),
        paint(DIM, &format!("run {}, beside {}", arm.run, arm.baseline))
    );
    if arm.kind == ArmKind::Revision {
        return text + &table(arm);
    }
    let groups = [
        (Effect::Flipped, "turned red"),
        (Effect::PassesBothWays, "pass both ways"),
        (Effect::RedAlready, "red already"),
        (Effect::Undecided, "undecided"),
    ];
    for (effect, label) in groups {
        let ids: Vec<_> = arm
            .scenarios
            .iter()
            .filter(|row| row.effect == effect)
            .map(|row| row.id.as_str())
            .collect();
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
fn table(arm: &Arm) -> String {
    let revision = arm.label.strip_prefix("against ").unwrap_or(&arm.label);
    let mut text = format!("\n| Scenario | At {revision} | Now |\n|---|---|---|\n");
    for row in &arm.scenarios {
        let [then, now] = [row.altered, row.unaltered].map(|side| {
            let errors = if side.errored > 0 {
                format!(", {}", counted(side.errored as usize, "error"))
            } else {
                String::new()
            };
            format!("{}, {}/{} passed{errors}", side.verdict, side.passed, side.trials)
        });
        let _ =
            writeln!(text, "| {} | {then} | {now} |", harmless(&super::markdown::inline(&row.id)));
    }
    text
}

fn closing(proof: &Proof) -> String {
    let count = |wanted: &dyn Fn(&ScenarioProof) -> bool| {
        proof.scenarios.iter().filter(|one| wanted(one)).count()
    };
    let mut parts = vec![format!("{} proved", count(&|one| one.proved))];
    let others = [
        (count(&|one| one.verdict() == ProofVerdict::Unproved), "unproved"),
        (count(&|one| one.verdict() == ProofVerdict::Undecided), "undecided"),
        (count(&|one| one.known_red.is_some()), "known-red"),
    ];
    parts.extend(
        others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{count} {word}")),
    );
    let unexercised = proof.scenarios.iter().map(|one| one.unexercised.len()).sum();
    parts.extend(
        (unexercised > 0).then(|| format!("{} unexercised", counted(unexercised, "check"))),
    );
    parts.extend((proof.spend_usd > 0.0).then(|| format!("${:.2} in all", proof.spend_usd)));
    parts.extend(proof.partial.map(|partial| format!("partial ({})", name_of(partial))));
    let style = match proof.verdict {
        ProofVerdict::Proved => GREEN,
        ProofVerdict::Unproved => RED,
        ProofVerdict::Undecided => YELLOW,
    };
    format!(
        "\n{}: {}\n",
        paint(style.bold(), &name_of(proof.verdict).to_uppercase()),
        parts.join(", ")
    )
}
