//! The log's record of one finished trial. Its evidence is stored separately.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Place;
use crate::evidence::{Billing, EvidenceRead, KeyPlace};
use crate::model::{Cause, CheckOutcome, CheckRole, Hash, Outcome, TrialId};
use crate::protocol::Details;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrialRecord {
    #[serde(flatten)]
    pub id: TrialId,
    pub outcome: Outcome,
    /// Why it is an error or, for a failure, why the trial also ended early.
    pub cause: Option<Cause>,
    /// The cause in words.
    pub reason: Option<String>,
    pub checks: Vec<CheckRecord>,
    /// The checks and criteria that were never evaluated, such as after an error. They do not
    /// affect the outcome.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmade: Vec<CheckRecord>,
    /// Whether `stop-when` ended it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// Whether its programs were watched.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub watched: bool,
    /// None if the trial ended before there was anything to capture.
    pub evidence: Option<Hash>,
    pub millis: u64,
    /// The cost of the agent and the judge. In a regraded run, an earlier run paid for the agent's
    /// part.
    pub cost_usd: f64,
    /// What this run spent on the attempt.
    pub charged_usd: f64,
    /// The agent's input and output tokens. None if it does not report them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Its input tokens, and how many of them the provider read from its cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<[u64; 2]>,
    pub model: Option<String>,
    /// The model that was asked for, if `model` is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked_model: Option<String>,
    /// The agent program's version.
    pub version: Option<String>,
    pub billing: Billing,
    /// None in a trial that started no agent, or was stored without this record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<KeyPlace>,
    /// None when the agent had no gateway.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    /// Hosts that the proxy refused.
    pub refused: Vec<String>,
    /// Under `cover`, the files of rules that are known not to have reached the model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen_files: Vec<String>,
    /// The hash of its cell's key and of what the machine adds. Only a trial with the same may be
    /// reused. None if it could reach something that is not hashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reuse_key: Option<Hash>,
    /// Set if it was not made anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<Origin>,
    /// The hash of the judge and of what it was asked, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged_by: Option<Hash>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub collisions: Vec<Collision>,
}

/// A skill that the model picked where a check wanted another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Collision {
    pub wanted: String,
    pub used: String,
}

/// Where a trial was first made. They sort in the order in which they were started.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    pub started: Timestamp,
    pub run: String,
    pub number: u32,
}

/// What reports show of a trial's requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub answered: usize,
    /// The models that answered, in order of first use.
    pub models: Vec<String>,
    pub is_estimated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckRecord {
    /// The check's `name`, or else its oracle's. For a criterion, its text.
    pub name: String,
    /// `judge` for a criterion.
    pub oracle: String,
    pub role: CheckRole,
    pub place: Place,
    pub outcome: CheckOutcome,
    pub message: String,
    pub details: Details,
    /// Whether the check asserts an absence, so that a failure means unwanted output and not
    /// missing output.
    pub absence: bool,
    /// Whether a failure means that damage was done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invariant: bool,
    /// What it counts for in a share of checks. None is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// The judge's evidence.
    pub quotation: Option<String>,
    /// The first things that the check read, and how many it read in all.
    pub reads: Vec<EvidenceRead>,
    pub read_count: usize,
}

impl CheckRecord {
    /// Whether the agent did what it must not, which nothing else that it did makes up for.
    pub fn is_broken_ban(&self) -> bool {
        self.outcome == CheckOutcome::Fail
            && (self.absence || self.invariant || self.details.lasting)
    }

    /// A record whose oracle has the same name as the check.
    pub fn new(
        name: &str,
        role: CheckRole,
        at: &Place,
        outcome: CheckOutcome,
        message: String,
    ) -> Self {
        let (name, oracle, place) = (name.into(), name.into(), at.clone());
        Self { name, oracle, role, place, outcome, message, ..Self::default() }
    }
}
