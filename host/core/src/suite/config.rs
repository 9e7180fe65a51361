//! The settings of `redfirst.toml`, after loading.

use std::collections::BTreeMap;

use serde::Serialize;

use super::keys::{DefaultKeys, PolicyKeys};
use super::read::Located;
use super::{Ability, AgentProfile, AgentProfiles, Limits, Price, Provider, Sampling};
use crate::diagnostic::Place;

pub const CONFIG_FILE: &str = "redfirst.toml";

/// Folders are relative to the project root and normalised: no `./`, `..` or trailing `/`.
#[derive(Clone, Debug)]
pub struct Config {
    pub scenarios: String,
    pub fixtures: String,
    pub oracles: String,
    pub default_agent: String,
    pub profiles: AgentProfiles,
    /// Includes the presets, declared or not.
    pub agents: BTreeMap<String, Agent>,
    pub judge: Option<JudgeConfig>,
    pub plugins: BTreeMap<String, Pin>,
    pub policy: Located<PolicyKeys>,
    pub limits: Limits,
    /// A loaded scenario already has these applied.
    pub defaults: DefaultKeys,
    /// What the `trials` and `bar` of `defaults` come to.
    pub sampling: Sampling,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Agent {
    /// For an inline table, this is the name of its kind.
    pub name: String,
    pub kind: AgentKind,
    pub model: Option<String>,
    pub program: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub pass_env: Vec<String>,
    pub secrets: Vec<String>,
    /// As written: absolute, under `~/`, or relative to the project root.
    pub expose: Vec<String>,
    pub allow_hosts: Vec<String>,
    pub price: Option<Price>,
    /// If None, the kind of agent and its credentials decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<Routing>,
    #[serde(skip)]
    pub place: Place,
}

/// How an agent's requests reach its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Routing {
    Direct,
    Gateway(Provider),
}

impl Agent {
    /// The provider whose API it calls. None if it calls no model that we know of.
    pub fn provider(&self) -> Option<Provider> {
        let gateway = match self.gateway {
            Some(Routing::Gateway(provider)) => Some(provider),
            _ => None,
        };
        (self.kind.profile().provider)(self.model.as_deref().unwrap_or_default(), gateway)
    }

    pub fn can(&self, ability: Ability) -> bool {
        self.kind.profile().abilities.contains(&ability)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum AgentKind {
    /// A shell command, run once for each turn.
    Command(String),
    #[serde(untagged)]
    Program(&'static AgentProfile),
}

impl AgentKind {
    pub fn profile(&self) -> &'static AgentProfile {
        // A command finds the subject's files through a variable.
        const COMMAND: AgentProfile = AgentProfile {
            name: "command",
            abilities: &[Ability::Instructions, Ability::Skills, Ability::Plugins],
            ..AgentProfile::UNKNOWN
        };
        match self {
            Self::Command(_) => &COMMAND,
            Self::Program(profile) => profile,
        }
    }

    pub fn is_command(&self) -> bool {
        matches!(self, Self::Command(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JudgeConfig {
    pub kind: JudgeKind,
    /// Always set for the `Anthropic` and `OpenAi` kinds.
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub key_env: Option<String>,
    pub price: Option<Price>,
    /// The folder of calibration cases.
    pub calibration: Option<String>,
    /// The time limit for one request.
    pub timeout: Option<std::time::Duration>,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum JudgeKind {
    Anthropic,
    OpenAi,
    Agent(Box<Agent>),
    Command(String),
}

/// A case with a known grade, which the judge must reproduce.
#[derive(Clone, Debug, PartialEq)]
pub struct CalibrationCase {
    pub material: String,
    pub criterion: String,
    pub trap: bool,
    pub passed: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Pin {
    /// Lower-case hexadecimal.
    pub sha256: String,
    pub address: Option<String>,
    pub place: Place,
}
