//! The report of an `ab` run.

use itertools::Itertools;
use redfirst_core::evidence::{AbDesign, LeftOutCheck, SIDES, StoredRun};
use redfirst_core::files::truncate_line;
use redfirst_core::model::{Column, Outcome, Variant};
use redfirst_core::verdict::{
    AbSummary, AbVerdict, Interval, MAX_ERROR_PAIRS, ScenarioEffect, SideTotals,
};
use serde_json::json;

use super::{StudyReport, Table};
use crate::text::{dollars, duration, percent, plural, short_list};
use crate::wording::{ran_to_its_end, show_command, tally, trial_error};

const SIDE_HEADER: [&str; 6] =
    ["Side", "Pass rate", "Passed", "Cost a trial", "Tokens a trial", "Time a trial"];

pub fn report(run: &StoredRun, question: &AbDesign, ab: &AbSummary) -> StudyReport {
    let names = names(run, question);
    let mut document = json!(ab);
    for (side, name) in SIDES.into_iter().zip(&names) {
        document[side]["name"] = json!(name);
    }
    document["left_out"] = json!(question.left_out);
    let sides = [&ab.baseline, &ab.candidate].into_iter().zip(SIDES).zip(&names);
    let sides = sides.map(|((side, role), name)| side_row(format!("{role}: {name}"), side));
    let scenarios = if ab.scenarios.len() > 1 { worst_first(ab) } else { Vec::new() };
    let tables = vec![
        without_blank_columns(Table {
            title: None,
            header: SIDE_HEADER.into(),
            rows: sides.collect(),
        }),
        Table {
            title: None,
            header: vec!["Scenario", "Baseline", "Candidate", "Points", "Interval", "By itself"],
            rows: scenarios.into_iter().map(scenario_row).collect(),
        },
        Table { title: None, header: vec!["Check", "Baseline", "Candidate"], rows: check_rows(ab) },
    ];
    let sentence = [claim(&names, ab) + &evidence(ab)].into_iter().chain(forecast(ab)).join(" ");
    let mut trials = run.ledger.trials.values().flat_map(|trials| trials.values());
    let first_error = trials.find(|trial| trial.outcome == Outcome::Error).map(trial_error);
    let errors = plural(ab.errors as usize, "error");
    let caution = |first| format!("the interval allows for however {errors} had gone; {first}");
    let cautions =
        first_error.map(caution).into_iter().chain(left_out(&question.left_out)).collect();
    StudyReport { sentence, tables, remarks: remarks(run, ab), cautions, document }
}

/// Given if a pass rate differs from what a reader would work out from the count beside it.
pub fn note_on_rates(ab: &AbSummary) -> Option<&'static str> {
    let differs = |side: &&SideTotals| {
        let counted = f64::from(side.tally.passed) / f64::from(side.tally.total().max(1));
        side.pass_rate.is_some_and(|rate| percent(rate) != percent(counted))
    };
    [&ab.baseline, &ab.candidate].iter().any(differs).then_some(
        "A pass rate is the mean of the scenarios' own rates, so it can differ from the count of trials.",
    )
}

pub fn note_on_pooling(ab: &AbSummary) -> Option<&'static str> {
    let differs = ab.scenarios.iter().any(|one| one.verdict != ab.verdict);
    (ab.verdict != AbVerdict::Undecided && differs).then_some(
        "The verdict is for all scenarios together. By itself, one has few trials, and can be undecided or differ.",
    )
}

/// A line for each check that neither side makes.
pub fn left_out(checks: &[LeftOutCheck]) -> Vec<String> {
    let groups = checks.iter().into_group_map_by(|it| (&it.name, &it.why));
    let lines = groups.into_iter().sorted_by_key(|(key, _)| *key).map(|((name, why), checks)| {
        let ids = short_list(checks.iter().map(|it| &it.scenario).unique());
        format!("left out on both sides: {name} in {ids}: {why}")
    });
    lines.collect()
}

