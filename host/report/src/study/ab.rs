//! The words of `ab`.

use redfirst_core::evidence::{Question, SIDES, StoredRun};
use redfirst_core::model::{Column, Outcome, Variant};
use redfirst_core::verdict::{
    AbSummary, Answer, HOPELESS_PAIRS, Interval, ScenarioEffect, Side, Tally,
};
use serde_json::json;

use super::{Digest, Table};
use crate::text::{counted, dollars, duration, listed, one_line, percent};
use crate::wording::show_command;

pub fn digest(run: &StoredRun, question: &Question, ab: &AbSummary) -> Digest {
    let names = names(run, question);
    let mut document = json!(ab);
    for (side, name) in SIDES.into_iter().zip(&names) {
        document[side]["name"] = json!(name);
    }
    let sides = [&ab.baseline, &ab.candidate].into_iter().zip(SIDES).zip(&names);
    let sides = sides.map(|((side, role), name)| side_row(format!("{role}: {name}"), side));
    let mut scenarios: Vec<_> = ab.scenarios.iter().filter(|_| ab.scenarios.len() > 1).collect();
    scenarios.sort_by_key(|one| (one.verdict != Answer::Worse, !one.suspect));
    let tables = vec![
        Table {
            title: None,
            header: vec![
                "Side",
                "Pass rate",
                "Passed",
                "Cost a trial",
                "Tokens a trial",
                "Time a trial",
            ],
            rows: sides.collect(),
        },
        Table {
            title: None,
            header: vec!["Scenario", "Baseline", "Candidate", "Points", "Interval", "By itself"],
            rows: scenarios.into_iter().map(scenario_row).collect(),
        },
    ];
    let sentence = [Some(claim(&names, ab) + &evidence(ab)), outlook(ab)].into_iter().flatten();
    let (remarks, cautions) = (remarks(run, ab), errors(run, ab));
    Digest { sentence: Vec::from_iter(sentence).join(" "), tables, remarks, cautions, document }
}

/// The baseline and the candidate, as a sentence would call them.
fn names(run: &StoredRun, question: &Question) -> [String; 2] {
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
    let broken = ab.scenarios.iter().filter(|one| one.verdict == Answer::Worse);
    let broken = broken
        .map(|one| format!("{} ({} to {})", one.id, passes(one.baseline), passes(one.candidate)));
    match ab.verdict {
        Answer::Worse if ab.interval.high >= 0.0 => {
            format!("{new} is worse than {old} in {}. Over all scenarios it passes", listed(broken))
        }
        Answer::Worse | Answer::Better => format!("{new} is {} than {old}: it passes", ab.verdict),
        Answer::Same => {
            format!(
                "{new} is the same as {old}, to within {} points: it passes",
                figure(ab.terms.margin)
            )
        }
        Answer::Undecided if ab.effect.is_none() => {
            format!("{new} has not been compared with {old}")
        }
        Answer::Undecided => format!(
            "{new} has not been shown to be better than {old}, worse or the same: it passes"
        ),
    }
}

fn evidence(ab: &AbSummary) -> String {
    let (Some(effect), Some(old), Some(new)) =
        (ab.effect, ab.baseline.pass_rate, ab.candidate.pass_rate)
    else {
        return ": no pair of trials has ended.".into();
    };
    let errors =
        (ab.errors > 0).then(|| format!(", with {}", counted(ab.errors as usize, "error")));
    format!(
        " {} of trials against {} ({} points, {}% interval {}), in {} of {}{}.",
        percent(new),
        percent(old),
        points(effect),
        figure(ab.terms.confidence),
        range(ab.interval),
        counted(ab.trials as usize, "trial"),
        counted(ab.scenarios.len(), "scenario"),
        errors.unwrap_or_default(),
    )
}

