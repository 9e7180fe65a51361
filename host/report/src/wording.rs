//! The sentences that every format says about a run, as plain text.

use itertools::Itertools;
use redfirst_core::evidence::{
    Billing, PartialReason, RunKind, StoredRun, TrialRecord, Warning, split_arm_id,
};
use redfirst_core::model::TrialId;
use redfirst_core::shell::shell_word;
use redfirst_core::suite::SCRIPTED_MODEL;
use redfirst_core::verdict::{
    ColumnSummary, Lane, ScenarioSummary, Scores, Summary, Tally, Verdict, VerdictCounts,
};
use redfirst_runner::study::prove::Proof;

use super::text::{dollars, duration, one_line, percent, plural, serde_name, short_list};

/// The last line of a summary. It says "all" only when nothing was left out.
pub(super) fn closing_line(run: &StoredRun, summary: &Summary) -> String {
    let total = summary.scenarios.len();
    let noun = if summary.columns.is_empty() { "scenario" } else { "result" };
    let counts = VerdictCounts::of(summary.scenarios.iter());
    let mut parts = vec![match total {
        0 if run.manifest.kind != RunKind::Check => "no scenario was run".to_owned(),
        0 => "no check was run, since no active scenario is static".to_owned(),
        _ if !summary.has_rates() => "no pass rates, since the judge drifted".to_owned(),
        2.. if summary.verdict == Verdict::Green
            && counts.green == total
            && summary.skipped == 0 =>
        {
            format!("all {total} {noun}s are green")
        }
        _ => format!("{}: {}", plural(total, noun), verdicts(&summary.scenarios)),
    }];
    let breaches = run.manifest.breaches.len();
    let markers = summary.scenarios.iter().filter(|one| one.has_stale_known_red()).count();
    if total == 0 && summary.verdict == Verdict::Green {
        parts.insert(0, "the scenario files are valid".to_owned());
    }
    let scripted = summary.scenarios.iter().filter(|one| one.lane == Lane::Scripted).count();
    parts.extend((scripted > 0).then(|| format!("{scripted} scripted, with no real model")));
    parts.extend((breaches > 0).then(|| plural(breaches, "breach")));
    parts.extend((markers > 0).then(|| plural(markers, "stale known-red marker")));
    parts.extend((summary.skipped > 0).then(|| plural(summary.skipped, "check") + " skipped"));
    parts.extend(summary.partial.map(|partial| format!("partial run ({})", serde_name(partial))));
    parts.join("; ")
}

/// Such as `4 green (1 flaky), 2 red (1 known)`.
pub(super) fn verdicts<'a>(scenarios: impl IntoIterator<Item = &'a ScenarioSummary>) -> String {
    let scenarios = Vec::from_iter(scenarios);
    let group = |verdict| {
        let members = scenarios.iter().filter(|one| one.verdict == verdict);
        let (remark, remarked) = match verdict {
            Verdict::Red => ("known", members.clone().filter(|one| one.is_known_red()).count()),
            _ => ("flaky", members.clone().filter(|one| one.tally.is_flaky()).count()),
        };
        match (members.count(), remarked) {
            (0, _) => None,
            (count, 0) => Some(format!("{count} {verdict}")),
            (count, _) => Some(format!("{count} {verdict} ({remarked} {remark})")),
        }
    };
    short_list([Verdict::Green, Verdict::Red, Verdict::Undecided].into_iter().filter_map(group))
}

pub(super) fn lane_verdicts(summary: &Summary, lane: Lane) -> String {
    verdicts(summary.scenarios.iter().filter(|one| one.lane == lane))
}

/// Such as `5/6, needs 6/6`.
pub(super) fn passes(summary: &Summary, one: &ScenarioSummary) -> String {
    let missing = one.bar.trials.saturating_sub(one.tally.total());
    if !summary.has_rates() {
        return format!("needs {}", one.bar);
    } else if one.lane == Lane::Static {
        return if missing > 0 { "not run".to_owned() } else { String::new() };
    }
    let not_run = if missing > 0 { format!(", {missing} not run") } else { String::new() };
    let errors = errors_suffix(one.tally.errored);
    let is_clean = one.tally.passed == one.bar.trials;
    let needs = if is_clean { String::new() } else { format!(", needs {}", one.bar) };
    format!("{}/{}{needs}{errors}{not_run}", one.tally.passed, one.bar.trials)
}

/// Such as `5/6, 1 error`, for the trials of a study, which have no bar.
pub(super) fn tally(tally: Tally) -> String {
    format!("{}/{}{}", tally.passed, tally.total(), errors_suffix(tally.errored))
}

/// Such as `, 2 errors`. Empty if there are none.
pub(super) fn errors_suffix(count: u32) -> String {
    if count == 0 { String::new() } else { format!(", {}", plural(count as usize, "error")) }
}

