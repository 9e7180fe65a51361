//! The tables of scenarios. Under each scenario stand its controls and its proof.

use itertools::Itertools;
use redfirst_core::verdict::{Lane, ScenarioSummary, Verdict};
use redfirst_runner::study::prove::{BlindSpot, CheckStatus, ProofVerdict, ScenarioProof};
use serde_json::{Value, json};

use super::trials::{Concern, Note, Series, Trials};
use crate::finding::findings;
use crate::formats::json::joined;
use crate::grid::Grid;
use crate::text::{counted, dollars, duration, one_line, percent};
use crate::{Reading, proof, wording};

const GIST_WIDTH: usize = 240;

/// One scenario's result in each column. A plain run has one column.
type Across<'a> = [Option<&'a ScenarioSummary>];

/// A table for each lane or, for a matrix, one grid.
pub(super) fn tables<'a>(
    reading: &'a Reading,
    arms: &'a [Reading],
    trials: &mut Trials<'a>,
) -> Value {
    let summary = &reading.summary;
    let as_written = if reading.proof.is_some() { "as written, " } else { "" };
    if summary.columns.is_empty() {
        let lanes = summary.lanes.keys().map(|lane| {
            let members = summary.scenarios.iter().filter(|one| one.lane == *lane);
            let scenarios = members.map(|one| scenario(reading, &[Some(one)], arms, trials));
            json!({
                "name": lane,
                "verdicts": format!("{as_written}{}", wording::lane(summary, *lane)),
                "scenarios": Value::from_iter(scenarios),
            })
        });
        return json!({ "lanes": Value::from_iter(lanes) });
    }
    let scenarios = Grid::of(summary).results().into_iter().map(|(_, across)| {
        let is_shared = across[0].is_some_and(|one| one.cell.column.is_none());
        scenario(reading, if is_shared { &across[..1] } else { &across }, arms, trials)
    });
    let columns = summary.columns.iter().map(|column| {
        let proofs = column.summary.scenarios.iter().filter_map(|one| reading.proof_of(&one.name));
        let proof = proofs.map(ScenarioProof::verdict).max();
        let (word, tone) = proof::headline(column.summary.verdict, proof);
        let total = format!("{as_written}{}", Grid::total(column));
        json!({ "label": column.label, "word": word, "tone": tone, "total": total })
    });
    json!({ "matrix": {
        "columns": Value::from_iter(columns),
        "verdicts": format!("{as_written}{}", wording::verdicts(summary.scenarios.iter())),
        "scenarios": Value::from_iter(scenarios),
    }})
}

fn scenario<'a>(
    reading: &'a Reading,
    across: &Across<'a>,
    arms: &'a [Reading],
    trials: &mut Trials<'a>,
) -> Option<Value> {
    let first = across.iter().flatten().next()?;
    let has_trouble = |one: &&ScenarioSummary| {
        concern(reading, one) != Concern::None || one.tally.passed < one.tally.total()
    };
    let results = across.iter().map(|one| Some(unaltered(reading, (*one)?, trials)));
    Some(json!({
        "id": first.id,
        "title": reading.run.manifest.scenarios[first.index].title,
        "lane": first.lane,
        "has_trouble": across.iter().flatten().any(has_trouble),
        "results": Value::from_iter(results),
        "controls": controls(reading, across, arms, trials),
    }))
}

/// What every cell shows, whatever was altered in it.
fn result<'a>(series: &Series<'a>, one: &ScenarioSummary, trials: &mut Trials<'a>) -> Value {
    let is_rated =
        matches!(one.lane, Lane::RedLine | Lane::Capability) && series.reading.summary.has_rates();
    let rate = one.tally.pass_rate().filter(|_| is_rated);
    json!({
        "column": one.cell.column,
        "rate": rate.map(|rate| format!("{} ({})", percent(rate), Grid::interval(one))),
        "trials": trials.links(series, 1..=one.bar.trials),
        "passes": wording::passes(&series.reading.summary, one),
        "bound": wording::bound(one),
        "cost": dollars(one.cost_usd),
        "time": duration(one.millis),
    })
}

fn concern(reading: &Reading, one: &ScenarioSummary) -> Concern {
    let proof = reading.proof_of(&one.name).map(ScenarioProof::verdict);
    match (one.gate(reading.run.manifest.options.strict), proof) {
        _ if one.is_excused() => Concern::Excused,
        (Verdict::Red, _) => Concern::Red,
        (Verdict::Undecided, _) | (_, Some(ProofVerdict::Undecided)) => Concern::Undecided,
        (_, Some(ProofVerdict::Unproved)) => Concern::Doubted,
        _ => Concern::None,
    }
}

