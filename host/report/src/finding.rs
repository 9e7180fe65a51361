//! Why a scenario's trials did not pass. A problem that many trials share is reported once.

use std::collections::HashMap;
use std::time::Duration;

use redfirst_core::evidence::{CheckRecord, StoredRun, TrialRecord};
use redfirst_core::model::{Cause, Cell, CheckOutcome, CheckRole, Outcome};
use redfirst_core::protocol::Details;
use similar::{ChangeTag, TextDiff};

use super::text::{
    more, normalize_newlines, one_line, serde_name, short_list, strip_controls, truncate,
};

/// The most lines that a summary gives to one message or one diff.
const LINES: usize = 12;
const LINE_WIDTH: usize = 400;

pub(super) struct ReportedProblem<'a> {
    /// The numbers of all the trials that have this finding.
    pub trials: Vec<u32>,
    pub first_trial: &'a TrialRecord,
    /// `Fail` if it counts against the subject, else `Error`.
    pub outcome: Outcome,
    /// None if the finding is an error of the trial itself.
    pub check: Option<&'a CheckRecord>,
}

/// Failures come before errors, and otherwise the order is that of the trials.
pub(super) fn findings<'a>(run: &'a StoredRun, cell: &Cell) -> Vec<ReportedProblem<'a>> {
    let mut found = Vec::<ReportedProblem>::new();
    let mut positions = HashMap::new();
    for trial in run.ledger.trials_of(cell).filter(|trial| trial.outcome != Outcome::Pass) {
        for (index, outcome) in problems(trial) {
            let check = index.map(|index| &trial.checks[index]);
            let words = match check {
                Some(it) => (Some(&it.message), Some((&it.details.expected, &it.details.actual))),
                None => (trial.reason.as_ref(), None),
            };
            let key = (index, outcome == Outcome::Fail, words);
            let position = *positions.entry(key).or_insert(found.len());
            if position == found.len() {
                found.push(ReportedProblem { trials: vec![], first_trial: trial, outcome, check });
            }
            found[position].trials.push(trial.id.number);
        }
    }
    found.sort_by_key(|finding| finding.outcome != Outcome::Fail);
    found
}

/// What went wrong in a trial: the index of each such check, or None for the trial's own error.
fn problems(trial: &TrialRecord) -> Vec<(Option<usize>, Outcome)> {
    let mut problems = Vec::new();
    for (index, check) in trial.checks.iter().enumerate() {
        let outcome = match check.outcome {
            CheckOutcome::Fail if check.role == CheckRole::Requires => Outcome::Error,
            CheckOutcome::Fail if trial.outcome == Outcome::Fail => Outcome::Fail,
            CheckOutcome::Error => Outcome::Error,
            // A check that fails in a trial that ended in an error says nothing about the subject.
            CheckOutcome::Fail | CheckOutcome::Pass | CheckOutcome::Skipped => continue,
        };
        problems.push((Some(index), outcome));
    }
    let is_explained = !problems.is_empty()
        && matches!(trial.cause, Some(Cause::RequirementUnmet | Cause::Check | Cause::Judge));
    if trial.reason.is_some() && !is_explained {
        problems.insert(0, (None, Outcome::Error));
    }
    problems
}

impl ReportedProblem<'_> {
    /// Such as `trials 2, 5`.
    pub(super) fn trials(&self) -> String {
        let noun = if self.trials.len() == 1 { "trial" } else { "trials" };
        format!("{noun} {}", short_list(&self.trials))
    }

    pub(super) fn title(&self) -> String {
        match (self.check, self.first_trial.cause) {
            (Some(check), _) if check.outcome == CheckOutcome::Error => {
                format!("{} could not be checked", label(check))
            }
            (Some(check), _) if check.role == CheckRole::Requires => {
                format!("requirement not met: {}", label(check))
            }
            (Some(check), _) => label(check),
            (None, None) => "error".to_owned(),
            (None, Some(cause)) => format!("error ({})", serde_name(cause)),
        }
    }

    /// Where the check is written.
    pub(super) fn place(&self) -> String {
        self.check.map(|check| check.place.to_string()).unwrap_or_default()
    }

    pub(super) fn message(&self) -> Vec<String> {
        let reason = self.first_trial.reason.as_deref().unwrap_or_default();
        first_lines(self.check.map_or_else(|| normalize_newlines(reason), explanation).lines())
    }

    pub(super) fn diff(&self) -> Vec<String> {
        let lines = self.check.map(|check| expected_vs_actual(&check.details)).unwrap_or_default();
        first_lines(lines.iter().map(String::as_str))
    }

    /// The message and the diff, as plain text.
    pub(super) fn body(&self) -> String {
        [self.message(), self.diff()].concat().join("\n")
    }

    /// The title and the message on one line.
    pub(super) fn gist(&self) -> String {
        format!("{}: {}", self.title(), self.message().join(" "))
    }

    pub(super) fn heading(&self) -> String {
        format!("{}: {}   {}", self.trials(), self.title(), self.place()).trim_end().to_owned()
    }

    /// The heading, with the body indented below it.
    pub(super) fn plain(&self) -> String {
        let body: String = self.body().lines().map(|line| format!("\n  {line}")).collect();
        format!("{}{body}", strip_controls(&self.heading()))
    }
}

fn first_lines<'a>(mut lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let fit = |line| truncate(&strip_controls(line), LINE_WIDTH);
    let mut kept: Vec<_> = lines.by_ref().take(LINES).map(fit).collect();
    kept.extend(more(lines.count(), "line"));
    kept
}

/// The check's name, followed by its oracle's name if that differs.
pub(super) fn label(check: &CheckRecord) -> String {
    let name = one_line(&check.name, LINE_WIDTH);
    if check.name == check.oracle { name } else { format!("{name} ({})", check.oracle) }
}

/// The check's message, with the file and line that it is about added if it does not name them.
pub(super) fn located_message(check: &CheckRecord) -> String {
    let mut text = normalize_newlines(check.message.trim_end());
    if let Some(path) = &check.details.path {
        let place = check.details.line.map_or(path.clone(), |line| format!("{path}:{line}"));
        if !text.contains(&place) {
            text = match text.strip_prefix(path).filter(|rest| rest.starts_with([' ', ',', ':'])) {
                Some(rest) => format!("{place}{rest}"),
                None => format!("{place}: {text}"),
            };
        }
    }
    if let (Some(why), CheckOutcome::Pass) = (&check.details.moot, check.outcome) {
        text += &format!("\nit could not have failed: {why}");
    }
    text
}

/// The check's located message, followed by the judge's quotation.
pub(super) fn explanation(check: &CheckRecord) -> String {
    let text = located_message(check);
    match check.quotation.as_ref().filter(|quotation| !text.contains(*quotation)) {
        Some(quotation) => format!("{text}\nthe judge quoted: {quotation}").trim().to_owned(),
        None => text,
    }
}

/// A diff: expected lines that are missing start with `-`, and unexpected lines with `+`.
pub(super) fn expected_vs_actual(details: &Details) -> Vec<String> {
    let [expected, actual] =
        [&details.expected, &details.actual].map(|text| text.as_deref().unwrap_or_default());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(expected, actual);
    let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
    let mut lines: Vec<_> =
        changes.map(|change| format!("{} {}", change.tag(), change.value().trim_end())).collect();
    let visible = |text| strip_controls(text).split_whitespace().collect::<String>();
    if !lines.is_empty() && visible(expected) == visible(actual) {
        lines.insert(0, "(they differ only in white space or invisible characters)".to_owned());
    }
    lines
}
