//! A matrix as a table: scenarios down, and cells across.

use itertools::Itertools;
use redfirst_core::verdict::{ColumnSummary, Lane, ScenarioSummary, Summary, VerdictCounts};

use crate::text::{dollars, duration, percent, short_list};
use crate::wording;

pub fn header(summary: &Summary) -> Vec<&str> {
    ["Scenario"].into_iter().chain(summary.columns.iter().map(|it| it.label.as_str())).collect()
}

/// Each scenario's id, and its result in each column that ran it.
pub fn results(summary: &Summary) -> impl Iterator<Item = (&str, Vec<Option<&ScenarioSummary>>)> {
    summary.scenarios.chunk_by(|one, next| one.id == next.id).map(|cells| {
        let find =
            |column: &ColumnSummary| cells.iter().find(|one| one.cell.is_in_column(&column.label));
        (cells[0].id.as_str(), summary.columns.iter().map(find).collect())
    })
}

/// A row for each scenario, then one of totals.
pub fn rows(
    summary: &Summary,
    result: impl Fn(&ScenarioSummary) -> String,
    total: impl Fn(&ColumnSummary) -> String,
) -> Vec<Vec<String>> {
    let row = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells].concat();
    let rows = results(summary).map(|(id, cells)| {
        row(id, cells.into_iter().map(|one| one.map_or("not run".into(), &result)).collect())
    });
    rows.chain([row("in all", summary.columns.iter().map(total).collect())]).collect()
}

/// Such as `5/6 (35–100%), $0.84, 41 s, flaky`. Scripted trials get no interval, since they say
/// nothing about a pass rate.
pub fn figures(summary: &Summary, one: &ScenarioSummary) -> String {
    let passes = format!("{}/{}", one.tally.passed, one.bar.trials);
    let rate = match one.lane {
        Lane::Static => None,
        _ if !summary.has_rates() => None,
        Lane::Scripted => Some(format!("{passes} scripted")),
        Lane::RedLine | Lane::Capability => Some(format!("{passes} ({})", interval(one))),
    };
    let usage = cost_and_time(one.cost_usd, one.millis);
    short_list(rate.into_iter().chain(usage).chain(wording::remarks(one)))
}

/// Such as `35–100%`, rounded outward.
pub fn interval(one: &ScenarioSummary) -> String {
    let [low, high] = one.tally.pass_interval().map(|end| end * 100.0);
    format!("{:.0}–{}", low.floor(), percent(high.ceil() / 100.0))
}

/// Such as `4 of 5 green, $3.10, 2 min`.
pub fn total(column: &ColumnSummary) -> String {
    let all = &column.summary.scenarios;
    let millis = all.iter().fold(0_u64, |sum, one| sum.saturating_add(one.millis));
    let usage = cost_and_time(all.iter().map(|one| one.cost_usd).sum(), millis).join(", ");
    format!("{} of {} green, {usage}", VerdictCounts::of(all.iter()).green, all.len())
}

fn cost_and_time(usd: f64, millis: u64) -> impl Iterator<Item = String> {
    (usd > 0.0).then(|| dollars(usd)).into_iter().chain([duration(millis)])
}
