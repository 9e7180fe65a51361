//! The tables of scenarios, each with its controls and its proof.

use itertools::Itertools;
use redfirst_core::verdict::{Lane, ScenarioSummary, Verdict};
use redfirst_runner::study::prove::{BlindSpot, CheckStatus, ProofVerdict, ScenarioProof};
use serde_json::{Value, json};

use super::trials::{CellTrials, Page, Relevance};
use crate::finding::findings;
use crate::json_text::merge_objects;
use crate::text::{dollars, duration, one_line, percent, plural};
use crate::{RunView, matrix, proof, wording};

const GIST_WIDTH: usize = 240;

/// One scenario's result in each column. A plain run has one column.
type Row<'a> = [Option<&'a ScenarioSummary>];

/// A table for each lane or, for a matrix, one grid.
pub(super) fn tables(page: &mut Page) -> Value {
    let (view, summary) = (page.view, &page.view.summary);
    let as_written = if view.proof.is_some() { "as written, " } else { "" };
    if summary.columns.is_empty() {
        let lanes = summary.lanes.keys().map(|lane| {
            let members = summary.scenarios.iter().filter(|one| one.lane == *lane);
            let scenarios = members.map(|one| scenario(page, &[Some(one)]));
            json!({
                "name": lane,
                "verdicts": format!("{as_written}{}", wording::lane_verdicts(summary, *lane)),
                "scenarios": Value::from_iter(scenarios),
            })
        });
        return json!({ "lanes": Value::from_iter(lanes) });
    }
    let scenarios = matrix::results(summary).map(|(_, row)| {
        let is_shared = row[0].is_some_and(|one| one.cell.column.is_none());
        scenario(page, if is_shared { &row[..1] } else { &row })
    });
    let columns = summary.columns.iter().map(|column| {
        let proofs = column.summary.scenarios.iter().filter_map(|one| view.proof_of(&one.name));
        let proof = proofs.map(ScenarioProof::verdict).max();
        let (word, tone) = proof::headline(column.summary.verdict, proof);
        let total = format!("{as_written}{}", matrix::total(column));
        json!({ "label": column.label, "word": word, "tone": tone, "total": total })
    });
    json!({ "matrix": {
        "columns": Value::from_iter(columns),
        "verdicts": format!("{as_written}{}", wording::verdicts(&summary.scenarios)),
        "scenarios": Value::from_iter(scenarios),
    }})
}

fn scenario<'a>(page: &mut Page<'a>, row: &Row<'a>) -> Option<Value> {
    let (view, first) = (page.view, row.iter().flatten().next()?);
    let has_trouble = |one: &&ScenarioSummary| {
        relevance(view, one) != Relevance::None || one.tally.passed < one.tally.total()
    };
    let results = row.iter().map(|one| Some(unaltered(page, (*one)?)));
    Some(json!({
        "id": first.id,
        "title": view.run.manifest.scenarios[first.index].title,
        "lane": first.lane,
        "has_trouble": row.iter().flatten().any(has_trouble),
        "results": Value::from_iter(results),
        "controls": controls(page, row),
    }))
}

/// The fields that a scenario's result and a control's result share.
fn result<'a>(page: &mut Page<'a>, group: &CellTrials<'a>, one: &ScenarioSummary) -> Value {
    let is_rated =
        matches!(one.lane, Lane::RedLine | Lane::Capability) && group.view.summary.has_rates();
    let rate = if is_rated { one.tally.pass_rate() } else { None };
    json!({
        "column": one.cell.column,
        "rate": rate.map(|rate| format!("{} ({})", percent(rate), matrix::interval(one))),
        "trials": page.links(group, 1..=one.bar.trials),
        "passes": wording::passes(&group.view.summary, one),
        "bound": wording::failure_bound(one),
        "cost": dollars(one.cost_usd),
        "time": duration(one.millis),
    })
}

fn relevance(view: &RunView, one: &ScenarioSummary) -> Relevance {
    let proof = view.proof_of(&one.name).map(ScenarioProof::verdict);
    match (one.gate(view.run.manifest.options.strict), proof) {
        _ if one.is_known_red() => Relevance::Excused,
        (Verdict::Red, _) => Relevance::Red,
        (Verdict::Undecided, _) | (_, Some(ProofVerdict::Undecided)) => Relevance::Undecided,
        (_, Some(ProofVerdict::Unproved)) => Relevance::Suspect,
        _ => Relevance::None,
    }
}

