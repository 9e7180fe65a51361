//! Two runs side by side.

use itertools::Itertools;
use redfirst_core::evidence::FORMAT;
use redfirst_core::verdict::{
    ComparedScenario, Comparison, ScenarioSummary, Scores, VerdictChange,
};
use serde_json::{Value, json};

use crate::output::print_either;
use crate::style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::text::{plural, short_list, table};
use crate::{RunView, wording};

type Score = fn(&Scores) -> Option<f64>;

const SCORES: [(&str, Score); 3] =
    [("precision", |all| all.precision), ("recall", |all| all.recall), ("f1", |all| all.f1)];

const GROUPS: [(VerdictChange, &str, anstyle::Style); 7] = [
    (VerdictChange::NewRed, "new red", RED),
    (VerdictChange::OldRed, "old red", YELLOW),
    (VerdictChange::Fixed, "fixed", GREEN),
    (VerdictChange::Undecided, "undecided", YELLOW),
    (VerdictChange::Missing, "missing", YELLOW),
    (VerdictChange::NewGreen, "new green", GREEN),
    (VerdictChange::StillGreen, "dropped", RED),
];

pub fn print_comparison(runs: [&RunView; 2], comparison: &Comparison, json: bool) {
    print_either(json, &document(runs, comparison), &text(runs, comparison));
}

/// Each change of model, as `A to B`.
pub fn model_changes(comparison: &Comparison) -> Vec<String> {
    let changes = comparison.pairs.iter().filter_map(ComparedScenario::models);
    let named = changes.map(|models| models.map(|model| model.unwrap_or("no named model".into())));
    named.map(|[old, new]| format!("{old} to {new}")).sorted().dedup().collect()
}

/// Warnings about whatever makes the two runs less comparable than they look.
fn cautions([old, new]: [&RunView; 2], comparison: &Comparison) -> Vec<String> {
    let models = model_changes(comparison).into_iter();
    let mut cautions: Vec<_> =
        models.map(|change| format!("the model changed from {change}")).collect();
    if old.run.manifest.id == new.run.manifest.id {
        cautions.push("both sides are the same run, so nothing can differ".into());
    }
    if let [Some(before), Some(now)] = [old, new].map(|side| &side.run.ledger.conditions.judge)
        && before != now
    {
        cautions.push(format!("the judge changed from {before} to {now}"));
    }
    for (name, RunView { run, summary, .. }) in [("first", old), ("second", new)] {
        let partial = wording::partial_reason(run, summary);
        cautions.extend(partial.map(|reason| format!("the {name} run is partial: {reason}")));
        let control = run.manifest.control.as_ref();
        cautions.extend(control.map(|arm| format!("the {name} run is the control {}", arm.label)));
        if summary.skipped > 0 {
            cautions.push(format!("the {name} run skipped {}", plural(summary.skipped, "check")));
        }
    }
    let unpaired = comparison.pairs.iter().filter(|pair| pair.old.is_none() || pair.new.is_none());
    match unpaired.count() {
        all if all == comparison.pairs.len() => cautions.push("the runs share no scenario".into()),
        1.. if old.summary.scores.and(new.summary.scores).is_some() => {
            cautions.push("the scores cover different scenarios".into());
        }
        _ => {}
    }
    cautions
}

fn score_change(runs: [&RunView; 2], score: Score) -> ([Option<f64>; 2], Option<f64>) {
    let [old, new] = runs.map(|side| side.summary.scores.as_ref().and_then(score));
    ([old, new], old.zip(new).map(|(old, new)| new - old))
}

fn has_scores(runs: [&RunView; 2]) -> bool {
    runs.iter().any(|side| side.summary.scores.is_some())
}

