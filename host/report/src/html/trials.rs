//! The trials that the page links to, each under an address that is made of its name.

use std::cmp::Reverse;
use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use redfirst_core::evidence::TrialRecord;
use redfirst_core::model::{Cell, Outcome, TrialId};
use redfirst_core::verdict::Verdict;
use serde::Serialize;
use serde_json::{Value, json};

use super::panel::panel;
use crate::Reading;
use crate::text::{listed, name_of};

/// What browsers leave as it is in an address. A control's name keeps no `:`, so that where a
/// trial's name ends is never in doubt.
const IN_CONTROL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');
const IN_TRIAL: &AsciiSet = &IN_CONTROL.remove(b':').remove(b'@');

/// How much a cell's trials have to do with the page's verdict, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Concern {
    Excused,
    None,
    Undecided,
    Doubted,
    ShouldBeRed,
    Red,
}

#[derive(Clone, Serialize)]
pub(super) struct Note {
    /// None if it is neither good news nor bad.
    pub tone: Option<Verdict>,
    pub text: String,
}

/// The trials of one cell of one run.
#[derive(Clone)]
pub(super) struct Series<'a> {
    pub reading: &'a Reading,
    pub cell: &'a Cell,
    /// The name of its run, if that is a control of the page's own.
    pub control: Option<String>,
    pub concern: Concern,
    /// What a reader must know of each of its trials.
    pub note: Option<Note>,
}

pub(super) struct Entry<'a> {
    pub series: Series<'a>,
    pub id: TrialId,
    pub address: String,
    /// None if the trial was not run.
    pub record: Option<&'a TrialRecord>,
}

#[derive(Default)]
pub(super) struct Trials<'a> {
    entries: Vec<Entry<'a>>,
    addresses: HashSet<String>,
}

impl<'a> Trials<'a> {
    /// The links to these trials, each of which the page will now hold.
    pub(super) fn links(
        &mut self,
        series: &Series<'a>,
        numbers: impl IntoIterator<Item = u32>,
    ) -> Value {
        Value::from_iter(numbers.into_iter().map(|number| {
            let id = series.cell.trial(number);
            let (address, record) = (series.address(&id), series.reading.run.ledger.get(&id));
            let entry = Entry { series: series.clone(), id, address, record };
            let name = listed([entry.id.to_string()].iter().chain(&series.control));
            let link =
                json!({ "address": entry.address, "name": name, "outcome": entry.outcome() });
            if self.addresses.insert(entry.address.clone()) {
                self.entries.push(entry);
            }
            link
        }))
    }

    /// The same for every trial that was made, where no bar says how many there should be.
    pub(super) fn all_links(&mut self, series: &Series<'a>) -> Value {
        self.links(series, series.reading.run.ledger.trials_of(series.cell).map(|it| it.id.number))
    }

    /// The address of the first trial that does most to explain the verdict.
    pub(super) fn opening(&self) -> Option<&str> {
        let rank = |Entry { series, record, .. }: &&Entry| {
            let outcome = record.map(|record| match record.outcome {
                Outcome::Pass => 0,
                Outcome::Error if series.concern == Concern::Undecided => 3,
                Outcome::Error => 1,
                Outcome::Fail => 2,
            });
            Reverse((series.concern, outcome))
        };
        self.entries.iter().min_by_key(rank).map(|entry| entry.address.as_str())
    }

    pub(super) fn panels(&self) -> Vec<Value> {
        let made = self.entries.iter().filter(|entry| entry.record.is_some()).count();
        self.entries.iter().map(|entry| panel(entry, made)).collect()
    }
}

impl Series<'_> {
    /// Such as `tidy:3` or `tidy:3@unguarded`.
    fn address(&self, trial: &TrialId) -> String {
        let control =
            self.control.iter().map(|it| format!("@{}", utf8_percent_encode(it, IN_CONTROL)));
        format!(
            "{}{}",
            utf8_percent_encode(&trial.to_string(), IN_TRIAL),
            String::from_iter(control)
        )
    }
}

impl Entry<'_> {
    pub(super) fn outcome(&self) -> String {
        self.record.map_or("not-run".to_owned(), |record| name_of(record.outcome))
    }
}