/// Where shares are measured, the checks that moved most.
fn check_rows(ab: &AbSummary) -> Vec<Vec<String>> {
    const ROWS: usize = 15;
    let scenarios = ab.scenarios.iter().filter(|_| !ab.measure.is_pass());
    let checks = scenarios.flat_map(|one| one.tallies.iter().map(move |check| (&one.id, check)));
    let moved = checks.filter_map(|(id, check)| {
        let sides = [check.baseline.as_ref()?, &check.candidate];
        let [old, new] = sides.map(|it| f64::from(it.passed) / f64::from(it.passed + it.failed));
        let [before, after] = sides.map(|it| format!("{}/{}", it.passed, it.passed + it.failed));
        let name = truncate_line(&format!("{id}: {}", check.candidate.name), 60, "…");
        ((new - old).abs() > 0.0).then(|| ((new - old).abs(), vec![name, before, after]))
    });
    moved.sorted_by(|a, b| b.0.total_cmp(&a.0)).take(ROWS).map(|(_, row)| row).collect()
}

pub fn worst_first(ab: &AbSummary) -> Vec<&ScenarioEffect> {
    ab.scenarios
        .iter()
        .sorted_by_key(|one| (one.verdict != AbVerdict::Worse, !one.suspect))
        .collect()
}

/// The names of the baseline and the candidate, for use in a sentence.
fn names(run: &StoredRun, question: &AbDesign) -> [String; 2] {
    let baseline = match (&question.variant, &question.against) {
        (Variant::Control(name), _) => format!("the control {name}"),
        (Variant::Revision(commit), Some(name)) if !name.starts_with(commit) => {
            format!("{name} ({commit})")
        }
        (Variant::Revision(commit), _) => commit.clone(),
        (Variant::Unaltered, _) => {
            return [&question.baseline, &run.manifest.options.columns()[0]].map(Column::label);
        }
        _ => "no skills, plugins or instructions".into(),
    };
    [baseline, "this version".into()]
}

fn claim([old, new]: &[String; 2], ab: &AbSummary) -> String {
    let new = if new == "this version" { "This version" } else { new };
    let broken = ab.scenarios.iter().filter(|one| one.verdict == AbVerdict::Worse);
    let broken = broken.map(|one| match &one.lost_checks[..] {
        [] => format!("{} ({} to {})", one.id, tally(one.baseline), tally(one.candidate)),
        lost => format!("{} (it has lost {})", one.id, short_list(lost)),
    });
    match ab.verdict {
        AbVerdict::Worse if ab.interval.high >= 0.0 => {
            format!(
                "{new} is worse than {old} in {}. Over all scenarios it passes",
                short_list(broken)
            )
        }
        AbVerdict::Worse | AbVerdict::Better => {
            format!("{new} is {} than {old}: it passes", ab.verdict)
        }
        AbVerdict::Same => {
            let widest = as_percent(ab.interval.high.max(-ab.interval.low));
            let widest = widest.ceil().min(as_percent(ab.terms.margin));
            format!(
                "{new} is the same as {old}, with a difference of over {widest} points ruled out: it passes"
            )
        }
        AbVerdict::Undecided if ab.effect.is_none() => {
            format!("{new} has not been compared with {old}")
        }
        AbVerdict::Undecided => format!(
            "{new} has not been shown to be better than {old}, worse or the same: it passes"
        ),
    }
}

fn evidence(ab: &AbSummary) -> String {
    let [old, new] = [&ab.baseline, &ab.candidate].map(|side| side.share.or(side.pass_rate));
    let (Some(effect), Some(old), Some(new)) = (ab.effect, old, new) else {
        return ": no pair of trials has ended.".into();
    };
    let errors = (ab.errors > 0).then(|| format!(", with {}", plural(ab.errors as usize, "error")));
    format!(
        " {} of {} against {} ({} points, {}% interval {}), in {} of {}{}.",
        percent(new),
        if ab.measure.is_pass() { "trials" } else { "checks" },
        percent(old),
        points(effect),
        as_percent(ab.terms.confidence),
        range(ab.interval),
        plural(ab.trials as usize, "trial"),
        plural(ab.scenarios.len(), "scenario"),
        errors.unwrap_or_default(),
    )
}

