use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::Runs;
use redfirst_core::suite::{Limits, Suite};
use redfirst_core::verdict::Verdict;
use redfirst_oracle::{NamedEvidence, Repeatability, Verification, VerifyAttempt, verify};
use redfirst_report::merge_objects;
use redfirst_report::style::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use serde_json::json;

use crate::cli::{Exit, Globals};

/// Enough trials to exercise the plugin on real evidence, and few enough to read its answers.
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
    let (root, config) = globals.optional_config()?.unzip();
    let folder = globals.folder()?;
    let root = root.as_ref().unwrap_or(&folder);
    let stored = match stored_trials(root, args.run.as_deref()) {
        Err(_) if args.run.is_none() => Vec::new(),
        stored => stored?,
    };
    // Scenarios are loaded only for their checks' arguments. `check` reports their errors.
    let scenarios = Suite::load(root, globals.agents.profiles())
        .map(|suite| suite.scenarios)
        .unwrap_or_default();
    let checks: Vec<_> =
        scenarios.iter().flat_map(|it| it.requires.iter().chain(&it.checks)).collect();
    let limits = config.map_or_else(Limits::default, |config| config.limits);
    let file = if args.file.exists() { args.file.clone() } else { folder.join(&args.file) };
    let found = verify(&file, &args.file.to_string_lossy(), limits, &checks, stored)?;

    let (verdict, closing) = match found.attempts.iter().map(|it| it.outcome).max() {
        Some(Repeatability::Same) => (Verdict::Green, "every answer was the same twice"),
        Some(Repeatability::Differs | Repeatability::Faulty) => {
            (Verdict::Red, "the plugin has a fault")
        }
        Some(Repeatability::Untried) | None => (
            Verdict::Undecided,
            "an oracle refused made-up arguments; use it in a scenario, or give its schema `examples`",
        ),
    };
    let text = format!("{}\n\n{verdict}: {closing}", describe(&found));
    globals.print(merge_objects([json!({"verdict": verdict}), json!(found)]), &text);
    Ok(verdict.into())
}

/// The first trial of each scenario, then the second, and so on.
fn stored_trials(root: &Path, run: Option<&str>) -> Result<Vec<NamedEvidence>, Diagnostic> {
    let run = Runs::of(root).open(run, |_| true)?;
    let trials = run.ledger.trials.values().flat_map(|trials| trials.values());
    let trials = trials.filter(|it| it.evidence.is_some()).sorted_by_key(|trial| trial.id.number);
    let mut materials: Vec<NamedEvidence> = Vec::new();
    for trial in trials.take(STORED_TRIALS) {
        let label = trial.id.to_string();
        let evidence = run
            .evidence(trial)
            .map_err(|error| mistake!("cannot read the evidence of {label}: {error}"))?;
        materials.extend(evidence.map(|evidence| (label, Arc::new(evidence) as _)));
    }
    Ok(materials)
}

pub fn describe(found: &Verification) -> String {
    let mut lines = vec![paint(BOLD, &found.file), format!("sha256 = \"{}\"", found.sha256)];
    for (heading, names) in [("imports", &found.imports), ("exports", &found.exports)] {
        lines.push(format!("{heading}:{}", if names.is_empty() { " nothing" } else { "" }));
        lines.extend(names.iter().map(|name| format!("  {}", paint(PLAIN, name))));
    }
    for group in found.attempts.chunk_by(|a, b| a.oracle == b.oracle && a.args == b.args) {
        let VerifyAttempt { oracle, args, .. } = &group[0];
        lines.push(format!("\n{} {}", paint(BOLD, oracle), paint(DIM, &args.to_string())));
        for VerifyAttempt { outcome, evidence, message, .. } in group {
            let outcome = match outcome {
                Repeatability::Same => paint(GREEN, "same   "),
                Repeatability::Untried => paint(YELLOW, "untried"),
                Repeatability::Differs => paint(RED, "differs"),
                Repeatability::Faulty => paint(RED, "faulty "),
            };
            let said = paint(PLAIN, &format!("{evidence}  {message}"));
            lines.push(format!("  {outcome}  {}", said.replace('\n', "\n      ")));
        }
    }
    lines.join("\n")
}
