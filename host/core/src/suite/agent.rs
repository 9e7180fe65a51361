//! An agent, as the config or a scenario declares it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Ability, AgentProfile, Price, Prices, Provider};
use crate::diagnostic::Place;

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
    /// As written. `prices` says what applies.
    pub price: Option<Price>,
    #[serde(skip)]
    pub prices: Prices,
    /// If None, the kind of agent and its credentials decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<Routing>,
    #[serde(skip)]
    pub place: Place,
}

/// How an agent's requests reach its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumTryAs)]
pub enum Routing {
    Direct,
    Gateway(Provider),
}

impl Agent {
    /// The agent's own price is that of one model, so it goes with that model.
    pub fn use_model(&mut self, model: &str) {
        if self.model.replace(model.into()).is_some_and(|own| own != model) {
            self.prices.other = None;
        }
    }

    /// If it names no model, any table may be the one for its requests.
    pub fn is_priced(&self) -> bool {
        self.usual_price().is_some() || (self.model.is_none() && !self.prices.tables.is_empty())
    }

    /// That of the model which it asks for.
    pub fn usual_price(&self) -> Option<Price> {
        self.prices.of(&self.model)
    }

    /// The provider whose API it calls. None if it calls no model that we know of.
    pub fn provider(&self) -> Option<Provider> {
        let gateway = self.gateway.and_then(Routing::try_as_gateway);
        (self.kind.profile().provider)(self.model.as_deref().unwrap_or_default(), gateway)
    }

    pub fn can(&self, ability: Ability) -> bool {
        self.kind.profile().abilities.contains(&ability)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, strum::EnumIs)]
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
}