fn forecast(ab: &AbSummary) -> Option<String> {
    let cost = ab.more_usd.filter(|usd| *usd > 0.0).map(|usd| format!(" ({})", dollars(usd)));
    match ab.more_trials {
        _ if ab.verdict != AbVerdict::Undecided || ab.effect.is_none() => None,
        _ if ab.is_hopeless => {
            Some(format!("It stopped after {MAX_ERROR_PAIRS} pairs in a row with an error."))
        }
        _ if !ab.doubts.is_empty() => {
            Some(format!("That does not make them the same: {}.", short_list(&ab.doubts)))
        }
        Some(trials) => {
            Some(format!("About {trials} more trials{} would settle it.", cost.unwrap_or_default()))
        }
        None if ab.errors > 0 => {
            Some("With so many errors, more trials would not settle it.".into())
        }
        None => Some("The trials so far do not show how many more would settle it.".into()),
    }
}

fn remarks(run: &StoredRun, ab: &AbSummary) -> Vec<String> {
    let id = &run.manifest.id;
    let mut remarks = Vec::new();
    let suspects = short_list(ab.scenarios.iter().filter(|one| one.suspect).map(|one| &one.id));
    if ab.verdict == AbVerdict::Undecided && !suspects.is_empty() {
        remarks.push(format!("may be broken: {suspects}"));
    }
    if let Some(more) = ab.more_trials
        && ran_to_its_end(run)
        && !ab.is_hopeless
    {
        // Twice the forecast, since that is rough and `ab` runs no more trials than it needs.
        let most = ab.trials as usize + 2 * more;
        remarks.push(format!("to go on: redfirst ab --resume {id} --max-trials {most}"));
    }
    let worst = ab.scenarios.iter().min_by(|a, b| a.interval.high.total_cmp(&b.interval.high));
    let failure = run.ledger.attempts().find(|trial| {
        let cell = &trial.id.cell;
        trial.outcome == Outcome::Fail
            && cell.is_in_column(SIDES[1])
            && worst.is_some_and(|it| it.id == cell.scenario)
    });
    if let (Some(trial), AbVerdict::Worse) = (failure, ab.verdict) {
        remarks.push(format!("more: {}", show_command(Some(id), &trial.id)));
    }
    remarks
}

fn side_row(name: String, side: &SideTotals) -> Vec<String> {
    let trials = side.tally.total().max(1);
    vec![
        name,
        side.pass_rate.map(percent).unwrap_or_default(),
        tally(side.tally),
        if side.cost_usd > 0.0 {
            dollars(side.cost_usd / f64::from(trials))
        } else {
            String::new()
        },
        side.tokens.map(|tokens| (tokens / u64::from(trials)).to_string()).unwrap_or_default(),
        duration(side.millis / u64::from(trials)),
    ]
}

fn without_blank_columns(mut table: Table) -> Table {
    for column in (0..table.header.len()).rev() {
        if table.rows.iter().all(|row| row[column].is_empty()) {
            table.header.remove(column);
            table.rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }
    table
}

fn scenario_row(one: &ScenarioEffect) -> Vec<String> {
    let [old, new] = [one.baseline, one.candidate].map(tally);
    let effect = one.effect.map(points).unwrap_or_default();
    vec![one.id.clone(), old, new, effect, range(one.interval), one.verdict.to_string()]
}

pub fn points(share: f64) -> String {
    format!("{:+}", (share * 100.0).round() as i32)
}

/// A fraction as a percentage, without the noise of floating-point multiplication.
pub fn as_percent(share: f64) -> f64 {
    (share * 1e8).round() / 1e6
}

/// The interval in points, rounded outward. A non-zero end never rounds to zero, since its sign
/// decides the verdict.
pub fn range(Interval { low, high }: Interval) -> String {
    let end = |share: f64, outward: fn(f64) -> f64| {
        let rounded =
            [1.0, 10.0, 100.0, 1000.0].map(|scale| outward(share * 100.0 * scale) / scale);
        format!("{:+}", rounded.into_iter().find(|points| *points != 0.0).unwrap_or_default())
    };
    format!("{} to {}", end(low, f64::floor), end(high, f64::ceil))
}
