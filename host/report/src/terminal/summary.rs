//! The summary of a run, for a terminal. It should explain each failure without a second command.

use std::path::Path;

use redfirst_core::evidence::StoredRun;
use redfirst_core::model::Outcome;
use redfirst_core::verdict::{Lane, ScenarioSummary, Summary, Verdict};

use crate::finding::{ReportedProblem, findings, label};
use crate::formats::{annotations, json};
use crate::output::{is_verbose, print, print_exact, print_json, print_stderr};
use crate::style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::text::{dollars, duration, more, one_line, paragraphs, table};
use crate::{matrix, study, wording};

/// With more trials than this, the row of marks is left out, since the counts are easier to read.
const MARKS: u32 = 20;
/// The most findings shown for one scenario. A static scenario has no limit: it has one trial, so
/// each of its findings is a different check.
const FINDINGS: usize = 5;
pub(super) const INDENT: &str = "       ";

/// Prints the result of `run`, `check`, `grade` or `merge`, and returns its verdict.
pub fn print_run(run: &StoredRun, root: Option<&Path>, json: bool) -> Verdict {
    let summary = &Summary::of(&run.manifest, &run.ledger);
    let annotations = annotations::for_github(run, summary, root);
    if json {
        print_stderr(&annotations);
        print_json(&json::document(run, summary));
    } else {
        print_exact(&annotations);
        print(&text(run, summary, run.manifest.control.as_ref().map(|_| &*run.manifest.id)));
    }
    summary.verdict
}

/// Prints the warnings that are known before any trial is paid for.
pub fn print_warnings(summary: &Summary) {
    wording::warning_lines(summary).for_each(|line| print_stderr(&paint(YELLOW, &line)));
}

/// `name` is the run's id for the suggested `show` commands, or None if it is the latest run.
pub fn text(run: &StoredRun, summary: &Summary, name: Option<&str>) -> String {
    if let Some(report) = study::report(run, summary) {
        return super::study::text(run, summary, &report);
    }
    let red = paint(RED.bold(), "  RED");
    let breaches = run.manifest.breaches.iter().map(|breach| paint(PLAIN, &breach.to_string()));
    let notes = wording::warning_lines(summary).chain(wording::partial_note(run, summary));
    paragraphs([
        scenarios(run, summary, name),
        grid(summary),
        breaches.map(|breach| format!("{red}  {breach}")).collect(),
        notes.map(|note| paint(YELLOW, &note)).collect(),
        totals(run, summary),
    ])
}

fn scenarios(run: &StoredRun, summary: &Summary, name: Option<&str>) -> Vec<String> {
    let explained = summary.scenarios.iter().map(|one| (one, explain(run, one, name)));
    // In a matrix, a scenario with nothing to explain appears only in the grid.
    let (rows, explanations): (Vec<_>, Vec<_>) = explained
        .filter(|(_, lines)| summary.columns.is_empty() || !lines.is_empty())
        .map(|(one, lines)| (row(run, summary, one), lines))
        .unzip();
    let both = table(rows).into_iter().zip(explanations);
    both.flat_map(|(row, lines)| [vec![row], lines].concat()).collect()
}

fn grid(summary: &Summary) -> Vec<String> {
    if summary.columns.is_empty() {
        return Vec::new();
    }
    let badged =
        |verdict, text: String| format!("{} {}", style::badge(verdict), paint(PLAIN, &text));
    let mut rows = matrix::rows(
        summary,
        |one| badged(one.verdict, matrix::figures(summary, one)),
        |column| badged(column.summary.verdict, matrix::total(column)),
    );
    let bold = |text: &str| paint(BOLD, &one_line(text, usize::MAX));
    rows.iter_mut().for_each(|row| row[0] = bold(&row[0]));
    rows.insert(0, matrix::header(summary).into_iter().map(bold).collect());
    table(rows)
}

fn row(run: &StoredRun, summary: &Summary, one: &ScenarioSummary) -> Vec<String> {
    let tone = if one.is_known_red() { YELLOW } else { style::of_verdict(one.verdict) };
    let marked = summary.has_rates() && one.lane != Lane::Static && one.bar.trials <= MARKS;
    let bound =
        wording::failure_bound(one).filter(|_| one.verdict == Verdict::Green && is_verbose());
    let says_lane = is_verbose() || matches!(one.lane, Lane::Static | Lane::Scripted);
    vec![
        paint(tone, &format!("{:>5}", one.verdict.to_string().to_uppercase())),
        paint(BOLD, &one_line(&one.name, usize::MAX)),
        if marked { marks(run, one) } else { String::new() },
        wording::passes(summary, one),
        if says_lane { one.lane.to_string() } else { String::new() },
        paint(DIM, &duration(one.millis)),
        if one.cost_usd > 0.0 { dollars(one.cost_usd) } else { String::new() },
        paint(YELLOW, &wording::remarks(one).join(", ")),
        paint(DIM, &bound.map(|bound| format!("failure rate < {bound}")).unwrap_or_default()),
    ]
}

