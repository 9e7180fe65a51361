//! The words of `cover`.

use redfirst_core::evidence::StoredRun;
use redfirst_core::files::shortened;
use redfirst_core::model::{Outcome, Variant};
use redfirst_core::verdict::{CoverSummary, CoverVerdict, RuleStatus, RuleSummary};
use serde_json::{Value, json};

use super::{Digest, Table};
use crate::text::{counted, listed, one_line, percent};
use crate::wording::show_command;

/// Of each kind. The other formats have them all.
const ROWS: usize = 15;

pub fn digest(run: &StoredRun, cover: &CoverSummary) -> Digest {
    let table = |title: &str,
                 last,
                 is_wanted: &dyn Fn(&RuleSummary) -> bool,
                 about: &dyn Fn(&RuleSummary) -> String| {
        let rules: Vec<_> = cover.rules.iter().filter(|rule| is_wanted(rule)).collect();
        let row =
            |one: &&RuleSummary| vec![place(one), shortened(&one.rule.text, 60, "…"), about(one)];
        let mut rows: Vec<_> = rules.iter().take(ROWS).map(row).collect();
        let more = rules.len() - rows.len();
        rows.extend(
            (more > 0).then(|| vec![format!("… {more} more"), String::new(), String::new()]),
        );
        Table { title: Some(title.into()), header: vec!["Rule", "Text", last], rows }
    };
    let cited = |one: &RuleSummary| listed(&one.rule.cited_by);
    let is_plainly_unpinned =
        |one: &RuleSummary| one.status == RuleStatus::Unpinned && !one.is_cited_in_vain();
    let tables = vec![
        table(
            "Cited, but no scenario misses it",
            "Cited by",
            &RuleSummary::is_cited_in_vain,
            &cited,
        ),
        table("Pinned", "By", &|one| one.status.is_pinned(), &|one| pinned_by(cover, one)),
        table("Undecided", "Cited by", &|one| one.status == RuleStatus::Undecided, &cited),
        table("Unpinned", "", &is_plainly_unpinned, &|_| String::new()),
    ];
    let document = json!({
        "coverage": cover.coverage, "fail_under": cover.fail_under, "trials": cover.trials,
        "scenarios": cover.green, "rules": Value::from_iter(cover.rules.iter().map(|one| rule(cover, one))),
    });
    Digest {
        sentence: sentence(cover),
        tables,
        remarks: remarks(run, cover),
        cautions: doubts(run, cover),
        document,
    }
}

fn sentence(cover: &CoverSummary) -> String {
    let rules = counted(cover.rules.len(), "rule");
    if cover.green.is_empty() {
        return format!("No scenario is green to begin with, so nothing is known of the {rules}.");
    }
    let pinned = cover.rules.iter().filter(|one| one.status.is_pinned()).count();
    let others = [RuleStatus::Unpinned, RuleStatus::Undecided]
        .map(|status| (cover.with(status).count(), status));
    let others = others
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, status)| format!(", {count} {status}"));
    let short = cover.fail_under.filter(|_| cover.verdict == CoverVerdict::Short);
    format!(
        "{pinned} of {rules} pinned ({}){}, by {} of {}.{}",
        // Rounded down, so that it never reads as meeting a share that it misses.
        percent((cover.coverage * 100.0 + 1e-9).floor() / 100.0),
        String::from_iter(others),
        counted(cover.trials, "trial"),
        counted(cover.green.len(), "scenario"),
        short.map(|least| format!(" --fail-under asks for {least}.")).unwrap_or_default(),
    )
}

fn remarks(run: &StoredRun, cover: &CoverSummary) -> Vec<String> {
    let bounds = cover.rules.iter().filter_map(|one| one.failure_rate_below);
    let missed = bounds.reduce(f64::max).map(|bound| {
        format!(
            "Unpinned does not mean useless: no scenario here needs the rule, or the loss is too rare to see. \
             One that makes up to {} of trials fail could have been missed; more --trials narrow that.",
            percent((bound * 100.0).ceil() / 100.0)
        )
    });
    let pin = cover.rules.iter().find_map(|one| one.pins.first());
    let more = pin
        .map(|pin| format!("a pin's trial: {}", show_command(Some(&run.manifest.id), &pin.trial)));
    let is_ungated = cover.verdict == CoverVerdict::Covered && cover.fail_under.is_none();
    let ungated =
        is_ungated.then(|| "With no --fail-under, any share counts as covered.".to_owned());
    [ungated, missed, more].into_iter().flatten().collect()
}

/// Why rules are undecided though the run was not stopped.
fn doubts(run: &StoredRun, cover: &CoverSummary) -> Vec<String> {
    let is_whole = run.ledger.ending.as_ref().is_some_and(|ending| ending.stop.is_none());
    if !is_whole || cover.verdict != CoverVerdict::Undecided || cover.green.is_empty() {
        return Vec::new();
    }
    let altered = run.ledger.attempts().filter(|trial| trial.id.cell.variant != Variant::Unaltered);
    let why = match altered.filter(|trial| trial.outcome == Outcome::Error).last() {
        Some(trial) => format!(
            "an error is never a pin; {}: {}",
            trial.id,
            one_line(trial.reason.as_deref().unwrap_or_default(), 300)
        ),
        None if cover.not_green.is_empty() => {
            "a scenario is too noisy to tell; steady it, or lower its bar".into()
        }
        None => "a scenario that is not green can pin nothing".into(),
    };
    vec![format!("undecided: {why}")]
}

fn place(one: &RuleSummary) -> String {
    format!("{}:{}", one.file, one.rule.line)
}

fn pinned_by(cover: &CoverSummary, one: &RuleSummary) -> String {
    listed(one.pins.iter().map(|pin| match &pin.together[..] {
        [] => pin.trial.cell.scenario.clone(),
        others => {
            let others = listed(others.iter().map(|at| place(&cover.rules[*at])));
            format!("{} (together with {others})", pin.trial.cell.scenario)
        }
    }))
}

fn rule(cover: &CoverSummary, one: &RuleSummary) -> Value {
    let pins = one.pins.iter().map(|pin| {
        let together = pin.together.iter().map(|at| &cover.rules[*at]);
        let together = together.map(|other| json!({ "file": other.file, "line": other.rule.line }));
        json!({ "scenario": pin.trial.cell.scenario, "trial": pin.trial.to_string(), "together": Value::from_iter(together) })
    });
    json!({
        "file": one.file, "line": one.rule.line, "last_line": one.rule.last_line, "text": one.rule.text,
        "status": one.status, "pinned_by": one.pinned_by(), "cited_by": one.rule.cited_by,
        "failure_rate_below": one.failure_rate_below, "pins": Value::from_iter(pins),
    })
}