fn unaltered<'a>(page: &mut Page<'a>, one: &'a ScenarioSummary) -> Value {
    let view = page.view;
    let (proof, relevance) = (view.proof_of(&one.name), relevance(view, one));
    let (word, tone) = match (one.verdict, proof.map(ScenarioProof::verdict)) {
        (Verdict::Green, Some(ProofVerdict::Proved)) => ("proved".to_owned(), Verdict::Green),
        (Verdict::Green, proof) => proof::headline(Verdict::Green, proof),
        (verdict, _) => (verdict.to_string(), verdict),
    };
    let known_red = one.known_red.as_ref().map(|why| format!("marked known-red: {why}"));
    let found = findings(&view.run, &one.cell);
    let gist = known_red.clone().or_else(|| Some(found.first()?.gist()));
    let note = known_red.map(|text| json!({ "tone": Verdict::Undecided, "text": text }));
    let group = CellTrials { view, cell: &one.cell, control: None, relevance, note };
    let fields = json!({
        "word": if one.is_known_red() { "known red" } else { &word },
        "tone": if one.is_known_red() { json!("expected") } else { json!(tone) },
        "remarks": wording::remarks(one),
        "gist": gist.map(|gist| one_line(&gist, GIST_WIDTH)),
        "proof": proof.map(proof_fields),
    });
    merge_objects([result(page, &group, one), fields])
}

/// A row for each control run of the scenario. Later runs of the same control are numbered.
fn controls(page: &mut Page, row: &Row) -> Value {
    let mut labels = Vec::new();
    Value::from_iter(page.arms.iter().filter_map(|arm| {
        row.iter().flatten().find(|base| arm.summary.scenario(&base.name).is_some())?;
        let label = arm.control()?;
        labels.push(label);
        let name = match labels.iter().filter(|earlier| **earlier == label).count() {
            1 => label.to_owned(),
            count => format!("{label}, run {count}"),
        };
        let results = row.iter().map(|base| altered(page, (*base)?, arm, &name));
        Some(json!({ "results": Value::from_iter(results), "name": name }))
    }))
}

fn altered<'a>(
    page: &mut Page<'a>,
    base: &ScenarioSummary,
    arm: &'a RunView,
    name: &str,
) -> Option<Value> {
    let (view, one) = (page.view, arm.summary.scenario(&base.name)?);
    let is_at_fault = view.should_be_red_in(arm, &base.name);
    let mut proof_arms = view.proof.iter().flat_map(|proof| &proof.arms);
    let is_allowed = view.proof_of(&base.name).is_some_and(|it| it.undecided.is_empty())
        && proof_arms.any(|it| it.run == arm.run.manifest.id);
    let (tone, effect) = match (base.verdict, one.verdict) {
        (_, Verdict::Red) if is_at_fault => ("red", "should fail more often"),
        _ if is_at_fault => ("red", "should be red"),
        (_, Verdict::Undecided) => ("undecided", "shows nothing"),
        (Verdict::Green, Verdict::Red) => ("expected", "turned red"),
        (Verdict::Green, Verdict::Green) if is_allowed => ("expected", "may stay green"),
        (Verdict::Green, Verdict::Green) => ("undecided", "passes both ways"),
        (Verdict::Red, _) => ("expected", "red already as written"),
        (Verdict::Undecided, _) => ("undecided", "undecided as written"),
    };
    let text = format!("under this control the scenario is {}, but {effect}", one.verdict);
    let group = CellTrials {
        view: arm,
        cell: &one.cell,
        control: Some(name.to_owned()),
        relevance: if is_at_fault { Relevance::ShouldBeRed } else { Relevance::None },
        note: is_at_fault.then(|| json!({ "tone": Verdict::Red, "text": text })),
    };
    let word = match one.verdict {
        Verdict::Green if is_at_fault => "not red".to_owned(),
        verdict => verdict.to_string(),
    };
    let fields = json!({ "word": word, "tone": tone, "effect": effect });
    Some(merge_objects([result(page, &group, one), fields]))
}

fn proof_fields(proof: &ScenarioProof) -> Value {
    let count = |status| proof.checks.iter().filter(|check| check.status == status).count();
    let red = plural(count(CheckStatus::Red), "check");
    let others = [(CheckStatus::NeverRed, "never did"), (CheckStatus::Unexercised, "unexercised")];
    let others = others.iter().filter(|(status, _)| count(*status) > 0);
    let others = others.map(|(status, words)| format!(", {} {words}", count(*status)));
    let checks = proof.checks.iter().map(|check| {
        let (tone, word) = match check.status {
            CheckStatus::Red => (Verdict::Green, "went red"),
            CheckStatus::NeverRed => (Verdict::Red, "never red"),
            CheckStatus::Unexercised => (Verdict::Undecided, "unexercised"),
        };
        json!({ "tone": tone, "word": word, "text": proof::describe_check(check) })
    });
    let additions = proof.blind_spots.iter().flat_map(|spot| &spot.checks);
    json!({
        "tone": Verdict::from(proof.verdict()),
        "objections": proof::objections(proof),
        "summary": format!("{red} went red under damage{}", String::from_iter(others)),
        "checks": Value::from_iter(checks),
        "blind_spots": Value::from_iter(proof.blind_spots.iter().map(BlindSpot::finding)),
        "additions": Value::from_iter(additions.unique().map(String::as_str)),
        "limits": proof.blind_spot_limits.join("; "),
    })
}
