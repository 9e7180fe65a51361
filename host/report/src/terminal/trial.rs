//! One trial in full, for `show`.

use std::io;
use std::path::Path;

use redfirst_core::evidence::{CheckRecord, FORMAT, StoredRun, TrialRecord};
use redfirst_core::model::{CheckOutcome, Role};
use serde_json::json;

use crate::finding::{difference, explanation, label};
use crate::formats::json;
use crate::story::{Passage, Story, Voice, examined};
use crate::style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::text::{clipped, listed, name_of};
use crate::{Reading, print, print_json, proof, wording};

/// What a tool or a command printed is cut here; `--json` has it whole.
const PROGRAM_OUTPUT: usize = 4000;

pub fn print_trial(reading: &Reading, trial: &TrialRecord, json: bool) -> io::Result<()> {
    let (run, proof) = (&reading.run, reading.proof_of(&trial.id.cell.name()));
    let story = Story::of(run, trial)?;
    if json {
        let examined: Vec<_> = trial.checks.iter().map(|check| &check.reads).collect();
        print_json(&json::joined([
            json!({ "format": FORMAT, "run": run.manifest.id, "scenario": trial.id.cell.scenario }),
            json!(trial.id.cell.column.as_ref().map(|label| json!({ "cell": label }))),
            json::trial(trial),
            json!({ "proof": proof.map(proof::told), "examined": examined }),
            json!(story),
        ]));
    } else {
        let mut text = text(run, trial, &story);
        if let Some(proof) = proof {
            text += &format!("\n\n{}\n", paint(BOLD.underline(), "Proof"));
            proof::scenario(&mut text, proof);
        }
        print(&text);
    }
    Ok(())
}

pub fn print_restored(run: &StoredRun, trial: &TrialRecord, dir: &Path, json: bool) {
    let (id, dir) = (&run.manifest.id, dir.to_string_lossy());
    if json {
        print_json(&json!({
            "format": FORMAT, "run": id, "scenario": trial.id.cell.scenario, "number": trial.id.number,
            "restored": dir,
        }));
    } else {
        let name = trial.id.to_string();
        print(&paint(PLAIN, &format!("wrote the files that {name} of run {id} left to {dir}")));
    }
}

fn text(run: &StoredRun, trial: &TrialRecord, story: &Story) -> String {
    let outcome = name_of(trial.outcome).to_uppercase();
    let mut lines = vec![format!(
        "{}  {}  {}",
        paint(style::of_outcome(trial.outcome).bold(), &outcome),
        paint(BOLD, &trial.id.to_string()),
        paint(DIM, &format!("run {}, {}", run.manifest.id, wording::expense(trial))),
    )];
    lines.extend(trial.reason.iter().map(|reason| paint(YELLOW, reason)));
    if !trial.refused.is_empty() {
        lines.push(paint(YELLOW, &format!("the sandbox refused {}", listed(&trial.refused))));
    }
    let mut changes = Vec::new();
    for (label, hunks) in story.changes() {
        changes.push(paint(BOLD, &label));
        changes.extend(hunks.lines().map(|line| paint(style::of_diff_line(line), line)));
    }
    if changes.is_empty() && !story.transcript.turns.is_empty() {
        changes.push(paint(DIM, "no file changed"));
    }
    let sections = [
        ("Transcript", story.conversation().iter().flat_map(passage).collect()),
        ("Commands", story.programs().iter().flat_map(passage).collect()),
        ("Diff", changes),
        ("Checks", trial.checks.iter().flat_map(check).collect()),
    ];
    for (heading, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        lines.push(format!("\n{}", paint(BOLD.underline(), heading)));
        lines.extend(body.iter().map(|line| format!("  {line}")));
    }
    lines.join("\n")
}

fn passage(Passage { voice, label, text }: &Passage) -> Vec<String> {
    let (tone, limit) =
        if *voice == Voice::Program { (DIM, PROGRAM_OUTPUT) } else { (BOLD, usize::MAX) };
    let text = clipped(text, limit);
    // The bar keeps what an agent wrote from passing for our own lines.
    let body = text.lines().map(|line| format!("{} {}", paint(DIM, "│"), paint(PLAIN, line)));
    [paint(tone, label)].into_iter().chain(body).collect()
}

fn check(check: &CheckRecord) -> Vec<String> {
    let tone = match check.outcome {
        CheckOutcome::Pass => GREEN,
        CheckOutcome::Fail => RED.bold(),
        CheckOutcome::Error | CheckOutcome::Skipped => YELLOW,
    };
    let role = if check.role == Role::Requires { "requires " } else { "" };
    let heading = format!(
        "{} {role}{}   {}",
        paint(tone, &format!("{:7}", name_of(check.outcome))),
        paint(PLAIN, &label(check)),
        paint(DIM, &check.place.to_string()),
    );
    let mut body: Vec<_> = explanation(check).lines().map(|line| paint(PLAIN, line)).collect();
    body.extend(
        difference(&check.details).iter().map(|line| paint(style::of_diff_line(line), line)),
    );
    let examined = examined(check);
    body.extend((!examined.is_empty()).then(|| paint(DIM, &format!("examined {examined}"))));
    [heading].into_iter().chain(body.iter().map(|line| format!("        {line}"))).collect()
}
