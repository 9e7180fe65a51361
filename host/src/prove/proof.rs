//! What `prove` found. Serialised, it is the command's JSON.

use std::path::PathBuf;

use serde::Serialize;

use super::Arm;
use crate::diagnostic::Place;
use crate::evidence::Partial;

#[derive(Serialize)]
pub struct Proof {
    pub format: u32,
    pub verdict: ProofVerdict,
    /// The run with nothing altered.
    pub run: String,
    pub dir: PathBuf,
    /// Why some run stopped short, if one did.
    pub partial: Option<Partial>,
    /// Over all of its runs.
    pub spend_usd: f64,
    pub scenarios: Vec<ScenarioProof>,
    pub arms: Vec<Arm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProofVerdict {
    Proved,
    Unproved,
    Undecided,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ScenarioProof {
    pub id: String,
    pub proved: bool,
    /// The reason, if it was red as expected and so set aside.
    pub known_red: Option<String>,
    pub findings: Vec<Finding>,
    /// What could not be found out.
    pub undecided: Vec<String>,
    pub checks: Vec<CheckProof>,
    /// The names of the checks that no damage could be tried on.
    pub unexercised: Vec<String>,
    /// Whether it has `setup` records, and asks only that things are in the reply.
    pub presence_only: bool,
}

impl ScenarioProof {
    pub fn verdict(&self) -> ProofVerdict {
        match (self.findings.is_empty(), self.undecided.is_empty()) {
            (false, _) => ProofVerdict::Unproved,
            (_, false) => ProofVerdict::Undecided,
            _ => ProofVerdict::Proved,
        }
    }

    pub(super) fn find(&mut self, kind: FindingKind, detail: String) {
        self.findings.push(Finding { kind, detail });
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    NotGreen,
    IdlePasses,
    CheckNeverRed,
    ControlStaysGreen,
    NoDiscriminator,
    StepUnnoticed,
    NotReproduced,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckProof {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    pub status: CheckStatus,
    /// The damage that turned it red, or else what was tried or why nothing was.
    pub detail: String,
}

/// From the least that was learned to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    Unexercised,
    NeverRed,
    Red,
}
