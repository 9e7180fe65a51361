//! The page as a whole: its heading, and the templates that lay it out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use redfirst_core::verdict::{StudySummary, Summary};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::trials::Trials;
use super::{ab, cover, scenarios};
use crate::study::Digest;
use crate::text::printable;
use crate::{Reading, proof, wording};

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

pub fn render(reading: &Reading, arms: &[Reading]) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in TEMPLATES {
        templates.add_template(name, source)?;
    }
    let html = templates.get_template("page.html")?.render(Serde(page(reading, arms)))?;
    Ok(printable(&html).into_owned())
}

fn page(reading: &Reading, arms: &[Reading]) -> Value {
    let Reading { run, summary, .. } = reading;
    let mut trials = Trials::default();
    let digest = Digest::of(run, summary);
    let tables = match summary.study.as_ref().zip(digest.as_ref()) {
        Some((StudySummary::Ab(ab), digest)) => ab::tables(reading, ab, digest, &mut trials),
        Some((StudySummary::Cover(cover), _)) => cover::tables(reading, cover, &mut trials),
        None => scenarios::tables(reading, arms, &mut trials),
    };
    let started = run.manifest.started.strftime("%F %R UTC");
    let lead = digest.map_or_else(|| lead_of_run(reading), |it| lead_of_study(summary, it));
    json!({
        "style": include_str!("page.css"),
        "script": SCRIPT,
        // The page's policy lets this one script run, and nothing load.
        "script_hash": STANDARD.encode(Sha256::digest(printable(SCRIPT).as_bytes())),
        "run": run.manifest.id,
        "conditions": wording::conditions(run, summary),
        "provenance": format!("{}, {started}", wording::identity(run)),
        "breaches": Value::from_iter(run.manifest.breaches.iter().map(ToString::to_string)),
        "objections": Value::from_iter(reading.proof.iter().flat_map(proof::all_objections)),
        "figures": wording::standing(summary),
        "tables": tables,
        "opening": trials.opening(),
        "panels": trials.panels(),
        "lead": lead,
    })
}

fn lead_of_run(reading: &Reading) -> Value {
    let Reading { run, summary, .. } = reading;
    let (headline, tone) =
        proof::headline(summary.verdict, reading.proof.as_ref().map(|it| it.verdict));
    let altered = reading.control().map(|label| {
        format!("this is the control run \"{label}\": it was altered on purpose, to turn red")
    });
    let notes = altered.into_iter().chain(wording::partial(run, summary));
    json!({
        "headline": headline,
        "tone": tone,
        "sentence": reading.closing(),
        "notes": Value::from_iter(notes.chain(wording::warnings(summary))),
        "remarks": [],
    })
}

fn lead_of_study(summary: &Summary, digest: Digest) -> Value {
    json!({
        "headline": summary.word(),
        "tone": summary.verdict,
        "sentence": digest.sentence,
        "notes": digest.cautions,
        "remarks": digest.remarks,
    })
}
