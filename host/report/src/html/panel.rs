//! One trial's part of the page, cut to its share of the page's size.

use redfirst_core::evidence::{CheckRecord, TrialRecord};
use redfirst_core::model::{CheckRole, Outcome};
use serde_json::{Value, json};

use super::diff::{self, Line};
use super::transcript::{message, with_calls};
use super::trials::{CellTrials, Entry};
use crate::finding::{label, located_message};
use crate::json_text::merge_objects;
use crate::text::{normalize_newlines, plural, short_list, strip_controls, truncate};
use crate::trial_details::{TrialDetails, describe_reads};
use crate::{RunView, wording};

/// The characters of evidence allowed for the whole page, and the least and the most for one
/// section of one trial.
const PAGE: usize = 8 << 20;
const LEAST: usize = 600;
const MOST: usize = 400_000;
/// Roughly the size of the markup around one piece of text.
const OVERHEAD: usize = 60;

/// The characters that one section may still use. No text takes more than half of them, so that
/// later texts still appear.
pub(super) struct SizeLimit(usize);

impl SizeLimit {
    pub(super) fn take(&mut self, text: &str) -> String {
        let text = strip_controls(&normalize_newlines(text));
        let text = truncate(&text, (self.0 / 2).max(LEAST / 2));
        self.0 = self.0.saturating_sub(text.len() + OVERHEAD);
        text
    }

    fn take_diff(&mut self, diff: &str) -> Vec<Line> {
        let lines = diff::lines(&self.take(diff));
        self.0 = self.0.saturating_sub(lines.len() * OVERHEAD / 2);
        lines
    }

    /// The items that fit, and how many did not.
    fn fit<T, U>(mut self, items: &[T], show: impl Fn(&mut Self, &T) -> U) -> (Vec<U>, usize) {
        let shown = items.iter().map_while(|item| (self.0 > 0).then(|| show(&mut self, item)));
        let shown: Vec<_> = shown.collect();
        let left_out = items.len() - shown.len();
        (shown, left_out)
    }
}

/// `total` is the number of trials on the page.
pub(super) fn panel(entry: &Entry, total: usize) -> Value {
    let CellTrials { view, control, note, .. } = &entry.group;
    let usage = entry.record.map(wording::time_cost_model);
    let why_not = entry.record.is_none().then(|| {
        wording::partial_note(&view.run, &view.summary)
            .unwrap_or_else(|| "the run ended without this trial".to_owned())
    });
    json!({
        "address": entry.address,
        "name": entry.id.to_string(),
        "outcome": entry.outcome(),
        "tone": entry.tone(),
        "about": short_list(control.iter().chain(&usage)),
        "note": note,
        "why_not": why_not,
        "evidence": entry.record.map(|trial| evidence(view, trial, total)),
    })
}

fn evidence(view: &RunView, trial: &TrialRecord, total: usize) -> Value {
    let weight = if trial.outcome == Outcome::Pass { 1 } else { 4 };
    let limit = || SizeLimit((PAGE / total.max(1) * weight).clamp(LEAST, MOST));
    let mut notes = Vec::from_iter(trial.reason.iter().map(|reason| limit().take(reason)));
    if !trial.refused.is_empty() {
        notes.push(format!("the sandbox refused {}", short_list(&trial.refused)));
    }
    let details = TrialDetails::of(&view.run, trial).unwrap_or_else(|error| {
        notes.push(format!("its evidence cannot be read: {error}"));
        TrialDetails::default()
    });
    let conversation = with_calls(details.conversation(), &details.transcript);
    let (conversation, messages_left) =
        limit().fit(&conversation, |limit, (said, call)| message(limit, said, *call));
    let (programs, commands_left) =
        limit().fit(&details.programs(), |limit, said| message(limit, said, None));
    let (files, files_left) = limit().fit(
        &details.changes(),
        |limit, (label, hunks)| json!({ "label": label, "diff": limit.take_diff(hunks) }),
    );
    let parts = [(messages_left, "message"), (commands_left, "command"), (files_left, "file")];
    for (count, noun) in parts.into_iter().filter(|(count, _)| *count > 0) {
        notes.push(format!("this page leaves out the last {}", plural(count, noun)));
    }
    let mut checks: Vec<_> = trial.checks.iter().map(|one| check(one, limit())).collect();
    for unmade in &trial.unmade {
        checks.push(merge_objects([check(unmade, limit()), json!({ "outcome": "not-made" })]));
    }
    checks.sort_by_key(|check| (check["outcome"] == "pass", check["outcome"] == "not-made"));
    json!({
        "notes": notes,
        "checks": checks,
        "conversation": conversation,
        "programs": programs,
        "files": files,
        "command": wording::show_command(Some(&view.run.manifest.id), &trial.id),
    })
}

fn check(check: &CheckRecord, mut limit: SizeLimit) -> Value {
    let role = if check.role == CheckRole::Requires { "requires " } else { "" };
    json!({
        "outcome": check.outcome,
        "label": format!("{role}{}", label(check)),
        "place": check.place.to_string(),
        "message": limit.take(&located_message(check)),
        "diff": limit.take_diff(&diff::of_check(&check.details)),
        "quotation": check.quotation.as_deref().map(|quotation| limit.take(quotation)),
        "examined": describe_reads(check),
    })
}
