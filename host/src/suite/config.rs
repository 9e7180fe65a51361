//! What `redfirst.toml` means.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Limits, Price, Sampling};
use crate::diagnostic::Place;

pub const CONFIG_FILE: &str = "redfirst.toml";

/// The agents that exist without being declared. Each name is also that of its kind.
pub(super) const PRESETS: [(&str, AgentKind); 5] = [
    ("claude", AgentKind::Claude),
    ("codex", AgentKind::Codex),
    ("gemini", AgentKind::Gemini),
    ("opencode", AgentKind::OpenCode),
    ("copilot", AgentKind::Copilot),
];

/// Folders are relative to the project root and normalised: no `./`, `..` or trailing `/`.
#[derive(Clone, Debug)]
pub struct Config {
    pub scenarios: String,
    pub fixtures: String,
    pub oracles: String,
    pub default_agent: String,
    /// Always holds each of `PRESETS`.
    pub agents: BTreeMap<String, Agent>,
    pub judge: Option<JudgeConfig>,
    pub plugins: BTreeMap<String, Pin>,
    pub policy: Policy,
    pub limits: Limits,
    pub defaults: Defaults,
}

impl Default for Config {
    fn default() -> Self {
        let preset = |(name, kind): (&str, _)| (name.to_owned(), Agent::new(name, kind));
        Self {
            scenarios: "scenarios".into(),
            fixtures: "fixtures".into(),
            oracles: "oracles".into(),
            default_agent: "claude".into(),
            agents: PRESETS.map(preset).into(),
            judge: None,
            plugins: BTreeMap::new(),
            policy: Policy::default(),
            limits: Limits::default(),
            defaults: Defaults::default(),
        }
    }
}

/// `[defaults]`. A loaded scenario already has them applied.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    pub(super) sampling: Sampling,
    pub(super) red_bar: Option<super::Share>,
    pub(super) timeout: Option<std::time::Duration>,
    pub(super) budget: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Agent {
    /// For an inline table, its kind's name.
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
    /// None leaves it to the kind of agent and its credentials.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Provider {
    Anthropic,
    OpenAi,
    Gemini,
}

impl Agent {
    /// Whose API it calls. None if it calls no model that we know of.
    pub fn provider(&self) -> Option<Provider> {
        let model = self.model.as_deref().unwrap_or_default();
        match (&self.kind, self.gateway) {
            (AgentKind::Claude, _) => Some(Provider::Anthropic),
            (AgentKind::Codex, _) => Some(Provider::OpenAi),
            (AgentKind::Gemini, _) => Some(Provider::Gemini),
            (AgentKind::Copilot, Some(Routing::Gateway(Provider::Gemini))) => None,
            (_, Some(Routing::Gateway(provider))) => Some(provider),
            (AgentKind::OpenCode, _) => match model.split_once('/').map(|(provider, _)| provider) {
                Some("anthropic") => Some(Provider::Anthropic),
                Some("google") => Some(Provider::Gemini),
                Some("openai") => Some(Provider::OpenAi),
                Some(_) => None,
                None if model.starts_with("claude") => Some(Provider::Anthropic),
                None if model.starts_with("gemini") => Some(Provider::Gemini),
                None => Some(Provider::OpenAi),
            },
            (AgentKind::Copilot, _) if model.starts_with("claude") => Some(Provider::Anthropic),
            (AgentKind::Copilot, _) => Some(Provider::OpenAi),
            _ => None,
        }
    }

    /// With no settings but its kind.
    pub fn new(name: &str, kind: AgentKind) -> Self {
        Self { name: name.into(), kind, place: Place::file(CONFIG_FILE), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub enum AgentKind {
    #[default]
    Claude,
    Codex,
    Gemini,
    OpenCode,
    Copilot,
    /// Any other program that speaks the Agent Client Protocol.
    Acp,
    Command(String),
}

impl AgentKind {
    pub fn speaks_acp(&self) -> bool {
        matches!(self, Self::Gemini | Self::OpenCode | Self::Copilot | Self::Acp)
    }

    /// Whether its program is one that we know.
    pub fn is_preset(&self) -> bool {
        !matches!(self, Self::Acp | Self::Command(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JudgeConfig {
    pub kind: JudgeKind,
    /// Always there for the two API kinds.
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub key_env: Option<String>,
    pub price: Option<Price>,
    /// The folder of frozen cases.
    pub calibration: Option<String>,
    /// For one request.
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

/// A frozen judgement that the judge must repeat.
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

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub require_source: bool,
    pub require_chafe: bool,
    pub max_bootstrap: Option<usize>,
    pub max_scenarios: Option<usize>,
    pub place: Place,
}
