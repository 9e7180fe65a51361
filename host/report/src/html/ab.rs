//! The page of an `ab` run: the interval as it narrowed, the two sides, and each scenario.

use itertools::{Itertools, chain, izip};
use redfirst_core::evidence::SIDES;
use redfirst_core::verdict::{AbSummary, AbVerdict, Interval, ScenarioEffect, Verdict};
use serde_json::{Value, json};

use super::scenarios::agent_and_models;
use super::trials::{CellTrials, Note, Page, Relevance};
use crate::study::StudyReport;
use crate::study::ab::{as_percent, note_on_pooling, note_on_rates, points, range, worst_first};
use crate::text::{dollars, duration, plural};
use crate::wording::tally;

pub(super) fn tables(page: &mut Page, ab: &AbSummary, report: &StudyReport) -> Value {
    let scenarios = worst_first(ab).into_iter();
    json!({ "ab": {
        "chart": chart(ab),
        "sides": report.tables.first().map(|it| json!({ "header": it.header, "rows": it.rows })),
        "on_rates": note_on_rates(ab),
        "on_pooling": note_on_pooling(ab),
        "count": plural(ab.scenarios.len(), "scenario"),
        "scenarios": Value::from_iter(scenarios.map(|one| scenario(page, ab, one))),
    }})
}

fn scenario(page: &mut Page, ab: &AbSummary, one: &ScenarioEffect) -> Value {
    let view = page.view;
    let has_fallen = ab.verdict == AbVerdict::Worse && one.effect.is_some_and(|it| it < 0.0);
    let of_candidate = match one.verdict {
        AbVerdict::Worse => Relevance::Red,
        _ if has_fallen || one.suspect => Relevance::Suspect,
        _ => Relevance::None,
    };
    let has_risen = ab.verdict == AbVerdict::Better && one.effect.is_some_and(|it| it > 0.0);
    let of_baseline = if has_risen { Relevance::Intended } else { Relevance::None };
    let [old, new] = [one.baseline, one.candidate].map(tally);
    let notes = [
        format!("This is the baseline, which passed {old} here. The candidate passed {new}."),
        format!("This is the candidate, which passed {new} here. The baseline passed {old}."),
    ];
    let summaries = SIDES.map(|side| view.summary.scenario(&format!("{}@{side}", one.id)));
    let sides = izip!(summaries, [of_baseline, of_candidate], notes).filter_map(
        |(side, relevance, note)| {
            let side = side?;
            let is_cause = ab.verdict == AbVerdict::Undecided && side.tally.errored > 0;
            let relevance = if is_cause { relevance.max(Relevance::Undecided) } else { relevance };
            let note = Some(Note::new(None, note));
            let cost = (side.cost_usd > 0.0).then(|| dollars(side.cost_usd));
            let group = CellTrials { view, cell: &side.cell, control: None, relevance, note };
            Some(json!({
                "name": side.cell.column,
                "trials": page.all_links(&group),
                "figures": chain!([tally(side.tally)], cost, [duration(side.millis)]).join(", "),
            }))
        },
    );
    let planned = summaries[1].map(|side| &view.run.manifest.scenarios[side.index]);
    json!({
        "id": one.id,
        "title": planned.and_then(|it| it.title.as_ref()),
        "word": one.verdict,
        "tone": match one.verdict {
            AbVerdict::Worse => Verdict::Red,
            AbVerdict::Better | AbVerdict::Same => Verdict::Green,
            AbVerdict::Undecided => Verdict::Undecided,
        },
        "suspect": one.suspect,
        "effect": one.effect.map(|it| format!("{} points, interval {}", points(it), range(one.interval))),
        "words": summaries.into_iter().flatten().map(agent_and_models).join(" "),
        "has_trouble": one.verdict == AbVerdict::Undecided
            || of_candidate != Relevance::None
            || one.baseline.errored + one.candidate.errored > 0,
        "sides": Value::from_iter(sides),
    })
}

/// Coordinates are percentages of the chart's width and height. None until a pair has ended.
fn chart(ab: &AbSummary) -> Option<Value> {
    let (effect, total) = (ab.effect?, ab.trials as usize);
    let y = |difference: f64| format!("{:.2}", 50.0 * (1.0 - difference));
    let x = |trials: usize| format!("{:.2}", 100.0 * trials as f64 / total as f64);
    let earlier = ab.narrowing.iter().copied().filter(|(trials, _)| *trials < total);
    let looks = [(0, Interval::ANY)].into_iter().chain(earlier).chain([(total, ab.interval)]);
    let looks: Vec<_> = looks.collect();
    let corner = |trials, difference| format!("{},{}", x(trials), y(difference));
    let upper = looks.iter().map(|(trials, it)| corner(*trials, it.high));
    let lower = looks.iter().rev().map(|(trials, it)| corner(*trials, it.low));
    let margin = ab.terms.margin;
    Some(json!({
        "outline": upper.chain(lower).join(" "),
        "estimate": y(effect),
        "margins": [y(margin), y(-margin)],
        "margin": as_percent(margin).to_string(),
        "confidence": as_percent(ab.terms.confidence).to_string(),
        "trials": plural(total, "trial"),
        "interval": range(ab.interval),
    }))
}