/// The upper bound on the failure rate, such as `39.4%`. It is rounded up, so that it is still a
/// bound. None for a static scenario, or if no trial passed.
pub(super) fn failure_bound(one: &ScenarioSummary) -> Option<String> {
    if one.lane == Lane::Static || one.tally.passed == 0 {
        return None;
    }
    let bound = one.failure_rate_below?;
    let places = if bound < 0.01 { 3 } else { 1 };
    let scale = 10_f64.powi(places);
    // The 1e-9 keeps a floating-point error from rounding an exact 95% up to 95.1%.
    Some(format!("{:.*}%", places as usize, (bound * 100.0 * scale - 1e-9).ceil() / scale))
}

/// Remarks that qualify the verdict, such as `flaky`.
pub(super) fn remarks(one: &ScenarioSummary) -> Vec<String> {
    let skipped = one.skipped.len();
    let remarks = [
        one.known_red.as_ref().map(|_| "known-red".to_owned()),
        one.tally.is_flaky().then(|| "flaky".to_owned()),
        (skipped > 0).then(|| format!("{skipped} skipped")),
    ];
    remarks.into_iter().flatten().collect()
}

/// The agent, model, billing and spend, as far as they apply, and whatever weakens the result.
pub(super) fn essentials(run: &StoredRun, summary: &Summary) -> Vec<String> {
    let conditions = &run.ledger.conditions;
    // An agent that is written into a scenario has no name of its own.
    let named = summary.agents.iter().filter(|(name, _)| *name != "command");
    let agents = named.map(|(name, versions)| format!("{name} {}", short_list(versions)));
    let mut parts: Vec<_> = agents.map(|agent| agent.trim_end().to_owned()).collect();
    let models = summary.models().into_iter().filter(|it| it != SCRIPTED_MODEL).collect_vec();
    parts.extend((!models.is_empty()).then(|| short_list(models)));
    parts.extend(match summary.billing {
        Billing::None => None,
        Billing::Subscription => Some("subscription billing".into()),
        Billing::Api => Some("API billing".into()),
        Billing::Unknown => Some("unknown billing".into()),
    });
    if summary.spend_usd > 0.0 {
        let cap = conditions.max_spend_usd.map(|cap| format!(" of {}", dollars(cap)));
        parts.push(dollars(summary.spend_usd) + &cap.unwrap_or_default());
    }
    let cached = summary.cached_share.filter(|share| *share > 0.0);
    parts.extend(cached.map(|share| format!("{} of input cached", percent(share))));
    parts.extend((summary.reused() > 0).then(|| plural(summary.reused(), "trial") + " reused"));
    let is_unconfined = conditions.sandbox.as_deref() == Some("none");
    parts.extend(is_unconfined.then(|| "unconfined (sandbox none)".into()));
    parts.extend(summary.partial.map(|_| "partial run".into()));
    parts
}

/// The essentials, and the judge and the sandbox.
pub(super) fn conditions(run: &StoredRun, summary: &Summary) -> String {
    let (conditions, mut parts) = (&run.ledger.conditions, essentials(run, summary));
    parts.extend(summary.agents.is_empty().then(|| "no agent".into()));
    parts.extend(conditions.judge.as_ref().map(|judge| format!("judge {judge}")));
    parts.extend(conditions.sandbox.clone().filter(|it| it != "none"));
    parts.join(", ")
}

/// False if the run was killed, was stopped early or is still going.
pub(super) fn ran_to_its_end(run: &StoredRun) -> bool {
    run.ledger.ending.as_ref().is_some_and(|ending| ending.stop.is_none())
}

pub(super) fn partial_reason(run: &StoredRun, summary: &Summary) -> Option<String> {
    let stop = run.ledger.ending.as_ref().and_then(|ending| ending.stop.as_ref());
    Some(match (stop, summary.partial?, &run.manifest.shards) {
        (Some(stop), ..) => stop.message.clone(),
        (None, PartialReason::MissingShard, Some(shards)) => {
            let missing = (1..=shards.of).filter(|shard| !shards.held.contains(shard));
            format!(
                "this run holds shard {shards} and lacks {}; `redfirst merge` joins the shards",
                short_list(missing)
            )
        }
        _ => "the run was killed, or is still going".to_owned(),
    })
}

/// Why the run is partial, and the command that finishes it.
pub(super) fn partial_note(run: &StoredRun, summary: &Summary) -> Option<String> {
    let (partial, reason) = (summary.partial?, partial_reason(run, summary)?);
    let mut text = format!("partial ({}): {reason}", serde_name(partial));
    let (kind, id) = (run.manifest.kind, &run.manifest.id);
    let id = split_arm_id(id).map_or(&**id, |(proof, _)| proof);
    let command = if Proof::is_in(&run.dir) { "prove".into() } else { serde_name(kind) };
    if matches!(kind, RunKind::Run | RunKind::Ab | RunKind::Cover)
        && partial != PartialReason::MissingShard
    {
        let cap = if partial == PartialReason::SpendCap { " --max-spend USD" } else { "" };
        text += &format!("\nto finish it: redfirst {command} --resume {id}{cap}");
    }
    Some(text)
}

