//! A project's scenarios, and its past runs.

use std::path::PathBuf;

use itertools::Itertools;
use jiff::Timestamp;
use redfirst_core::evidence::{FORMAT, Manifest, is_live};
use redfirst_core::suite::Scenario;
use redfirst_core::verdict::{Lane, RunHistory, StudySummary, Summary};
use redfirst_runner::study::prove::ProofVerdict;
use serde_json::{Value, json};

use crate::output::{is_verbose, print, print_json};
use crate::proof::headline;
use crate::style::{self, BOLD, DIM, PLAIN, RED, YELLOW, paint};
use crate::text::{dollars, duration, one_line, plural, serde_name, short_list, table};
use crate::{RunView, wording};

/// The terminal shows only the newest runs, since `check` may make one on every save.
const NEWEST: usize = 20;

pub fn print_scenarios(scenarios: &[Scenario], json: bool) {
    let agent = |one: &Scenario| one.agent.as_ref().map(|agent| agent.name.clone());
    let lane = |one: &Scenario| match one.sessions {
        true => "sessions".to_owned(),
        false => Lane::of(one.bar, agent(one).as_deref(), one.is_scripted()).to_string(),
    };
    if json {
        let entries = scenarios.iter().map(|one| {
            json!({
                "id": one.id, "title": one.title, "file": one.place.file, "line": one.place.line.max(1),
                "lane": lane(one), "bar": one.bar.to_string(), "agent": agent(one),
                "tags": one.tags, "category": one.category, "class": one.class,
                "known_red": one.known_red, "archived": one.archived,
            })
        });
        return print_json(&json!({ "format": FORMAT, "scenarios": Value::from_iter(entries) }));
    }
    let row = |one: &Scenario| {
        let marks = [("archived", &one.archived), ("known-red", &one.known_red)];
        let marks =
            marks.iter().filter_map(|(mark, why)| Some(format!("{mark}: {}", why.as_ref()?)));
        let tags = (!one.tags.is_empty()).then(|| format!("[{}]", one.tags.join(", ")));
        let about = [(PLAIN, one.title.clone()), (DIM, tags), (YELLOW, Some(short_list(marks)))];
        let about = about
            .into_iter()
            .filter_map(|(tone, text)| Some((tone, text.filter(|it| !it.is_empty())?)));
        vec![
            paint(if one.archived.is_some() { DIM } else { BOLD }, &one.id),
            // The bar beside it tells the other two lanes apart.
            if one.is_static() || one.is_scripted() || is_verbose() {
                lane(one)
            } else {
                String::new()
            },
            if one.is_static() { String::new() } else { one.bar.to_string() },
            paint(PLAIN, &agent(one).unwrap_or_default()),
            about.map(|(tone, text)| paint(tone, &one_line(&text, 200))).join("  "),
        ]
    };
    let mut lines = table(scenarios.iter().map(row));
    let archived = scenarios.iter().filter(|one| one.archived.is_some()).count();
    let archived = if archived > 0 { format!(", {archived} archived") } else { String::new() };
    lines.push(paint(DIM, &(plural(scenarios.len(), "scenario") + &archived)));
    print(&lines.join("\n"));
}

/// A stored run without its trials, so that a long history fits in memory.
pub struct PastRun {
    dir: PathBuf,
    pub manifest: Manifest,
    pub summary: Summary,
    proof: Option<ProofVerdict>,
    is_live: bool,
}

impl From<RunView> for PastRun {
    fn from(RunView { run, summary, proof }: RunView) -> Self {
        let (proof, is_live) = (proof.map(|proof| proof.verdict), is_live(&run.dir));
        Self { dir: run.dir, manifest: run.manifest, summary, proof, is_live }
    }
}

pub fn print_history(newest_first: &[PastRun], history: &RunHistory, json: bool) {
    if json {
        let runs = newest_first.iter().map(|PastRun { dir, manifest, summary, proof, is_live }| {
            json!({
                "run": manifest.id, "dir": dir.to_string_lossy(), "kind": manifest.kind,
                "started": manifest.started, "verdict": summary.verdict, "study": summary.study.as_ref().map(StudySummary::verdict_name), "partial": summary.partial,
                "proof": proof, "live": is_live, "control": manifest.control, "shards": manifest.shards,
                "lanes": summary.lanes, "scores": summary.scores, "models": summary.models(),
                "spend_usd": summary.spend_usd,
            })
        });
        return print_json(&json!({
            "format": FORMAT, "runs": Value::from_iter(runs), "reds": history.reds,
            "flaky": history.flaky, "model_changes": history.model_changes,
        }));
    }
    if newest_first.is_empty() {
        return print("no stored run yet; `redfirst run` makes one");
    }
    let mut lines = table(newest_first.iter().take(NEWEST).map(run_row));
    if let older @ 1.. = newest_first.len().saturating_sub(NEWEST) {
        lines.push(paint(DIM, &format!("… {}, which --json lists", plural(older, "older run"))));
    }
    let notes = history_table(history);
    lines.extend((!notes.is_empty()).then(String::new));
    print(&[lines, notes].concat().join("\n"));
}

fn run_row(PastRun { manifest, summary, proof, is_live, .. }: &PastRun) -> Vec<String> {
    let (headline, tone) = headline(summary.verdict, *proof);
    let headline = summary.study.as_ref().map_or(headline, StudySummary::verdict_name);
    let remarks = [
        manifest.control.as_ref().map(|arm| format!("control {}", arm.label)),
        manifest
            .shards
            .as_ref()
            .filter(|all| !all.is_complete())
            .map(|held| format!("shard {held}")),
        summary
            .partial
            .map(|partial| if *is_live { "live".to_owned() } else { serde_name(partial) }),
        (summary.skipped > 0).then(|| format!("{} skipped", summary.skipped)),
        (!manifest.breaches.is_empty()).then(|| plural(manifest.breaches.len(), "breach")),
    ];
    vec![
        paint(PLAIN, &manifest.id),
        paint(DIM, &format!("{} ago", age(manifest.started))),
        serde_name(manifest.kind),
        paint(style::of_verdict(tone), &headline.to_uppercase()),
        if summary.study.is_some() { String::new() } else { wording::verdicts(&summary.scenarios) },
        paint(PLAIN, &short_list(summary.models())),
        if summary.spend_usd > 0.0 { dollars(summary.spend_usd) } else { String::new() },
        paint(YELLOW, &short_list(remarks.into_iter().flatten())),
    ]
}

fn history_table(history: &RunHistory) -> Vec<String> {
    let reds = history.reds.iter().map(|red| {
        let (time, runs) = (age(red.since), plural(red.runs, "run"));
        let known = if red.known_red { ", known-red" } else { "" };
        (RED, "red", &red.id, format!("for {runs} and {time}, since {}{known}", red.since_run))
    });
    let flaky = history.flaky.iter().map(|flake| {
        let runs = plural(flake.runs, "run");
        (YELLOW, "flaky", &flake.id, format!("in {} of its last {runs}", flake.flaky_runs))
    });
    let models = history.model_changes.iter().map(|change| {
        (YELLOW, "model", &change.run, format!("changed from {} to {}", change.from, change.to))
    });
    table(reds.chain(flaky).chain(models).map(|(tone, kind, id, text)| {
        vec![paint(tone, kind), paint(BOLD, id), paint(PLAIN, &text)]
    }))
}

fn age(since: Timestamp) -> String {
    let millis = Timestamp::now().duration_since(since).as_millis();
    duration(u64::try_from(millis).unwrap_or(0))
}
