//! One trial's part of the page, cut to its share of the page's size.

use redfirst_core::evidence::{CheckRecord, TrialRecord};
use redfirst_core::model::{Outcome, Role};
use serde_json::{Value, json};

use super::diff::{self, Line};
use super::trials::{Entry, Series};
use crate::finding::{difference, label, located};
use crate::formats::json::joined;
use crate::story::{Passage, Story, examined};
use crate::text::{clipped, counted, listed, printable, with_newlines};
use crate::{Reading, wording};

/// Characters of evidence for the whole page, and the least and most for one part of one trial.
const PAGE: usize = 8 << 20;
const LEAST: usize = 600;
const MOST: usize = 400_000;
/// About what the markup around one piece of text adds.
const OVERHEAD: usize = 60;

/// What is left of one part's share. No text takes more than half, so later ones still appear.
struct Share(usize);

impl Share {
    fn take(&mut self, text: &str) -> String {
        let text =
            clipped(&printable(&with_newlines(text)), (self.0 / 2).max(LEAST / 2)).into_owned();
        self.0 = self.0.saturating_sub(text.len() + OVERHEAD);
        text
    }

    fn take_diff(&mut self, diff: &str, margin: usize) -> Vec<Line> {
        let lines = diff::lines(&self.take(diff), margin);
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
    let Series { reading, control, note, .. } = &entry.series;
    let expense = entry.record.map(wording::expense);
    let why_not = entry.record.is_none().then(|| {
        wording::partial(&reading.run, &reading.summary)
            .unwrap_or_else(|| "the run ended without this trial".to_owned())
    });
    json!({
        "address": entry.address,
        "name": entry.id.to_string(),
        "outcome": entry.outcome(),
        "about": listed(control.iter().chain(&expense)),
        "note": note,
        "why_not": why_not,
        "evidence": entry.record.map(|trial| evidence(reading, trial, total)),
    })
}

fn evidence(reading: &Reading, trial: &TrialRecord, total: usize) -> Value {
    let weight = if trial.outcome == Outcome::Pass { 1 } else { 4 };
    let share = || Share((PAGE / total.max(1) * weight).clamp(LEAST, MOST));
    let mut notes = Vec::from_iter(trial.reason.iter().map(|reason| share().take(reason)));
    if !trial.refused.is_empty() {
        notes.push(format!("the sandbox refused {}", listed(&trial.refused)));
    }
    let story = Story::of(&reading.run, trial).unwrap_or_else(|error| {
        notes.push(format!("its evidence cannot be read: {error}"));
        Story::default()
    });
    let said = |share: &mut Share, Passage { voice, label, text }: &Passage| json!({ "voice": voice, "label": share.take(label), "text": share.take(text) });
    let (conversation, messages_left) = share().fit(&story.conversation(), said);
    let (programs, commands_left) = share().fit(&story.programs(), said);
    let (files, files_left) = share().fit(
        &story.changes(),
        |share, (label, hunks)| json!({ "label": label, "diff": share.take_diff(hunks, 1) }),
    );
    let parts = [(messages_left, "message"), (commands_left, "command"), (files_left, "file")];
    for (count, noun) in parts.into_iter().filter(|(count, _)| *count > 0) {
        notes.push(format!("this page leaves out the last {}", counted(count, noun)));
    }
    let mut checks: Vec<_> = trial.checks.iter().map(|one| check(one, share())).collect();
    let unmade = trial
        .unmade
        .iter()
        .map(|one| joined([check(one, share()), json!({ "outcome": "not-made" })]));
    checks.extend(unmade);
    checks.sort_by_key(|check| (check["outcome"] == "pass", check["outcome"] == "not-made"));
    json!({
        "notes": notes,
        "checks": checks,
        "conversation": conversation,
        "programs": programs,
        "files": files,
        "command": wording::show_command(Some(&reading.run.manifest.id), &trial.id),
    })
}

fn check(check: &CheckRecord, mut share: Share) -> Value {
    let role = if check.role == Role::Requires { "requires " } else { "" };
    json!({
        "outcome": check.outcome,
        "label": format!("{role}{}", label(check)),
        "place": check.place.to_string(),
        "message": share.take(&located(check)),
        "diff": share.take_diff(&difference(&check.details).join("\n"), 2),
        "quotation": check.quotation.as_deref().map(|quotation| share.take(quotation)),
        "examined": examined(check),
    })
}
