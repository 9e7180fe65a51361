//! `oracle verify`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::Runs;
use redfirst_core::suite::{Limits, Suite};
use redfirst_oracle::{Attempt, Material, Steadiness, Verification, verify};
use redfirst_report::style::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use redfirst_report::{joined, print, print_json};
use serde_json::json;

use super::command::Project;
use crate::cli::{Exit, Globals};

/// Enough to meet real evidence, and few enough to read the answers.
const STORED_TRIALS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's .wasm file
    file: PathBuf,
    /// Also try it on the evidence of this run [default: the latest, if there is one]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let project = Project::around(globals)?;
    let folder = globals.folder()?;
    let root = project.as_ref().map_or(&folder, |project| &project.root);
    let stored = match stored_trials(root, args.run.as_deref()) {
        Err(_) if args.run.is_none() => Vec::new(),
        stored => stored?,
    };
    // Scenarios only lend their arguments here. Their mistakes are for `check` to report.
    let scenarios = Suite::load(root, globals.agents.profiles())
        .map(|suite| suite.scenarios)
        .unwrap_or_default();
    let checks: Vec<_> =
        scenarios.iter().flat_map(|it| it.requires.iter().chain(&it.checks)).collect();
    let limits = project.as_ref().map_or_else(Limits::default, |project| project.config.limits);
    let file = if args.file.exists() { args.file.clone() } else { folder.join(&args.file) };
    let found = verify(&file, &args.file.to_string_lossy(), limits, &checks, stored)?;

    let (exit, verdict, closing) = match found.attempts.iter().map(|it| it.outcome).max() {
        Some(Steadiness::Same) => (Exit::Green, "green", "every answer was the same twice"),
        Some(Steadiness::Differs | Steadiness::Faulty) => {
            (Exit::Red, "red", "the plugin has a fault")
        }
        Some(Steadiness::Untried) | None => (
            Exit::Undecided,
            "undecided",
            "an oracle refused made-up arguments; use it in a scenario, or give its schema `examples`",
        ),
    };
    if globals.json {
        print_json(&joined([json!({"format": 1, "verdict": verdict}), json!(found)]));
    } else {
        print(&format!("{}\n\n{verdict}: {closing}", page(&found).join("\n")));
    }
    Ok(exit)
}

/// The first trial of each scenario, then the second, and so on.
fn stored_trials(root: &Path, run: Option<&str>) -> Result<Vec<Material>, Diagnostic> {
    let run = Runs::of(root).open(run, |_| true)?;
    let mut trials: Vec<_> =
        run.ledger.trials.values().flat_map(|trials| trials.values()).collect();
    trials.sort_by_key(|trial| trial.id.number);
    let mut materials: Vec<Material> = Vec::new();
    for trial in trials.into_iter().filter(|it| it.evidence.is_some()).take(STORED_TRIALS) {
        let label = trial.id.to_string();
        let evidence = run
            .evidence(trial)
            .map_err(|error| mistake!("cannot read the evidence of {label}: {error}"))?;
        materials.extend(evidence.map(|evidence| (label, Arc::new(evidence) as _)));
    }
    Ok(materials)
}

pub fn page(found: &Verification) -> Vec<String> {
    let mut lines = vec![paint(BOLD, &found.file), format!("sha256 = \"{}\"", found.sha256)];
    for (heading, names) in [("imports", &found.imports), ("exports", &found.exports)] {
        lines.push(format!("{heading}:{}", if names.is_empty() { " nothing" } else { "" }));
        lines.extend(names.iter().map(|name| format!("  {}", paint(PLAIN, name))));
    }
    for group in found.attempts.chunk_by(|a, b| a.oracle == b.oracle && a.args == b.args) {
        let Attempt { oracle, args, .. } = &group[0];
        lines.push(format!("\n{} {}", paint(BOLD, oracle), paint(DIM, &args.to_string())));
        for Attempt { outcome, evidence, message, .. } in group {
            let outcome = match outcome {
                Steadiness::Same => paint(GREEN, "same   "),
                Steadiness::Untried => paint(YELLOW, "untried"),
                Steadiness::Differs => paint(RED, "differs"),
                Steadiness::Faulty => paint(RED, "faulty "),
            };
            let said = paint(PLAIN, &format!("{evidence}  {message}"));
            lines.push(format!("  {outcome}  {}", said.replace('\n', "\n      ")));
        }
    }
    lines
}