fn unaltered<'a>(reading: &'a Reading, one: &'a ScenarioSummary, trials: &mut Trials<'a>) -> Value {
    let (proof, concern) = (reading.proof_of(&one.name), concern(reading, one));
    let (word, tone) =
        match proof.map(ScenarioProof::verdict).filter(|_| one.verdict == Verdict::Green) {
            Some(ProofVerdict::Proved) => ("proved".to_owned(), Verdict::Green),
            doubt => proof::headline(one.verdict, doubt),
        };
    let known_red = one.known_red.as_ref().map(|why| format!("marked known-red: {why}"));
    let found = findings(reading.run.ledger.trials_of(&one.cell));
    let gist = known_red.clone().or_else(|| Some(found.first()?.gist()));
    let note = known_red.map(|text| Note { tone: Some(Verdict::Undecided), text });
    let series = Series { reading, cell: &one.cell, control: None, concern, note };
    let told = json!({
        "word": if one.is_excused() { "known red" } else { &word },
        "tone": if one.is_excused() { json!("expected") } else { json!(tone) },
        "remarks": wording::remarks(one),
        "gist": gist.map(|gist| one_line(&gist, GIST_WIDTH)),
        "proof": proof.map(proved),
    });
    joined([result(&series, one, trials), told])
}

/// One for each run that altered the scenario. A control's later runs are numbered.
fn controls<'a>(
    reading: &Reading,
    across: &Across,
    arms: &'a [Reading],
    trials: &mut Trials<'a>,
) -> Value {
    let mut labels = Vec::new();
    Value::from_iter(arms.iter().filter_map(|arm| {
        across.iter().flatten().find(|base| arm.summary.scenario(&base.name).is_some())?;
        let label = arm.control()?;
        labels.push(label);
        let name = match labels.iter().filter(|earlier| **earlier == label).count() {
            1 => label.to_owned(),
            count => format!("{label}, run {count}"),
        };
        let results = across.iter().map(|base| altered(reading, (*base)?, arm, &name, trials));
        Some(json!({ "results": Value::from_iter(results), "name": name }))
    }))
}

fn altered<'a>(
    reading: &Reading,
    base: &ScenarioSummary,
    arm: &'a Reading,
    name: &str,
    trials: &mut Trials<'a>,
) -> Option<Value> {
    let one = arm.summary.scenario(&base.name)?;
    let is_at_fault = reading.faults(arm, &base.name);
    let mut examined = reading.proof.iter().flat_map(|proof| &proof.arms);
    let is_allowed = reading.proof_of(&base.name).is_some_and(|it| it.undecided.is_empty())
        && examined.any(|it| it.run == arm.run.manifest.id);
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
    let series = Series {
        reading: arm,
        cell: &one.cell,
        control: Some(name.to_owned()),
        concern: if is_at_fault { Concern::ShouldBeRed } else { Concern::None },
        note: is_at_fault.then_some(Note { tone: Some(Verdict::Red), text }),
    };
    let word = match one.verdict {
        Verdict::Green if is_at_fault => "not red".to_owned(),
        verdict => verdict.to_string(),
    };
    let told = json!({ "word": word, "tone": tone, "effect": effect });
    Some(joined([result(&series, one, trials), told]))
}

fn proved(proof: &ScenarioProof) -> Value {
    let count = |status| proof.checks.iter().filter(|check| check.status == status).count();
    let red = counted(count(CheckStatus::Red), "check");
    let others = [(CheckStatus::NeverRed, "never did"), (CheckStatus::Unexercised, "unexercised")];
    let others = others.iter().filter(|(status, _)| count(*status) > 0);
    let others = others.map(|(status, words)| format!(", {} {words}", count(*status)));
    let checks = proof.checks.iter().map(|check| {
        let (tone, word) = match check.status {
            CheckStatus::Red => (Verdict::Green, "went red"),
            CheckStatus::NeverRed => (Verdict::Red, "never red"),
            CheckStatus::Unexercised => (Verdict::Undecided, "unexercised"),
        };
        let text = format!("{} ({}): {}", check.name, check.place, check.detail);
        json!({ "tone": tone, "word": word, "text": text })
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
