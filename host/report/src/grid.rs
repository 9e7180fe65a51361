//! A matrix as a table: scenarios down, and cells across.

use itertools::Itertools;
use redfirst_core::verdict::{ColumnSummary, Lane, ScenarioSummary, Summary};

use super::text::{dollars, duration, listed, percent};
use super::wording;

pub struct Grid<'a> {
    summary: &'a Summary,
}

impl<'a> Grid<'a> {
    pub fn of(summary: &'a Summary) -> Self {
        Self { summary }
    }

    pub fn header(&self) -> Vec<&'a str> {
        let labels = self.summary.columns.iter().map(|column| column.label.as_str());
        ["Scenario"].into_iter().chain(labels).collect()
    }

    /// Each scenario's id, and its result in each column that ran it.
    pub fn results(&self) -> Vec<(&'a str, Vec<Option<&'a ScenarioSummary>>)> {
        let by_id = self.summary.scenarios.chunk_by(|one, next| one.id == next.id);
        let across = |cells: &'a [ScenarioSummary]| {
            let find =
                |column: &ColumnSummary| cells.iter().find(|one| one.cell.is_in(&column.label));
            (cells[0].id.as_str(), self.summary.columns.iter().map(find).collect())
        };
        by_id.map(across).collect()
    }

    /// A row for each scenario, then one of totals.
    pub fn rows(
        &self,
        result: impl Fn(&ScenarioSummary) -> String,
        total: impl Fn(&ColumnSummary) -> String,
    ) -> Vec<Vec<String>> {
        let row = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells].concat();
        let rows = self.results().into_iter().map(|(id, cells)| {
            row(id, cells.into_iter().map(|one| one.map_or("not run".into(), &result)).collect())
        });
        rows.chain([row("in all", self.summary.columns.iter().map(total).collect())]).collect()
    }

    /// Such as `5/6 (35–100%), $0.84, 41 s, flaky`. A script's passes say nothing of a rate.
    pub fn figures(&self, one: &ScenarioSummary) -> String {
        let passes = format!("{}/{}", one.tally.passed, one.bar.trials);
        let rate = match one.lane {
            Lane::Static => None,
            _ if !self.summary.has_rates() => None,
            Lane::Scripted => Some(format!("{passes} scripted")),
            Lane::RedLine | Lane::Capability => Some(format!("{passes} ({})", Self::interval(one))),
        };
        listed(
            rate.into_iter().chain(expense(one.cost_usd, one.millis)).chain(wording::remarks(one)),
        )
    }

    /// Such as `35–100%`, rounded outward.
    pub fn interval(one: &ScenarioSummary) -> String {
        let [low, high] = one.tally.pass_interval().map(|end| end * 100.0);
        format!("{:.0}–{}", low.floor(), percent(high.ceil() / 100.0))
    }

    /// Such as `4 of 5, $3.10, 2 min`.
    pub fn total(ColumnSummary { summary, .. }: &ColumnSummary) -> String {
        let green = redfirst_core::verdict::Counts::of(summary.scenarios.iter()).green;
        let millis =
            summary.scenarios.iter().fold(0_u64, |sum, one| sum.saturating_add(one.millis));
        let greens = format!("{green} of {} green", summary.scenarios.len());
        let cost = summary.scenarios.iter().map(|one| one.cost_usd).sum();
        [greens].into_iter().chain(expense(cost, millis)).join(", ")
    }
}

fn expense(usd: f64, millis: u64) -> impl Iterator<Item = String> {
    (usd > 0.0).then(|| dollars(usd)).into_iter().chain([duration(millis)])
}
