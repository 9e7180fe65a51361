//! The page as a whole: its heading, and the templates that lay it out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use redfirst_core::verdict::{StudySummary, Verdict};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::prose::code_spans;
use super::trials::Page;
use super::{ab, cover, scenarios};
use crate::study::{self, StudyReport};
use crate::text::strip_controls;
use crate::{RunView, proof, wording};

const SCRIPT: &str = include_str!("page.js");
const TEMPLATES: [(&str, &str); 7] = [
    ("page.html", include_str!("templates/page.html")),
    ("parts.html", include_str!("templates/parts.html")),
    ("lanes.html", include_str!("templates/lanes.html")),
    ("matrix.html", include_str!("templates/matrix.html")),
    ("ab.html", include_str!("templates/ab.html")),
    ("cover.html", include_str!("templates/cover.html")),
    ("panels.html", include_str!("templates/panels.html")),
];

pub fn render(view: &RunView, arms: &[RunView]) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates
        .add_filter("code_spans", |text: &str| minijinja::Value::from(Serde(code_spans(text))));
    for (name, source) in TEMPLATES {
        templates.add_template(name, source)?;
    }
    let html = templates.get_template("page.html")?.render(Serde(page(view, arms)))?;
    Ok(strip_controls(&html))
}

fn page(view: &RunView, arms: &[RunView]) -> Value {
    let RunView { run, summary, .. } = view;
    let mut page = Page::new(view, arms);
    let report = study::report(run, summary);
    let tables = match summary.study.as_ref().zip(report.as_ref()) {
        Some((StudySummary::Ab(ab), report)) => ab::tables(&mut page, ab, report),
        Some((StudySummary::Cover(cover), _)) => cover::tables(&mut page, cover),
        None => scenarios::tables(&mut page),
    };
    let started = run.manifest.started.strftime("%F %R UTC");
    json!({
        "style": include_str!("page.css"),
        "script": SCRIPT,
        // The page's Content-Security-Policy allows this one script, and loads nothing.
        "script_hash": STANDARD.encode(Sha256::digest(strip_controls(SCRIPT).as_bytes())),
        "run": run.manifest.id,
        "conditions": wording::conditions(run, summary),
        "provenance": format!("{}, {started}", wording::id_and_seed(run)),
        "breaches": Value::from_iter(run.manifest.breaches.iter().map(ToString::to_string)),
        "objections": objections(&page),
        "figures": wording::score_rows(summary),
        "tables": tables,
        "opening": page.first_to_open(),
        "panels": page.panels(),
        "lead": lead(view, report),
    })
}

/// Why each scenario is not proved, with the address of the trial that shows it best.
fn objections(page: &Page) -> Value {
    let scenarios = page.view.proof.iter().flat_map(|proof| &proof.scenarios);
    Value::from_iter(scenarios.flat_map(|one| {
        let lines = proof::objections(one);
        let trial = if lines.is_empty() { None } else { page.first_to_open_in(&one.id) };
        let tone = Verdict::from(one.verdict());
        lines.into_iter().map(move |line| {
            json!({ "text": format!("{}: {line}", one.id), "tone": tone, "trial": trial })
        })
    }))
}

fn lead(view: &RunView, report: Option<StudyReport>) -> Value {
    let RunView { run, summary, .. } = view;
    if let Some(report) = report {
        return json!({
            "headline": summary.verdict_name(),
            "tone": summary.verdict,
            "sentence": report.sentence,
            "notes": report.cautions,
            "remarks": report.remarks,
        });
    }
    let (headline, tone) = view.headline();
    let altered = view.control().map(|label| {
        format!("this is the control run \"{label}\": it was altered on purpose, to turn red")
    });
    let notes = altered.into_iter().chain(wording::partial_note(run, summary));
    json!({
        "headline": headline,
        "tone": tone,
        "sentence": view.closing_line(),
        "notes": Value::from_iter(notes.chain(wording::warnings(summary))),
        "remarks": [],
    })
}
