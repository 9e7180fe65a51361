//! One trial in full, for `show`.

use std::io;

use redfirst_core::evidence::{CheckRecord, FORMAT, TrialRecord};
use redfirst_core::model::{CheckOutcome, CheckRole};
use serde_json::{Value, json};

use crate::finding::{expected_vs_actual, explanation, label};
use crate::formats::json;
use crate::json_text::merge_objects;
use crate::output::{print, print_json};
use crate::style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint};
use crate::text::{serde_name, short_list, truncate};
use crate::trial_details::{Message, Speaker, TrialDetails, describe_reads};
use crate::{RunView, proof, wording};

/// The output of a tool or a command is truncated to this length. `--json` has all of it.
const PROGRAM_OUTPUT: usize = 4000;

pub fn print_trial(view: &RunView, trial: &TrialRecord, json: bool) -> io::Result<()> {
    let details = TrialDetails::of(&view.run, trial)?;
    match json {
        true => print_json(&document(view, trial, &details)),
        false => print(&text(view, trial, &details)),
    }
    Ok(())
}

fn document(view: &RunView, trial: &TrialRecord, details: &TrialDetails) -> Value {
    let (cell, reads) = (&trial.id.cell, trial.checks.iter().map(|check| &check.reads));
    let proof = view.proof_of(&cell.name()).map(proof::to_json);
    merge_objects([
        json!({ "format": FORMAT, "run": view.run.manifest.id, "scenario": cell.scenario }),
        json!(cell.column.as_ref().map(|label| json!({ "cell": label }))),
        json::trial(trial),
        json!({ "proof": proof, "examined": Vec::from_iter(reads) }),
        json!(details),
    ])
}

pub(crate) fn text(view: &RunView, trial: &TrialRecord, details: &TrialDetails) -> String {
    let outcome = serde_name(trial.outcome).to_uppercase();
    let mut lines = vec![format!(
        "{}  {}  {}",
        paint(style::of_outcome(trial.outcome).bold(), &outcome),
        paint(BOLD, &trial.id.to_string()),
        paint(DIM, &format!("run {}, {}", view.run.manifest.id, wording::time_cost_model(trial))),
    )];
    lines.extend(trial.reason.iter().map(|reason| paint(YELLOW, reason)));
    if !trial.refused.is_empty() {
        lines.push(paint(YELLOW, &format!("the sandbox refused {}", short_list(&trial.refused))));
    }
    let mut changes = Vec::new();
    for (label, hunks) in details.changes() {
        changes.push(paint(BOLD, &label));
        changes.extend(hunks.lines().map(style::diff_line));
    }
    if changes.is_empty() && !details.transcript.turns.is_empty() {
        changes.push(paint(DIM, "no file changed"));
    }
    let sections = [
        ("Transcript", details.conversation().iter().flat_map(message).collect()),
        ("Commands", details.programs().iter().flat_map(message).collect()),
        ("Diff", changes),
        ("Checks", trial.checks.iter().flat_map(check).collect()),
    ];
    for (heading, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        lines.push(format!("\n{}", paint(BOLD.underline(), heading)));
        lines.extend(body.iter().map(|line| format!("  {line}")));
    }
    if let Some(proof) = view.proof_of(&trial.id.cell.name()) {
        lines.push(format!("\n{}", paint(BOLD.underline(), "Proof")));
        lines.push(super::proof::scenario(proof));
    }
    lines.join("\n")
}

fn message(Message { speaker, label, text, processes }: &Message) -> Vec<String> {
    let (tone, limit) =
        if *speaker == Speaker::Program { (DIM, PROGRAM_OUTPUT) } else { (BOLD, usize::MAX) };
    let text = truncate(text, limit);
    // The prefix keeps an agent's text from being mistaken for redfirst's own output.
    let body = text.lines().map(|line| format!("{} {}", paint(DIM, "│"), paint(PLAIN, line)));
    let processes = processes.lines(usize::MAX).map(|line| paint(DIM, &format!("· {line}")));
    [paint(tone, label)].into_iter().chain(body).chain(processes).collect()
}

fn check(check: &CheckRecord) -> Vec<String> {
    let tone = match check.outcome {
        CheckOutcome::Pass => GREEN,
        CheckOutcome::Fail => RED.bold(),
        CheckOutcome::Error | CheckOutcome::Skipped => YELLOW,
    };
    let role = if check.role == CheckRole::Requires { "requires " } else { "" };
    let heading = format!(
        "{} {role}{}   {}",
        paint(tone, &format!("{:7}", serde_name(check.outcome))),
        paint(PLAIN, &label(check)),
        paint(DIM, &check.place.to_string()),
    );
    let mut body: Vec<_> = explanation(check).lines().map(|line| paint(PLAIN, line)).collect();
    body.extend(expected_vs_actual(&check.details).iter().map(|line| style::diff_line(line)));
    let reads = describe_reads(check);
    body.extend((!reads.is_empty()).then(|| paint(DIM, &format!("examined {reads}"))));
    [heading].into_iter().chain(body.iter().map(|line| format!("        {line}"))).collect()
}