fn outlook(ab: &AbSummary) -> Option<String> {
    let cost = ab.more_usd.filter(|usd| *usd > 0.0).map(|usd| format!(" ({})", dollars(usd)));
    match ab.more_trials {
        _ if ab.verdict != Answer::Undecided || ab.effect.is_none() => None,
        _ if ab.is_hopeless => {
            Some(format!("It stopped after {HOPELESS_PAIRS} pairs in a row with an error."))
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
    let is_open = ab.verdict == Answer::Undecided;
    let suspects =
        listed(ab.scenarios.iter().filter(|one| one.suspect && is_open).map(|one| &one.id));
    let is_whole = run.ledger.ending.as_ref().is_some_and(|ending| ending.stop.is_none());
    // The forecast is a rough one, and trials that are not needed are not made.
    let resume = ab.more_trials.filter(|_| is_whole && !ab.is_hopeless).map(|more| {
        format!(
            "to go on: redfirst ab --resume {id} --max-trials {}",
            ab.trials as usize + 2 * more
        )
    });
    let worst = ab.scenarios.iter().min_by(|a, b| a.interval.high.total_cmp(&b.interval.high));
    let failure = run.ledger.attempts().find(|trial| {
        let cell = &trial.id.cell;
        trial.outcome == Outcome::Fail
            && cell.is_in(SIDES[1])
            && worst.is_some_and(|it| it.id == cell.scenario)
    });
    let more = failure
        .filter(|_| ab.verdict == Answer::Worse)
        .map(|it| format!("more: {}", show_command(Some(id), &it.id)));
    [(!suspects.is_empty()).then(|| format!("may be broken: {suspects}")), resume, more]
        .into_iter()
        .flatten()
        .collect()
}

fn errors(run: &StoredRun, ab: &AbSummary) -> Vec<String> {
    let mut trials = run.ledger.trials.values().flat_map(|trials| trials.values());
    let first = trials.find(|trial| trial.outcome == Outcome::Error).map(|trial| {
        let (errors, why) =
            (counted(ab.errors as usize, "error"), trial.reason.as_deref().unwrap_or_default());
        format!(
            "the interval allows for however {errors} had gone; {}: {}",
            trial.id,
            one_line(why, 300)
        )
    });
    first.into_iter().collect()
}

fn side_row(name: String, side: &Side) -> Vec<String> {
    let trials = side.tally.total().max(1);
    vec![
        name,
        side.pass_rate.map(percent).unwrap_or_default(),
        passes(side.tally),
        dollars(side.cost_usd / f64::from(trials)),
        side.tokens.map_or("not told".into(), |tokens| (tokens / u64::from(trials)).to_string()),
        duration(side.millis / u64::from(trials)),
    ]
}

fn scenario_row(one: &ScenarioEffect) -> Vec<String> {
    let (effect, verdict) = (one.effect.map(points).unwrap_or_default(), one.verdict.to_string());
    vec![
        one.id.clone(),
        passes(one.baseline),
        passes(one.candidate),
        effect,
        range(one.interval),
        verdict,
    ]
}

pub fn passes(tally: Tally) -> String {
    let errors =
        (tally.errored > 0).then(|| format!(", {}", counted(tally.errored as usize, "error")));
    format!("{}/{}{}", tally.passed, tally.total(), errors.unwrap_or_default())
}

pub fn points(share: f64) -> String {
    format!("{:+}", (share * 100.0).round() as i32)
}

/// A share in hundredths, as exact as it was given.
pub fn figure(share: f64) -> f64 {
    (share * 1e8).round() / 1e6
}

/// Rounded outward, but never onto zero, whose side is the verdict.
pub fn range(Interval { low, high }: Interval) -> String {
    let end = |share: f64, outward: fn(f64) -> f64| {
        let rounded =
            [1.0, 10.0, 100.0, 1000.0].map(|scale| outward(share * 100.0 * scale) / scale);
        format!("{:+}", rounded.into_iter().find(|points| *points != 0.0).unwrap_or_default())
    };
    format!("{} to {}", end(low, f64::floor), end(high, f64::ceil))
}
