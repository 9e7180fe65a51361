//! What `prove` prints: each scenario with what needs action, and the altered runs.

use std::fmt::Write;
use std::path::Path;

use anstyle::Style;
use itertools::Itertools;
use redfirst_core::evidence::StoredRun;
use redfirst_core::verdict::{Lane, Summary, Verdict};
use redfirst_runner::study::prove::{
    Arm, ArmKind, CheckStatus, Effect, Proof, ProofVerdict, Row, ScenarioProof,
};

use super::blind_spots::{Common, advice};
use super::summary::{INDENT, aside};
use crate::formats::annotations;
use crate::markdown_text::inline;
use crate::output::{is_verbose, print, print_exact, print_json};
use crate::proof::{DETAIL_WIDTH, UNTESTED, counts, describe_check};
use crate::style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::text::{escape, one_line, paragraphs, plural, serde_name, short_list, table};
use crate::wording::{self, errors_suffix};

const PRESENCE_ONLY: &str = "checks presence only";

pub fn print_proof(base: &StoredRun, proof: &Proof, root: &Path, json: bool) {
    if json {
        return print_json(proof);
    }
    let summary = &Summary::of(&base.manifest, &base.ledger);
    print_exact(&annotations::for_github(base, summary, Some(root)));
    print(&text(base, summary, proof, None));
}

/// The run's own summary comes first only if something in it needs a look. `name` is as for that.
pub fn text(base: &StoredRun, summary: &Summary, proof: &Proof, name: Option<&str>) -> String {
    let is_clean = summary.scenarios.iter().all(|one| {
        one.verdict == Verdict::Green && !one.tally.is_flaky() && one.skipped.is_empty()
    });
    let has_summary = is_verbose() || !is_clean || summary.verdict != Verdict::Green;
    let mut blocks = vec![match has_summary {
        true => vec![super::summary::text(base, summary, name)],
        false => wording::warning_lines(summary).map(|line| paint(YELLOW, &line)).collect(),
    }];
    if is_verbose() {
        blocks.push(proof.scenarios.iter().map(|one| scenario(one).trim_end().into()).collect());
    } else {
        blocks.extend(briefly(summary, proof));
    }
    let arms = proof.arms.iter().filter(|arm| is_verbose() || !is_told_in_rows(arm));
    blocks.extend(arms.map(|arm| vec![arm_text(arm).trim().to_owned()]));
    let verdict =
        paint(style::of_verdict(proof.verdict.into()), &serde_name(proof.verdict).to_uppercase());
    let mut essentials = if has_summary { Vec::new() } else { wording::essentials(base, summary) };
    // The proof's own totals take the place of its first run's.
    essentials.retain(|it| !it.starts_with('$') && !it.ends_with(" reused"));
    blocks.push(vec![format!("{verdict}: {}{}", counts(proof), aside(essentials))]);
    paragraphs(blocks)
}

fn is_told_in_rows(arm: &Arm) -> bool {
    arm.kind == ArmKind::Control
        && arm.f1.is_none()
        && arm.scenarios.iter().all(|row| row.effect == Effect::Flipped)
}

/// A row for each scenario with what needs action under it, and then what most of them share.
fn briefly(summary: &Summary, proof: &Proof) -> [Vec<String>; 2] {
    let common = Common::of(&proof.scenarios);
    let row = |one: &ScenarioProof| {
        let red = one.checks.iter().filter(|it| it.status == CheckStatus::Red).count();
        let arms = proof.arms.iter().filter(|arm| is_told_in_rows(arm));
        let controls = arms.flat_map(|arm| {
            let own = arm.scenarios.iter().filter(|row| row.id == one.id);
            own.map(|row| format!("{}{}", arm.label, &row.label()[row.id.len()..]))
        });
        let (controls, run) = (short_list(controls), summary.scenario(&one.id));
        let parts = [
            run.filter(|it| it.lane == Lane::Scripted).map(|_| "scripted".into()),
            (red > 0).then(|| format!("{} can fail", plural(red, "check"))),
            (!controls.is_empty()).then(|| format!("red under {controls}")),
            one.presence_only.then(|| PRESENCE_ONLY.into()),
        ];
        vec![
            badge(one),
            paint(BOLD, &one.id),
            paint(PLAIN, &parts.into_iter().flatten().join("; ")),
        ]
    };
    let rows = table(proof.scenarios.iter().map(row)).into_iter().zip(&proof.scenarios);
    let lines =
        rows.flat_map(|(row, one)| [vec![row], objections(one), common.rest_of(one)].concat());
    [lines.collect(), common.lines()]
}

