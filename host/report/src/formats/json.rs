//! The JSON document of a run. Fields may be added, never changed.

use redfirst_core::diagnostic::{Diagnostic, Place};
use redfirst_core::evidence::{CheckRecord, FORMAT, StoredRun, TrialRecord};
use redfirst_core::verdict::{CheckTally, ColumnSummary, ScenarioSummary, Summary};
use redfirst_runner::study::prove::Proof;
use serde_json::{Value, json};

use crate::json_text::merge_objects;
use crate::{study, wording};

pub fn document(run: &StoredRun, summary: &Summary) -> Value {
    if let Some(report) = study::report(run, summary) {
        return report.document;
    } else if summary.columns.is_empty() {
        return of_one_cell(run, summary);
    }
    let cells = summary.columns.iter().map(|ColumnSummary { label, agent, model, summary }| {
        merge_objects([
            json!({ "cell": label, "agent": agent, "model": model }),
            of_one_cell(run, summary),
        ])
    });
    json!({
        "format": FORMAT,
        "run": run.manifest.id,
        "dir": run.dir.to_string_lossy(),
        "verdict": summary.verdict,
        "partial": summary.partial,
        "spend_usd": summary.spend_usd,
        "reused": summary.reused(),
        "cached_share": summary.cached_share,
        "cells": Value::from_iter(cells),
    })
}

fn of_one_cell(run: &StoredRun, summary: &Summary) -> Value {
    let (manifest, conditions) = (&run.manifest, &run.ledger.conditions);
    let breaches = manifest.breaches.iter().map(|Diagnostic { message, remedy, place }| {
        let (file, line) = place.as_ref().map(position).unzip();
        json!({ "message": message, "remedy": remedy, "file": file, "line": line })
    });
    let collisions = summary
        .collisions
        .iter()
        .map(|(it, trials)| json!({ "wanted": it.wanted, "used": it.used, "trials": trials }));
    let scenarios = summary.scenarios.iter().map(|one| scenario(run, one));
    json!({
        "format": FORMAT,
        "run": manifest.id,
        "dir": run.dir.to_string_lossy(),
        "verdict": summary.verdict,
        "proof": Proof::of(run),
        "partial": summary.partial,
        "partial_reason": wording::partial_reason(run, summary),
        "kind": manifest.kind,
        "started": manifest.started,
        "date": manifest.date,
        "seed": manifest.seed,
        "shards": manifest.shards,
        "control": manifest.control,
        "sources": manifest.sources,
        "sandbox": conditions.sandbox.as_deref().unwrap_or("none"),
        "enforced": conditions.enforced,
        "agents": summary.agents,
        "judge": conditions.judge,
        "spend_usd": summary.spend_usd,
        "max_spend_usd": conditions.max_spend_usd,
        "reused": summary.reused(),
        "cached_share": summary.cached_share,
        "billing": summary.billing,
        "key": summary.key,
        "skipped": summary.skipped,
        "lanes": summary.lanes,
        "scores": summary.scores,
        "standing": summary.standing,
        "refused_hosts": summary.refused_hosts,
        "collisions": Value::from_iter(collisions),
        "warnings": summary.warnings,
        "breaches": Value::from_iter(breaches),
        "scenarios": Value::from_iter(scenarios),
    })
}

pub fn position(place: &Place) -> (&str, Option<u32>) {
    (&place.file, Some(place.line).filter(|line| *line > 0))
}

fn scenario(run: &StoredRun, one: &ScenarioSummary) -> Value {
    let planned = &run.manifest.scenarios[one.index];
    let (file, line) = position(&planned.place);
    json!({
        "id": one.id,
        "verdict": one.verdict,
        "lane": one.lane,
        "bar": one.bar.to_string(),
        "model": one.model(),
        "passed": one.tally.passed,
        "failed": one.tally.failed,
        "errored": one.tally.errored,
        "tallies": CheckTally::of(run.ledger.trials_of(&one.cell)),
        "flaky": one.tally.is_flaky(),
        "failure_rate_below": one.failure_rate_below,
        "hangs_on_one_trial": one.hangs_on_one_trial(),
        "known_red": one.known_red,
        "skipped": one.skipped.len(),
        "agent": planned.agent,
        "title": planned.title,
        "tags": planned.tags,
        "category": one.category,
        "class": planned.class,
        "file": file,
        "line": line,
        "cost_usd": one.cost_usd,
        "trials": Value::from_iter(run.ledger.trials_of(&one.cell).map(trial)),
    })
}

pub fn trial(trial: &TrialRecord) -> Value {
    let traffic = trial.traffic.as_ref();
    json!({
        "number": trial.id.number,
        "outcome": trial.outcome,
        "reason": trial.reason,
        "cause": trial.cause,
        "stopped": trial.stopped,
        "watched": trial.watched,
        "reused_from": trial.reused.as_ref().map(|origin| &origin.run),
        "millis": trial.millis,
        "cost_usd": trial.cost_usd,
        "cost_estimated": traffic.is_some_and(|it| it.is_estimated),
        "model": trial.model,
        "requests": traffic.map(|it| it.answered),
        "models": traffic.map_or(trial.model.as_slice(), |it| &it.models),
        "refused_hosts": trial.refused,
        "checks": Value::from_iter(trial.checks.iter().map(check)),
    })
}

/// `file` is the file that the finding is about or, if there is none, where the check is written.
fn check(check: &CheckRecord) -> Value {
    let (details, written) = (&check.details, position(&check.place));
    let (file, line) = details.path.as_deref().map_or(written, |path| (path, details.line));
    json!({
        "name": check.name,
        "oracle": check.oracle,
        "outcome": check.outcome,
        "message": check.message,
        "role": check.role,
        "file": file,
        "line": line,
        "defined_at": { "file": written.0, "line": written.1 },
        "expected": details.expected,
        "actual": details.actual,
        "quotation": check.quotation,
        "moot": details.moot,
    })
}