fn marks(run: &StoredRun, one: &ScenarioSummary) -> String {
    let mark = |number| match run.ledger.get(&one.cell.trial(number)).map(|trial| trial.outcome) {
        Some(Outcome::Pass) => paint(GREEN, "●"),
        Some(Outcome::Fail) => paint(RED, "○"),
        Some(Outcome::Error) => paint(YELLOW, "!"),
        None => paint(DIM, "·"),
    };
    (1..=one.bar.trials).map(mark).collect()
}

fn explain(run: &StoredRun, one: &ScenarioSummary, name: Option<&str>) -> Vec<String> {
    let found = findings(run, &one.cell);
    let limit = match one.lane {
        Lane::Static => found.len(),
        _ if one.verdict == Verdict::Green || one.is_known_red() => 1,
        _ => FINDINGS,
    };
    let mut lines = Vec::new();
    if let Some(reason) = &one.known_red {
        lines.push(paint(YELLOW, &format!("known-red: {}", one_line(reason, 400))));
    }
    lines.extend(found.iter().take(limit).flat_map(|finding| describe(finding, one.lane)));
    lines.extend(more(found.len().saturating_sub(limit), "finding").map(|it| paint(DIM, &it)));
    for check in &one.skipped {
        let why = one_line(&check.message, 400);
        lines.push(paint(YELLOW, &format!("skipped {}: {why}", label(check))));
    }
    if one.lane != Lane::Static
        && let Some(first) = found.first()
    {
        let command = wording::show_command(name, &first.first_trial.id);
        lines.push(paint(DIM, &format!("more: {command}")));
    }
    lines.iter().map(|line| format!("{INDENT}{line}")).collect()
}

fn describe(finding: &ReportedProblem, lane: Lane) -> Vec<String> {
    let tone = if finding.outcome == Outcome::Fail { BOLD } else { YELLOW };
    let trials = if lane == Lane::Static { String::new() } else { finding.trials() + ": " };
    let mut heading = trials + &paint(tone, &finding.title());
    if !finding.place().is_empty() {
        heading += &format!("   {}", paint(DIM, &finding.place()));
    }
    let message = finding.message().into_iter().map(|line| paint(PLAIN, &line));
    let diff = finding.diff().into_iter().map(|line| style::diff_line(&line));
    [heading].into_iter().chain(message.chain(diff).map(|line| format!("  {line}"))).collect()
}

fn totals(run: &StoredRun, summary: &Summary) -> Vec<String> {
    let mut figures = Vec::new();
    if summary.has_rates() && is_verbose() {
        let lanes = summary.lanes.keys();
        figures.extend(lanes.map(|it| (it.to_string(), wording::lane_verdicts(summary, *it))));
    }
    let figures = figures.into_iter().chain(wording::score_rows(summary));
    let mut lines = table(figures.map(|(name, it)| vec![paint(PLAIN, &name), paint(PLAIN, &it)]));
    let closing =
        format!("{}  {}", style::badge(summary.verdict), wording::closing_line(run, summary));
    if summary.verdict == Verdict::Green && !is_verbose() {
        lines.push(closing + &aside(wording::essentials(run, summary)));
    } else {
        lines.extend(footer(run, summary));
        lines.push(closing);
    }
    lines
}

/// Details to end a line with.
pub(super) fn aside(parts: Vec<String>) -> String {
    if parts.is_empty() { String::new() } else { paint(DIM, &format!("  ({})", parts.join(", "))) }
}

/// What ran, and what it takes to find the run or repeat it.
pub(super) fn footer(run: &StoredRun, summary: &Summary) -> Vec<String> {
    let what = match is_verbose() {
        true => wording::conditions(run, summary),
        false => wording::essentials(run, summary).join(", "),
    };
    let lines = [what, wording::id_and_seed(run)];
    lines.iter().filter(|it| !it.is_empty()).map(|it| paint(DIM, it)).collect()
}