fn badge(proof: &ScenarioProof) -> String {
    match proof.verdict() {
        ProofVerdict::Proved if proof.known_red.is_some() => paint(DIM, "KNOWN RED"),
        _ if proof.untested => paint(YELLOW, "UNTESTED"),
        verdict => paint(style::of_verdict(verdict.into()), &serde_name(verdict).to_uppercase()),
    }
}

fn line(style: Style, label: &str, detail: &str) -> String {
    format!("{INDENT}{} {}", paint(style, label), escape(&one_line(detail, DETAIL_WIDTH)))
}

fn objections(proof: &ScenarioProof) -> Vec<String> {
    let untried = proof.checks.iter().filter(|it| it.needs_mutant());
    let untried = untried.map(|it| line(YELLOW, "unexercised:", &describe_check(it)));
    let findings =
        proof.findings.iter().map(|it| line(RED, &format!("{}:", serde_name(it.kind)), &it.detail));
    let doubts = proof.undecided.iter().map(|why| line(YELLOW, "undecided:", why));
    let untested = proof.untested.then(|| line(YELLOW, "not proved:", UNTESTED));
    let known = proof.known_red.iter().map(|reason| line(DIM, "set aside:", reason));
    untried.chain(findings).chain(doubts).chain(untested).chain(known).collect()
}

/// All that the proof found of one scenario.
pub fn scenario(proof: &ScenarioProof) -> String {
    let remark = if proof.presence_only {
        paint(DIM, &format!("   {PRESENCE_ONLY}"))
    } else {
        String::new()
    };
    let mut lines = vec![format!("{}  {}{remark}", badge(proof), paint(BOLD, &proof.id))];
    for check in &proof.checks {
        match check.status {
            CheckStatus::Red => lines.push(line(GREEN, "went red:", &describe_check(check))),
            CheckStatus::Unexercised if !check.needs_mutant() => {
                lines.push(line(DIM, "unexercised:", &describe_check(check)));
            }
            _ => {}
        }
    }
    lines.extend(objections(proof));
    lines.extend(proof.blind_spots.iter().map(|spot| line(DIM, "blind spot:", spot.finding())));
    let checks = proof.blind_spots.iter().flat_map(|spot| &spot.checks).unique();
    lines.extend(checks.map(|check| format!("{INDENT}{}", advice(check))));
    if !proof.blind_spot_limits.is_empty() {
        lines.push(line(DIM, "blind spots may remain:", &proof.blind_spot_limits.join("; ")));
    }
    lines.join("\n") + "\n"
}

pub fn arm_text(arm: &Arm) -> String {
    let noun = if arm.kind == ArmKind::Control { "control " } else { "" };
    let mut text = format!("\n{}", paint(BOLD, &format!("{noun}{}", arm.label)));
    if is_verbose() {
        text += &paint(DIM, &format!("   run {}, beside {}", arm.run, arm.baseline));
    }
    text.push('\n');
    if arm.kind == ArmKind::Revision {
        let commit = arm.label.rsplit(' ').next().unwrap_or_default();
        // Markdown, to paste into a pull request.
        text += &format!("\n| Scenario | At {commit} | Now |\n|---|---|---|\n");
        for row in &arm.scenarios {
            let [then, now] = [row.altered, row.unaltered].map(|side| {
                let errors = errors_suffix(side.errored);
                format!("{}, {}/{} passed{errors}", side.verdict, side.passed, side.trials)
            });
            let _ = writeln!(text, "| {} | {then} | {now} |", escape(&inline(&row.label())));
        }
        return text;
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
            let named = if is_verbose() { ids.join(", ") } else { short_list(&ids) };
            let _ = writeln!(text, "  {label} ({}): {}", ids.len(), escape(&named));
        }
    }
    if let Some([before, after]) = arm.f1 {
        let _ = writeln!(text, "  F1 goes from {before:.3} to {after:.3}");
    }
    text
}
