//! Advice that changes no verdict.

use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub scenario: Option<String>,
    pub kind: WarningKind,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WarningKind {
    AnswerUnused,
    BackgroundKilled,
    CheckNeverRed,
    CheckWarns,
    DateNotExpanded,
    IdlePasses,
    JudgeUncalibrated,
    KnownRedGreen,
    LeftAmongHiddenTests,
    MixedModels,
    MockHadNoAnswer,
    NeverPassed,
    NotGraded,
    OtherKey,
    OtherModel,
    OtherTurns,
    PermissionsIgnored,
    RecordDropped,
    RemovedFromHiddenTests,
    SameOnBothSides,
    StubHadNoAnswer,
    StubIsBuiltIn,
    TestMaterialLeftOut,
    /// Another release stored it.
    #[serde(untagged)]
    #[strum(default)]
    Unknown(String),
}

impl WarningKind {
    pub fn about(self, scenario: &str, message: impl Into<String>) -> Warning {
        Warning { scenario: Some(scenario.into()), kind: self, message: message.into() }
    }
}
