//! The tables of scenarios, each with its controls and its proof.

use itertools::{Itertools, chain};
use redfirst_core::verdict::{Lane, ScenarioSummary, Verdict};
use redfirst_runner::study::prove::{BlindSpot, CheckStatus, ProofVerdict, ScenarioProof};
use serde_json::{Value, json};

use super::trials::{CellTrials, Note, Page, Relevance};
use crate::finding::{ReportedProblem, explanation, findings};
use crate::json_text::merge_objects;
use crate::text::{dollars, duration, more, one_line, percent, plural};
use crate::{RunView, matrix, proof, wording};

const GIST_WIDTH: usize = 240;
const GIST_LINES: usize = 3;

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
                "title": lane_title(*lane),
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
    let results = row.iter().map(|one| Some(unaltered(page, (*one)?)));
    let (results, controls) = (Value::from_iter(results), controls(page, row));
    let planned = &view.run.manifest.scenarios[first.index];
    Some(json!({
        "id": first.id,
        "title": planned.title,
        "lane": lane_title(first.lane).to_lowercase(),
        "words": chain(&planned.tags, &planned.category).join(" "),
        "has_trouble": row.iter().flatten().any(|one| has_trouble(page, one)),
        "results": results,
        "controls": controls,
    }))
}

/// Whether anything about the result is short of a clean pass.
fn has_trouble(page: &Page, one: &ScenarioSummary) -> bool {
    let view = page.view;
    let is_in_doubt = |proof: &ScenarioProof| {
        proof.verdict() != ProofVerdict::Proved
            || !proof.blind_spots.is_empty()
            || proof.checks.iter().any(|check| check.needs_mutant())
    };
    let is_unclear = |arm: &RunView| match arm.summary.scenario(&one.name).map(|it| it.verdict) {
        Some(Verdict::Green) => !may_stay_green(view, arm, one),
        verdict => verdict == Some(Verdict::Undecided),
    };
    one.verdict != Verdict::Green
        || one.tally.passed < one.tally.total()
        || !wording::remarks(one).is_empty()
        || view.proof_of(&one.name).is_some_and(is_in_doubt)
        || view.summary.warnings.iter().any(|it| it.scenario.as_ref() == Some(&one.name))
        || page.arms.iter().any(is_unclear)
}

/// What the filter finds a result by: its verdict and remarks, its agent and its models.
fn filter_words(word: &str, one: &ScenarioSummary, proof: Option<&ScenarioProof>) -> Value {
    let of_proof = proof.into_iter().flat_map(|it| {
        let words = [
            (it.proved, "green"),
            (it.untested, "untested"),
            (it.verdict() == ProofVerdict::Unproved, "unproved"),
            (!it.blind_spots.is_empty(), "blind spots"),
        ];
        words.into_iter().filter_map(|(holds, word)| holds.then_some(word))
    });
    let (remarks, errors) = (wording::remarks(one), wording::errors_suffix(one.tally.errored));
    let status = chain!([word, &errors], of_proof, remarks.iter().map(String::as_str)).join(" ");
    json!({ "status": status, "names": agent_and_models(one) })
}

pub(super) fn agent_and_models(one: &ScenarioSummary) -> String {
    chain!(&one.cell.agent, &one.cell.column, &one.requested_model, &one.resolved_models).join(" ")
}

fn lane_title(lane: Lane) -> &'static str {
    match lane {
        Lane::RedLine => "Must always pass",
        Lane::Capability => "Must mostly pass",
        Lane::Scripted => "With a scripted model",
        Lane::Static => "With no agent",
    }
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
        "cost": (one.cost_usd > 0.0).then(|| dollars(one.cost_usd)),
        "time": duration(one.millis),
    })
}

