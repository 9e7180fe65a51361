//! Why a scenario's trials did not pass, with the same complaint from many trials told once.

use std::collections::HashMap;
use std::time::Duration;

use redfirst_core::evidence::{CheckRecord, TrialRecord};
use redfirst_core::model::{Cause, CheckOutcome, Outcome, Role};
use redfirst_core::protocol::Details;
use similar::{ChangeTag, TextDiff};

use super::text::{clipped, counted, listed, name_of, one_line, printable, with_newlines};

/// The most lines that a summary gives to one message or one diff.
const LINES: usize = 12;
const LINE_WIDTH: usize = 400;

pub(super) struct Finding<'a> {
    pub trials: Vec<u32>,
    /// `Fail` if it counts against the subject, else `Error`.
    pub outcome: Outcome,
    pub subject: Subject<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Check(&'a CheckRecord),
    TrialError { cause: Option<Cause>, reason: &'a str },
}

/// Failures come before errors, and otherwise the order is that of the trials.
pub(super) fn findings<'a>(trials: impl Iterator<Item = &'a TrialRecord>) -> Vec<Finding<'a>> {
    let mut found = Vec::<Finding>::new();
    let mut positions = HashMap::new();
    for trial in trials.filter(|trial| trial.outcome != Outcome::Pass) {
        for (index, outcome, subject) in complaints(trial) {
            let words = match subject {
                Subject::Check(CheckRecord { message, details, .. }) => {
                    (message.as_str(), Some((&details.expected, &details.actual)))
                }
                Subject::TrialError { reason, .. } => (reason, None),
            };
            let key = (index, outcome == Outcome::Fail, words);
            let position = *positions.entry(key).or_insert_with(|| {
                found.push(Finding { trials: Vec::new(), outcome, subject });
                found.len() - 1
            });
            found[position].trials.push(trial.id.number);
        }
    }
    found.sort_by_key(|finding| finding.outcome != Outcome::Fail);
    found
}

fn complaints(trial: &TrialRecord) -> Vec<(Option<usize>, Outcome, Subject<'_>)> {
    let mut complaints = Vec::new();
    for (index, check) in trial.checks.iter().enumerate() {
        let is_unmet = check.role == Role::Requires;
        let outcome = match check.outcome {
            CheckOutcome::Fail if trial.outcome == Outcome::Fail && !is_unmet => Outcome::Fail,
            CheckOutcome::Fail if is_unmet => Outcome::Error,
            CheckOutcome::Error => Outcome::Error,
            // What else fails in a trial that broke off says nothing about the subject.
            CheckOutcome::Fail | CheckOutcome::Pass | CheckOutcome::Skipped => continue,
        };
        complaints.push((Some(index), outcome, Subject::Check(check)));
    }
    let told = !complaints.is_empty()
        && matches!(trial.cause, Some(Cause::RequirementUnmet | Cause::Check | Cause::Judge));
    if let Some(reason) = trial.reason.as_deref().filter(|_| !told) {
        let subject = Subject::TrialError { cause: trial.cause, reason };
        complaints.insert(0, (None, Outcome::Error, subject));
    }
    complaints
}

impl Finding<'_> {
    /// Such as `trials 2, 5`.
    pub(super) fn trials(&self) -> String {
        format!("trial{} {}", if self.trials.len() == 1 { "" } else { "s" }, listed(&self.trials))
    }

    pub(super) fn title(&self) -> String {
        match self.subject {
            Subject::Check(check) if check.outcome == CheckOutcome::Error => {
                format!("{} could not be checked", label(check))
            }
            Subject::Check(check) if check.role == Role::Requires => {
                format!("requirement not met: {}", label(check))
            }
            Subject::Check(check) => label(check),
            Subject::TrialError { cause: None, .. } => "error".to_owned(),
            Subject::TrialError { cause: Some(cause), .. } => format!("error ({})", name_of(cause)),
        }
    }

    /// Where the check is written.
    pub(super) fn place(&self) -> String {
        match self.subject {
            Subject::Check(check) => check.place.to_string(),
            Subject::TrialError { .. } => String::new(),
        }
    }

    pub(super) fn message(&self) -> Vec<String> {
        match self.subject {
            Subject::Check(check) => bounded(explanation(check).lines()),
            Subject::TrialError { reason, .. } => bounded(with_newlines(reason).lines()),
        }
    }

    pub(super) fn diff(&self) -> Vec<String> {
        match self.subject {
            Subject::Check(check) => bounded(difference(&check.details).iter().map(String::as_str)),
            Subject::TrialError { .. } => Vec::new(),
        }
    }

    /// The message and the diff, as plain text.
    pub(super) fn body(&self) -> String {
        [self.message(), self.diff()].concat().join("\n")
    }

    /// The title and the message, for where there is room for only one line.
    pub(super) fn gist(&self) -> String {
        format!("{}: {}", self.title(), self.message().join(" "))
    }

    pub(super) fn heading(&self) -> String {
        format!("{}: {}   {}", self.trials(), self.title(), self.place()).trim_end().to_owned()
    }

    /// The whole finding, as plain text.
    pub(super) fn plain(&self) -> String {
        let body: String = self.body().lines().map(|line| format!("\n  {line}")).collect();
        format!("{}{body}", printable(&self.heading()))
    }
}

fn bounded<'a>(mut lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let fit = |line| clipped(&printable(line), LINE_WIDTH).into_owned();
    let mut kept: Vec<_> = lines.by_ref().take(LINES).map(fit).collect();
    let left = lines.count();
    kept.extend((left > 0).then(|| format!("… {}", counted(left, "more line"))));
    kept
}

/// The check's name, and its oracle if that is another word.
pub(super) fn label(check: &CheckRecord) -> String {
    let name = one_line(&check.name, LINE_WIDTH);
    if check.name == check.oracle { name } else { format!("{name} ({})", check.oracle) }
}

/// The check's message, with the file and line if it lacks them.
pub(super) fn located(check: &CheckRecord) -> String {
    let mut text = with_newlines(check.message.trim_end()).into_owned();
    if let Some(path) = &check.details.path {
        let place = check.details.line.map_or(path.clone(), |line| format!("{path}:{line}"));
        if !text.contains(&place) {
            text = match text.strip_prefix(path).filter(|rest| rest.starts_with([' ', ',', ':'])) {
                Some(rest) => format!("{place}{rest}"),
                None => format!("{place}: {text}"),
            };
        }
    }
    if let Some(why) = check.details.moot.as_ref().filter(|_| check.outcome == CheckOutcome::Pass) {
        text += &format!("\nit could not have failed: {why}");
    }
    text
}

/// The same, with the judge's quotation.
pub(super) fn explanation(check: &CheckRecord) -> String {
    let text = located(check);
    match check.quotation.as_ref().filter(|quotation| !text.contains(*quotation)) {
        Some(quotation) => format!("{text}\nthe judge quoted: {quotation}").trim().to_owned(),
        None => text,
    }
}

/// The lines that should have been there, after `-`, and those that were, after `+`.
pub(super) fn difference(details: &Details) -> Vec<String> {
    let [expected, actual] =
        [&details.expected, &details.actual].map(|text| text.as_deref().unwrap_or_default());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(expected, actual);
    let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
    let mut lines: Vec<_> =
        changes.map(|change| format!("{} {}", change.tag(), change.value().trim_end())).collect();
    let look = |text| printable(text).split_whitespace().collect::<String>();
    if !lines.is_empty() && look(expected) == look(actual) {
        lines.insert(0, "(they differ only in white space or invisible characters)".to_owned());
    }
    lines
}
