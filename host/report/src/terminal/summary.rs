//! The summary of a run, for a terminal. A failure should need no second command to understand.

use redfirst_core::evidence::StoredRun;
use redfirst_core::model::Outcome;
use redfirst_core::verdict::{Lane, ScenarioSummary, Summary, Verdict};

use crate::finding::{Finding, findings, label};
use crate::grid::Grid;
use crate::study::Digest;
use crate::style::{self, BOLD, DIM, PLAIN, RED, YELLOW, paint};
use crate::text::{counted, dollars, duration, one_line, table};
use crate::wording;

/// Past this many trials a row of marks says less than the figures beside it.
const MARKS: u32 = 20;
/// For one scenario. A static one has a single trial, so each of its findings is a different check.
const FINDINGS: usize = 5;
const INDENT: &str = "       ";

/// `name` is what hints call the run; None if it is the latest.
pub fn summary(run: &StoredRun, summary: &Summary, name: Option<&str>) -> String {
    if let Some(digest) = Digest::of(run, summary) {
        return super::study::text(run, summary, &digest);
    }
    let mut blocks = vec![
        scenarios(run, summary, name),
        grid(summary),
        breaches(run),
        notes(run, summary),
        totals(run, summary),
    ];
    blocks.retain(|block| !block.is_empty());
    blocks.iter().map(|block| block.join("\n")).collect::<Vec<_>>().join("\n\n")
}

fn scenarios(run: &StoredRun, summary: &Summary, name: Option<&str>) -> Vec<String> {
    let explained = summary.scenarios.iter().map(|one| (one, explain(run, one, name)));
    // A matrix's grid tells the rest.
    let told: Vec<_> =
        explained.filter(|(_, lines)| summary.columns.is_empty() || !lines.is_empty()).collect();
    let rows: Vec<_> = told.iter().map(|(one, _)| row(run, summary, one)).collect();
    table(&rows)
        .into_iter()
        .zip(told)
        .flat_map(|(row, (_, lines))| [vec![row], lines].concat())
        .collect()
}

fn grid(summary: &Summary) -> Vec<String> {
    if summary.columns.is_empty() {
        return Vec::new();
    }
    let grid = Grid::of(summary);
    let badged =
        |verdict, text: String| format!("{} {}", style::badge(verdict), paint(PLAIN, &text));
    let mut rows = grid.rows(
        |one| badged(one.verdict, grid.figures(one)),
        |column| badged(column.summary.verdict, Grid::total(column)),
    );
    let bold = |text: &str| paint(BOLD, &one_line(text, usize::MAX));
    rows.iter_mut().for_each(|row| row[0] = bold(&row[0]));
    rows.insert(0, grid.header().into_iter().map(bold).collect());
    table(&rows)
}

fn row(run: &StoredRun, summary: &Summary, one: &ScenarioSummary) -> Vec<String> {
    let tone = if one.is_excused() { YELLOW } else { style::of_verdict(one.verdict) };
    let marked = summary.has_rates() && one.lane != Lane::Static && one.bar.trials <= MARKS;
    let bound = wording::bound(one).filter(|_| one.verdict == Verdict::Green);
    vec![
        paint(tone, &format!("{:>5}", one.verdict.to_string().to_uppercase())),
        paint(BOLD, &one_line(&one.name, usize::MAX)),
        if marked { marks(run, one) } else { String::new() },
        wording::passes(summary, one),
        one.lane.to_string(),
        paint(DIM, &duration(one.millis)),
        if one.cost_usd > 0.0 { dollars(one.cost_usd) } else { String::new() },
        paint(YELLOW, &wording::remarks(one).join(", ")),
        paint(DIM, &bound.map(|bound| format!("failure rate < {bound}")).unwrap_or_default()),
    ]
}

fn marks(run: &StoredRun, one: &ScenarioSummary) -> String {
    let trials = run.ledger.trials.get(&one.cell);
    let mark = |number| {
        let outcome = trials.and_then(|trials| trials.get(&number)).map(|trial| trial.outcome);
        paint(outcome.map_or(DIM, style::of_outcome), wording::mark(outcome))
    };
    (1..=one.bar.trials).map(mark).collect()
}

fn explain(run: &StoredRun, one: &ScenarioSummary, name: Option<&str>) -> Vec<String> {
    let found = findings(run.ledger.trials_of(&one.cell));
    let room = match one.lane {
        Lane::Static => found.len(),
        _ if one.verdict == Verdict::Green || one.is_excused() => 1,
        _ => FINDINGS,
    };
    let mut lines = Vec::new();
    if let Some(reason) = &one.known_red {
        lines.push(paint(YELLOW, &format!("known-red: {}", one_line(reason, 400))));
    }
    lines.extend(found.iter().take(room).flat_map(|finding| describe(finding, one.lane)));
    if found.len() > room {
        lines.push(paint(DIM, &format!("… {}", counted(found.len() - room, "more finding"))));
    }
    for check in &one.skipped {
        let why = one_line(&check.message, 400);
        lines.push(paint(YELLOW, &format!("skipped {}: {why}", label(check))));
    }
    if let Some(first) = found.first().filter(|_| one.lane != Lane::Static) {
        let command = wording::show_command(name, &one.cell.trial(first.trials[0]));
        lines.push(paint(DIM, &format!("more: {command}")));
    }
    lines.iter().map(|line| format!("{INDENT}{line}")).collect()
}

fn describe(finding: &Finding, lane: Lane) -> Vec<String> {
    let tone = if finding.outcome == Outcome::Fail { BOLD } else { YELLOW };
    let trials = if lane == Lane::Static { String::new() } else { finding.trials() + ": " };
    let mut heading = trials + &paint(tone, &finding.title());
    if !finding.place().is_empty() {
        heading += &format!("   {}", paint(DIM, &finding.place()));
    }
    let message = finding.message().into_iter().map(|line| paint(PLAIN, &line));
    let diff = finding.diff().into_iter().map(|line| paint(style::of_diff_line(&line), &line));
    [heading].into_iter().chain(message.chain(diff).map(|line| format!("  {line}"))).collect()
}

fn breaches(run: &StoredRun) -> Vec<String> {
    let told = run.manifest.breaches.iter().map(|breach| paint(PLAIN, &breach.to_string()));
    told.map(|breach| format!("{}  {breach}", paint(RED.bold(), "  RED"))).collect()
}

fn notes(run: &StoredRun, summary: &Summary) -> Vec<String> {
    let warnings = wording::warnings(summary).into_iter().map(|text| format!("warning: {text}"));
    warnings.chain(wording::partial(run, summary)).map(|note| paint(YELLOW, &note)).collect()
}

fn totals(run: &StoredRun, summary: &Summary) -> Vec<String> {
    let lanes = summary.lanes.keys().map(|lane| (lane.to_string(), wording::lane(summary, *lane)));
    let figures = lanes.filter(|_| summary.has_rates()).chain(wording::standing(summary));
    let rows = figures.map(|(name, value)| vec![paint(PLAIN, &name), paint(PLAIN, &value)]);
    let mut lines = table(&rows.collect::<Vec<_>>());
    lines.push(paint(PLAIN, &wording::conditions(run, summary)));
    lines.push(paint(DIM, &wording::identity(run)));
    lines.push(format!("{}  {}", style::badge(summary.verdict), wording::closing(run, summary)));
    lines
}
