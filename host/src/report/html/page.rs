//! The page as a whole: its heading, and the templates that lay it out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::scenarios::tables;
use super::trials::Trials;
use crate::report::text::printable;
use crate::report::{Reading, proof, wording};

const SCRIPT: &str = include_str!("page.js");
const TEMPLATES: [(&str, &str); 5] = [
    ("page.html", include_str!("templates/page.html")),
    ("parts.html", include_str!("templates/parts.html")),
    ("lanes.html", include_str!("templates/lanes.html")),
    ("matrix.html", include_str!("templates/matrix.html")),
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
    let tables = tables(reading, arms, &mut trials);
    let started = run.manifest.started.strftime("%F %R UTC");
    let altered = reading.control().map(|label| {
        format!("this is the control run \"{label}\": it was altered on purpose, to turn red")
    });
    let notes = altered.into_iter().chain(wording::partial(run, summary));
    let (headline, tone) =
        proof::headline(summary.verdict, reading.proof.as_ref().map(|it| it.verdict));
    json!({
        "style": include_str!("page.css"),
        "script": SCRIPT,
        // The page's policy lets this one script run, and nothing load.
        "script_hash": STANDARD.encode(Sha256::digest(printable(SCRIPT).as_bytes())),
        "run": run.manifest.id,
        "headline": headline,
        "tone": tone,
        "closing": reading.closing(),
        "conditions": wording::conditions(run, summary),
        "provenance": format!("{}, {started}", wording::identity(run)),
        "breaches": Value::from_iter(run.manifest.breaches.iter().map(ToString::to_string)),
        "objections": Value::from_iter(reading.proof.iter().flat_map(proof::all_objections)),
        "notes": Value::from_iter(notes.chain(wording::warnings(summary))),
        "figures": wording::standing(summary),
        "tables": tables,
        "opening": trials.opening(),
        "panels": trials.panels(),
    })
}
