//! The tables of scenarios. Under each scenario stand its controls and its proof.

use serde_json::{Value, json};

use super::trials::{Concern, Note, Series, Trials};
use crate::report::finding::findings;
use crate::report::formats::json::joined;
use crate::report::text::{counted, dollars, duration, one_line};
use crate::report::{Reading, proof, wording};
use crate::study::prove::{CheckStatus, ProofVerdict, ScenarioProof};
use crate::verdict::{ScenarioSummary, Verdict};

const GIST_WIDTH: usize = 240;

pub(super) fn lanes<'a>(
    reading: &'a Reading,
    arms: &'a [Reading],
    trials: &mut Trials<'a>,
) -> Value {
    let Reading { run, summary, .. } = reading;
    let as_written = if reading.proof.is_some() { "as written, " } else { "" };
    Value::from_iter(summary.lanes.keys().map(|lane| {
        let all = summary.scenarios.iter().zip(&run.manifest.scenarios);
        let scenarios = all.filter(|(one, _)| one.lane == *lane).map(|(one, planned)| {
            let (result, concern) = unaltered(reading, one, trials);
            json!({
                "id": one.id,
                "title": planned.title,
                "has_trouble": concern != Concern::None || one.tally.passed < one.tally.total(),
                "result": result,
                "controls": controls(reading, one, arms, trials),
                "proof": reading.proof_of(&one.id).map(proved),
            })
        });
        json!({
            "name": lane,
            "verdicts": format!("{as_written}{}", wording::lane(summary, *lane)),
            "scenarios": Value::from_iter(scenarios),
        })
    }))
}

/// What every cell shows, whatever was altered in it.
fn result<'a>(series: &Series<'a>, one: &ScenarioSummary, trials: &mut Trials<'a>) -> Value {
    json!({
        "trials": trials.links(series, 1..=one.bar.trials),
        "passes": wording::passes(&series.reading.summary, one),
        "bound": wording::bound(one),
        "cost": dollars(one.cost_usd),
        "time": duration(one.millis),
    })
}

fn unaltered<'a>(
    reading: &'a Reading,
    one: &'a ScenarioSummary,
    trials: &mut Trials<'a>,
) -> (Value, Concern) {
    let proof = reading.proof_of(&one.id).map(ScenarioProof::verdict);
    let concern = match (one.gate(reading.run.manifest.options.strict), proof) {
        _ if one.is_excused() => Concern::Excused,
        (Verdict::Red, _) => Concern::Red,
        (Verdict::Undecided, _) | (_, Some(ProofVerdict::Undecided)) => Concern::Undecided,
        (_, Some(ProofVerdict::Unproved)) => Concern::Unproved,
        _ => Concern::None,
    };
    let (word, tone) = match proof.filter(|_| one.verdict == Verdict::Green) {
        Some(ProofVerdict::Proved) => ("proved".to_owned(), Verdict::Green),
        doubt => proof::headline(one.verdict, doubt),
    };
    let known_red = one.known_red.as_ref().map(|why| format!("marked known-red: {why}"));
    let found = findings(reading.run.ledger.trials_of(&one.cell));
    let gist = known_red.clone().or_else(|| Some(found.first()?.gist()));
    let note = known_red.map(|text| Note { tone: Verdict::Undecided, text });
    let series = Series { reading, cell: &one.cell, setting: Vec::new(), concern, note };
    let told = json!({
        "word": if one.is_excused() { "known red" } else { &word },
        "tone": if one.is_excused() { json!("expected") } else { json!(tone) },
        "remarks": wording::remarks(one),
        "gist": gist.map(|gist| one_line(&gist, GIST_WIDTH)),
    });
    (joined([result(&series, one, trials), told]), concern)
}

/// One for each run that altered the scenario. A control's later runs are numbered.
fn controls<'a>(
    reading: &Reading,
    base: &ScenarioSummary,
    arms: &'a [Reading],
    trials: &mut Trials<'a>,
) -> Value {
    let mut labels = Vec::new();
    Value::from_iter(arms.iter().filter_map(|arm| {
        let (one, label) = (arm.summary.scenario(&base.id)?, arm.control()?);
        labels.push(label);
        let name = match labels.iter().filter(|earlier| **earlier == label).count() {
            1 => label.to_owned(),
            count => format!("{label}, run {count}"),
        };
        let is_at_fault = reading.faults(arm, &base.id);
        let mut examined = reading.proof.iter().flat_map(|proof| &proof.arms);
        let is_allowed = reading.proof_of(&base.id).is_some_and(|it| it.undecided.is_empty())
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
            setting: vec![name.clone()],
            concern: if is_at_fault { Concern::ShouldBeRed } else { Concern::None },
            note: is_at_fault.then_some(Note { tone: Verdict::Red, text }),
        };
        let word = match one.verdict {
            Verdict::Green if is_at_fault => "not red".to_owned(),
            verdict => verdict.to_string(),
        };
        let told = json!({ "name": name, "word": word, "tone": tone, "effect": effect });
        Some(joined([result(&series, one, trials), told]))
    }))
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
    json!({
        "tone": Verdict::from(proof.verdict()),
        "objections": proof::objections(proof),
        "summary": format!("{red} went red under damage{}", String::from_iter(others)),
        "checks": Value::from_iter(checks),
    })
}
