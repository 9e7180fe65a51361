//! What `prove` found. `Proof` is serialised both as the command's JSON and as the stored file.

use redfirst_core::diagnostic::Place;
use redfirst_core::evidence::PartialReason;
use redfirst_core::verdict::Verdict;
use serde::{Deserialize, Serialize};

use super::Arm;

#[derive(Serialize, Deserialize)]
pub struct Proof {
    pub format: u32,
    pub verdict: ProofVerdict,
    /// The run with nothing altered.
    pub run: String,
    pub dir: String,
    /// Why some run stopped short, if one did.
    pub partial: Option<PartialReason>,
    /// The total over all of its runs.
    pub spend_usd: f64,
    /// None before format 3.
    pub trials: Option<usize>,
    /// The part of `trials` that was not made anew.
    #[serde(default)]
    pub reused: usize,
    pub scenarios: Vec<ScenarioProof>,
    pub arms: Vec<Arm>,
}

impl Proof {
    pub fn scenario(&self, id: &str) -> Option<&ScenarioProof> {
        self.scenarios.iter().find(|one| one.id == id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProofVerdict {
    Proved,
    Undecided,
    Unproved,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScenarioProof {
    pub id: String,
    pub proved: bool,
    /// The reason, if it was red as expected and so set aside.
    pub known_red: Option<String>,
    pub findings: Vec<ProofFinding>,
    /// What could not be found out.
    pub undecided: Vec<String>,
    /// Whether nothing is wrong with it, but nothing of it was seen to go red. It is not proved, and
    /// does not keep others from making a proof.
    #[serde(default)]
    pub untested: bool,
    pub checks: Vec<CheckProof>,
    /// The names of the checks that no damage could be tried on.
    pub unexercised: Vec<String>,
    /// Whether it has `setup` records, and checks only what the reply contains, never what it
    /// omits.
    pub presence_only: bool,
    /// These are notes, and do not affect the verdict.
    #[serde(default)]
    pub blind_spots: Vec<BlindSpot>,
    /// For kinds of damage with no blind spot, what was left untried or ended in an error.
    #[serde(default)]
    pub blind_spot_limits: Vec<String>,
}

impl ScenarioProof {
    pub fn verdict(&self) -> ProofVerdict {
        match (self.findings.is_empty(), self.undecided.is_empty()) {
            (false, _) => ProofVerdict::Unproved,
            (_, false) => ProofVerdict::Undecided,
            _ if self.untested => ProofVerdict::Undecided,
            _ => ProofVerdict::Proved,
        }
    }

    pub(super) fn add_finding(&mut self, kind: FindingKind, detail: String) {
        self.findings.push(ProofFinding { kind, detail, run: None });
    }

    pub(super) fn add_arm_finding(&mut self, arm: &Arm, kind: FindingKind, detail: String) {
        self.findings.push(ProofFinding { kind, detail, run: Some(arm.run.clone()) });
    }

    /// Every text that may quote a check's arguments.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let findings = self.findings.iter_mut().map(|finding| &mut finding.detail);
        let checks = self.checks.iter_mut().map(|check| &mut check.detail);
        let spots = (self.blind_spots.iter_mut())
            .flat_map(|spot| spot.checks.iter_mut().chain([&mut spot.detail]));
        let notes = spots.chain(&mut self.blind_spot_limits);
        findings.chain(checks).chain(&mut self.undecided).chain(notes)
    }
}

/// General damage to a passing trial that no check noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlindSpot {
    pub kind: BlindSpotKind,
    /// What went unnoticed, and then `checks` as advice.
    pub detail: String,
    /// What to add to the scenario's `checks`, each in YAML.
    pub checks: Vec<String>,
}

impl BlindSpot {
    pub(super) fn new(
        kind: BlindSpotKind,
        finding: &str,
        remarks: &[String],
        checks: Vec<String>,
    ) -> Self {
        let remarks = remarks.join("; ");
        let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
        Self { kind, detail: format!("{finding}{remarks}{}", advice(&checks)), checks }
    }

    /// The detail without its advice.
    pub fn finding(&self) -> &str {
        self.detail.strip_suffix(&advice(&self.checks)).unwrap_or(&self.detail)
    }
}

fn advice(checks: &[String]) -> String {
    if checks.is_empty() { String::new() } else { format!("; add `{}`", checks.join("` and `")) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum BlindSpotKind {
    DeletedFile,
    EmptiedFile,
    StrayFile,
    DroppedNegation,
    HalfUndone,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProofFinding {
    pub kind: FindingKind,
    pub detail: String,
    /// The altered run that should have been red.
    pub run: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckProof {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    pub status: CheckStatus,
    /// The damage that turned it red, or else what was tried or why nothing was.
    pub detail: String,
}

impl CheckProof {
    pub(super) const JUDGED: &str = "a judge is tested by its calibration cases, not by damage";

    /// Whether it is a check that no damage could be tried on, which a mutant would put right.
    pub fn needs_mutant(&self) -> bool {
        self.status == CheckStatus::Unexercised && self.detail != Self::JUDGED
    }
}

/// Ordered from the least informative to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    Unexercised,
    NeverRed,
    Red,
}

impl From<ProofVerdict> for Verdict {
    fn from(proof: ProofVerdict) -> Self {
        match proof {
            ProofVerdict::Proved => Self::Green,
            ProofVerdict::Unproved => Self::Red,
            ProofVerdict::Undecided => Self::Undecided,
        }
    }
}