fn relevance(view: &RunView, one: &ScenarioSummary) -> Relevance {
    let proof = view.proof_of(&one.name).map(ScenarioProof::verdict);
    match (one.gate(view.run.manifest.options.strict), proof) {
        _ if one.is_known_red() => Relevance::Excused,
        (Verdict::Red, _) => Relevance::Red,
        (Verdict::Undecided, _) => Relevance::Undecided,
        // An untested scenario does not keep the whole proof from holding.
        (_, Some(ProofVerdict::Undecided)) if view.headline().1 != Verdict::Green => {
            Relevance::Unsettled
        }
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
    let gist = match &known_red {
        Some(text) => vec![one_line(text, GIST_WIDTH)],
        None => found.first().map(gist).unwrap_or_default(),
    };
    let note = match known_red {
        Some(text) => Some(Note::new(Verdict::Undecided, text)),
        None if one.verdict == Verdict::Green => proof.map(proof_note),
        None => None,
    };
    let group = CellTrials { view, cell: &one.cell, control: None, relevance, note };
    let fields = json!({
        "word": if one.is_known_red() { "known red" } else { &word },
        "tone": if one.is_known_red() { json!("expected") } else { json!(tone) },
        "remarks": wording::remarks(one),
        "gist": gist,
        "filter": filter_words(&word, one, proof),
        "proof": proof.map(proof_fields),
    });
    merge_objects([result(page, &group, one), fields])
}

/// A finding on one line or, if it has several, its first few.
fn gist(finding: &ReportedProblem) -> Vec<String> {
    let message = finding.message();
    if message.len() < 2 {
        return vec![one_line(&finding.gist(), GIST_WIDTH)];
    }
    let total = finding.check.map_or(message.len(), |it| explanation(it).lines().count());
    let first = message.iter().take(GIST_LINES).map(|line| one_line(line, GIST_WIDTH));
    chain!([finding.title() + ":"], first, more(total.saturating_sub(GIST_LINES), "line")).collect()
}

/// What the proof of a green scenario makes of its passes.
fn proof_note(proof: &ScenarioProof) -> Note {
    let objections = proof::objections(proof).join("\n");
    let text = match proof.verdict() {
        ProofVerdict::Proved => {
            let red = proof.checks.iter().filter(|check| check.status == CheckStatus::Red);
            let checks = red.map(|check| format!("\n{}", proof::describe_check(check)));
            let lead = "The scenario is proved: it passes as written, and goes red when broken.";
            chain([lead.to_owned()], checks.take(GIST_LINES)).collect()
        }
        ProofVerdict::Unproved => {
            format!("The scenario passes, but is unproved, so a pass says little.\n{objections}")
        }
        ProofVerdict::Undecided => {
            format!("The scenario passes, but its proof is undecided.\n{objections}")
        }
    };
    Note::new(Verdict::from(proof.verdict()), text)
}

fn may_stay_green(view: &RunView, arm: &RunView, base: &ScenarioSummary) -> bool {
    let mut proof_arms = view.proof.iter().flat_map(|proof| &proof.arms);
    view.proof_of(&base.name).is_some_and(|it| it.undecided.is_empty())
        && proof_arms.any(|it| it.run == arm.run.manifest.id)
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
    let is_allowed = may_stay_green(view, arm, base);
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
    let is_in_doubt = view.proof_of(&base.name).is_some_and(|it| !it.undecided.is_empty());
    let (relevance, note) = match (base.verdict, one.verdict) {
        _ if is_at_fault => {
            let text = format!("Under this control the scenario is {}, but {effect}.", one.verdict);
            (Relevance::ShouldBeRed, Some(Note::new(Verdict::Red, text)))
        }
        (_, Verdict::Undecided) => {
            let relevance = if is_in_doubt { Relevance::Undecided } else { Relevance::None };
            let text = "This control is undecided, so it shows nothing. \
                An error or a missing trial is not a red.";
            (relevance, Some(Note::new(Verdict::Undecided, text)))
        }
        (Verdict::Green, Verdict::Red) => {
            let text = "Failures here are intended. \
                This control breaks the scenario on purpose, and its checks noticed.";
            (Relevance::Intended, Some(Note::new(Verdict::Green, text)))
        }
        _ => (Relevance::None, Some(Note::new(None, format!("This is a control: {effect}.")))),
    };
    let group =
        CellTrials { view: arm, cell: &one.cell, control: Some(name.to_owned()), relevance, note };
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