/// The warnings, and the hosts that the sandbox refused. A warning that several scenarios share is
/// listed once.
pub(super) fn warnings(summary: &Summary) -> Vec<String> {
    let distinct = summary.warnings.iter().unique_by(|warning| &warning.message);
    let lines = distinct.map(|Warning { kind, message, .. }| {
        let same = summary.warnings.iter().filter(|other| other.message == *message);
        let scenarios = short_list(same.filter_map(|other| other.scenario.as_ref()));
        let about = if scenarios.is_empty() { scenarios } else { scenarios + ": " };
        format!("{about}{message} ({kind})")
    });
    let refused = (!summary.refused_hosts.is_empty()).then(|| {
        let hosts = short_list(&summary.refused_hosts);
        format!("the sandbox refused {hosts}; `allow-hosts` lets a host through")
    });
    let collisions = summary.collisions.iter().map(|(it, trials)| {
        format!(
            "the skill {} fired in place of {} in {}",
            it.used,
            it.wanted,
            plural(*trials, "trial")
        )
    });
    collisions.chain(lines).chain(refused).collect()
}

pub(super) fn warning_lines(summary: &Summary) -> impl Iterator<Item = String> {
    warnings(summary).into_iter().map(|text| format!("warning: {text}"))
}

pub(super) fn score(value: Option<f64>) -> String {
    value.map_or("n/a".to_owned(), |value| format!("{value:.3}"))
}

fn scores(scores: &Scores) -> String {
    let [precision, recall, f1] = [scores.precision, scores.recall, scores.f1].map(score);
    let text = format!("precision {precision}, recall {recall}, F1 {f1}");
    match scores.undecided {
        0 => text,
        undecided => format!("{text}, with {undecided} undecided counted as wrong"),
    }
}

/// The scores of a suite with classes or categories, as labels and values.
pub(super) fn score_rows(summary: &Summary) -> Vec<(String, String)> {
    let Some(standing) = &summary.standing else {
        let labelled = |column: &ColumnSummary| {
            let rows = self::score_rows(&column.summary).into_iter();
            Vec::from_iter(rows.map(|(name, value)| (format!("{} {name}", column.label), value)))
        };
        return summary.columns.iter().flat_map(labelled).collect();
    };
    let mut rows = Vec::from_iter(summary.scores.map(|all| ("scores".to_owned(), scores(&all))));
    for (label, ids) in [("misses", &standing.misses), ("spurious output", &standing.spurious)] {
        let named = format!("{}: {}", ids.len(), short_list(ids));
        rows.extend((!ids.is_empty()).then(|| (label.to_owned(), named)));
    }
    if standing.unanimous < standing.with_agent {
        let of = plural(standing.with_agent, "scenario");
        rows.push(("unanimous".to_owned(), format!("{} of {of}", standing.unanimous)));
    }
    let close = summary.scenarios.iter().filter(|one| one.hangs_on_one_trial());
    let close = short_list(close.map(|one| &one.id));
    rows.extend((!close.is_empty()).then(|| ("hangs on one trial".to_owned(), close)));
    rows.extend(standing.categories.keys().map(|name| {
        let unscripted = summary.scenarios.iter().filter(|one| one.lane != Lane::Scripted);
        let members = unscripted.filter(|one| one.category.as_ref() == Some(name));
        (format!("category {name}"), verdicts(members))
    }));
    rows
}

/// The command that shows a trial. `run` is needed unless the trial is in the latest run.
pub(super) fn show_command(run: Option<&str>, trial: &TrialId) -> String {
    let run = run.map(|id| format!("{id} ")).unwrap_or_default();
    format!("redfirst show {run}{}", shell_word(&trial.to_string()))
}

/// The run's id and seed, which are what is needed to find it or repeat it.
pub(super) fn id_and_seed(run: &StoredRun) -> String {
    format!("run {}, seed {}{}", run.manifest.id, run.manifest.seed, control_suffix(run))
}

/// Such as `, control unguarded`. Empty unless the run is a control.
pub(super) fn control_suffix(run: &StoredRun) -> String {
    run.manifest.control.iter().map(|arm| format!(", control {}", arm.label)).collect()
}

/// A trial's time, cost and model.
pub(super) fn time_cost_model(trial: &TrialRecord) -> String {
    let about =
        if trial.traffic.as_ref().is_some_and(|it| it.is_estimated) { "about " } else { "" };
    let cost = (trial.cost_usd > 0.0).then(|| format!("{about}{}", dollars(trial.cost_usd)));
    let reused = trial.reused.as_ref().map(|origin| format!("reused from run {}", origin.run));
    short_list(
        [Some(duration(trial.millis)), cost, trial.model.clone(), reused].into_iter().flatten(),
    )
}

/// Such as `tidy:3: it timed out`.
pub(super) fn trial_error(trial: &TrialRecord) -> String {
    format!("{}: {}", trial.id, one_line(trial.reason.as_deref().unwrap_or_default(), 300))
}