pub(crate) fn document(runs: [&RunView; 2], comparison: &Comparison) -> Value {
    let ids = |shift| comparison.with(shift).map(|pair| pair.id).collect::<Vec<_>>();
    let side = |one: &ScenarioSummary| {
        json!({
            "verdict": one.verdict, "bar": one.bar.to_string(), "model": one.model(),
            "passed": one.tally.passed, "failed": one.tally.failed,
            "errored": one.tally.errored, "known_red": one.known_red,
        })
    };
    let scenarios = comparison.pairs.iter().map(|pair| {
        json!({
            "id": pair.id, "change": pair.shift, "edited": pair.edited,
            "rate_change": pair.rate_change, "significant": pair.significant,
            "old": pair.old.map(side), "new": pair.new.map(side),
        })
    });
    let scores = SCORES.iter().map(|(name, score)| {
        let ([old, new], change) = score_change(runs, *score);
        (*name, json!({ "old": old, "new": new, "change": change }))
    });
    json!({
        "format": FORMAT,
        "verdict": comparison.verdict,
        "old": runs[0].run.manifest.id,
        "new": runs[1].run.manifest.id,
        "new_reds": ids(VerdictChange::NewRed),
        "old_reds": ids(VerdictChange::OldRed),
        "fixed": ids(VerdictChange::Fixed),
        "dropped": Value::from_iter(comparison.pairs.iter().filter(|it| it.has_dropped()).map(|it| it.id)),
        "undecided": ids(VerdictChange::Undecided),
        "missing": ids(VerdictChange::Missing),
        "new_breaches": Value::from_iter(comparison.new_breaches.iter().map(ToString::to_string)),
        "scores": has_scores(runs).then(|| Value::from_iter(scores)),
        "cautions": cautions(runs, comparison),
        "scenarios": Value::from_iter(scenarios),
    })
}

fn rate_change(pair: &ComparedScenario) -> Option<String> {
    let points = pair.rate_change? * 100.0;
    let not = if pair.significant { "" } else { "not " };
    let is_shown = pair.significant || pair.shift == VerdictChange::NewRed;
    is_shown.then(|| format!("{points:+.0} points, {not}significant"))
}

pub(crate) fn text(runs: [&RunView; 2], comparison: &Comparison) -> String {
    let side = |view: &RunView, one: Option<&ScenarioSummary>| match one {
        None => paint(DIM, "absent"),
        Some(one) => {
            let verdict = paint(style::of_verdict(one.verdict), &one.verdict.to_string());
            format!("{verdict} {}", wording::passes(&view.summary, one)).trim_end().to_owned()
        }
    };
    let mut rows = Vec::new();
    let mut totals = Vec::new();
    for (shift, name, tone) in GROUPS {
        let mut pairs: Vec<_> = comparison.with(shift).collect();
        pairs.retain(|pair| shift != VerdictChange::StillGreen || pair.has_dropped());
        for pair in &pairs {
            let mut remarks = Vec::from_iter(rate_change(pair));
            remarks.extend(pair.new.map(wording::remarks).unwrap_or_default());
            remarks.extend(pair.edited.then(|| "the scenario differs".to_owned()));
            rows.push(vec![
                paint(tone.bold(), name),
                paint(BOLD, pair.id),
                side(runs[0], pair.old),
                format!("→  {}", side(runs[1], pair.new)),
                paint(YELLOW, &short_list(remarks)),
            ]);
        }
        totals.extend((!pairs.is_empty()).then(|| format!("{} {name}", pairs.len())));
    }
    let mut lines = Vec::from(runs.map(|RunView { run, summary, .. }| {
        paint(DIM, &format!("run {}: {}", run.manifest.id, wording::conditions(run, summary)))
    }));
    lines.extend(table(rows));
    for breach in &comparison.new_breaches {
        lines.push(paint(RED.bold(), "new red") + "  " + &paint(PLAIN, &breach.to_string()));
    }
    for (name, score) in if has_scores(runs) { &SCORES[..] } else { &[] } {
        let (values, change) = score_change(runs, *score);
        let [old, new] = values.map(wording::score);
        let change = change.map(|change| format!(" ({change:+.3})")).unwrap_or_default();
        lines.push(format!("{:9}  {old} → {new}{change}", name.replace("f1", "F1")));
    }
    let cautions = cautions(runs, comparison).into_iter();
    lines.extend(cautions.map(|caution| paint(YELLOW, &format!("warning: {caution}"))));
    let breaches = comparison.new_breaches.len();
    totals.extend((breaches > 0).then(|| plural(breaches, "new breach")));
    totals.push(format!("{} still green", comparison.with(VerdictChange::StillGreen).count()));
    lines.push(format!("{}  {}", style::badge(comparison.verdict), totals.join(", ")));
    lines.join("\n")
}
