//! The trials that the page links to. Each has a URL fragment that is made from its name.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::{Itertools, chain};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use redfirst_core::evidence::TrialRecord;
use redfirst_core::model::{Cell, Outcome, TrialId};
use redfirst_core::verdict::Verdict;
use serde::Serialize;
use serde_json::{Value, json};

use super::panel::panel;
use crate::RunView;
use crate::text::{serde_name, short_list};

/// The characters to percent-encode in a fragment. `:` is encoded in a control's name, so that it
/// is always clear where the trial's name ends.
const IN_CONTROL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');
const IN_TRIAL: &AsciiSet = &IN_CONTROL.remove(b':').remove(b'@');

/// How much a cell's trials explain the page's verdict, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relevance {
    Excused,
    None,
    /// Its failures are what a proof or a study set out to find.
    Intended,
    /// It passed, but its proof is undecided.
    Unsettled,
    Undecided,
    Suspect,
    /// It passed, and the verdict is the worse for that.
    ShouldBeRed,
    Red,
}

/// What a cell's trials mean for the page's verdict. It is shown on each of them.
#[derive(Clone, Serialize)]
pub(super) struct Note {
    /// None if it is neither good nor bad news.
    pub tone: Option<Verdict>,
    pub text: String,
}

impl Note {
    pub(super) fn new(tone: impl Into<Option<Verdict>>, text: impl Into<String>) -> Self {
        Self { tone: tone.into(), text: text.into() }
    }
}

/// The trials of one cell of one run.
#[derive(Clone)]
pub(super) struct CellTrials<'a> {
    pub view: &'a RunView,
    pub cell: &'a Cell,
    /// The control's name, if the trials are from a control of the page's run.
    pub control: Option<String>,
    pub relevance: Relevance,
    pub note: Option<Note>,
}

pub(super) struct Entry<'a> {
    pub group: CellTrials<'a>,
    pub id: TrialId,
    /// Such as `tidy:3` or `tidy:3@unguarded`.
    pub address: String,
    /// None if the trial was not run.
    pub record: Option<&'a TrialRecord>,
}

pub(super) struct Page<'a> {
    pub view: &'a RunView,
    /// The control runs that were made against it.
    pub arms: &'a [RunView],
    entries: Vec<Entry<'a>>,
    addresses: HashSet<String>,
}

impl<'a> Page<'a> {
    pub(super) fn new(view: &'a RunView, arms: &'a [RunView]) -> Self {
        Self { view, arms, entries: Vec::new(), addresses: HashSet::new() }
    }

    /// Returns links to these trials, and adds the trials to the page.
    pub(super) fn links(
        &mut self,
        group: &CellTrials<'a>,
        numbers: impl IntoIterator<Item = u32>,
    ) -> Value {
        Value::from_iter(numbers.into_iter().map(|number| {
            let id = group.cell.trial(number);
            let (trial, record) = (id.to_string(), group.view.run.ledger.get(&id));
            let control = group.control.iter().map(|it| utf8_percent_encode(it, IN_CONTROL));
            let address = chain([utf8_percent_encode(&trial, IN_TRIAL)], control).join("@");
            let entry = Entry { group: group.clone(), id, address, record };
            let name = short_list(chain([&trial], &group.control));
            let link = json!({
                "address": entry.address,
                "name": name,
                "number": number,
                "outcome": entry.outcome(),
            });
            if self.addresses.insert(entry.address.clone()) {
                self.entries.push(entry);
            }
            link
        }))
    }

    /// Links to every trial that was run, for a study, where no bar says how many to expect.
    pub(super) fn all_links(&mut self, group: &CellTrials<'a>) -> Value {
        self.links(group, group.view.run.ledger.trials_of(group.cell).map(|it| it.id.number))
    }

    /// The address of the first trial that does most to explain the verdict.
    pub(super) fn first_to_open(&self) -> Option<&str> {
        most_relevant(self.entries.iter())
    }

    /// The same among one scenario's trials, with those of its controls.
    pub(super) fn first_to_open_in(&self, name: &str) -> Option<&str> {
        most_relevant(
            self.entries.iter().filter(|it| {
                name.starts_with(&it.group.cell.scenario) && it.group.cell.name() == name
            }),
        )
    }

    pub(super) fn panels(&self) -> Vec<Value> {
        let made = self.entries.iter().filter(|entry| entry.record.is_some()).count();
        self.entries.iter().map(|entry| panel(entry, made)).collect()
    }
}

fn most_relevant<'a>(entries: impl Iterator<Item = &'a Entry<'a>>) -> Option<&'a str> {
    let rank = |Entry { group, record, .. }: &&Entry| {
        let outcome = match (group.relevance, record.map(|it| it.outcome)) {
            (Relevance::Undecided, Some(Outcome::Error)) => 5,
            (Relevance::Undecided, None) | (Relevance::ShouldBeRed, Some(Outcome::Pass)) => 4,
            (_, Some(Outcome::Fail)) => 3,
            (_, Some(Outcome::Error)) => 2,
            (_, Some(Outcome::Pass)) => 1,
            (_, None) => 0,
        };
        Reverse((group.relevance, outcome))
    };
    entries.min_by_key(rank).map(|entry| entry.address.as_str())
}

impl Entry<'_> {
    /// The class that colours its outcome. An intended failure is not shown as bad news, nor a
    /// pass as good news if the note says otherwise.
    pub(super) fn tone(&self) -> String {
        let CellTrials { relevance, note, .. } = &self.group;
        let is_doubted =
            note.as_ref().and_then(|it| it.tone).is_some_and(|it| it != Verdict::Green);
        match self.record.map(|it| it.outcome) {
            Some(Outcome::Fail) if *relevance == Relevance::Intended => "expected".to_owned(),
            Some(Outcome::Pass) if is_doubted => "expected".to_owned(),
            _ => self.outcome(),
        }
    }

    pub(super) fn outcome(&self) -> String {
        self.record.map_or("not-run".to_owned(), |record| serde_name(record.outcome))
    }
}
