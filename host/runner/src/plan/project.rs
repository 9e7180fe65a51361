//! A project's scenarios, with the oracles that they can name.

use std::collections::BTreeSet;
use std::path::Path;

use redfirst_agents::AgentRegistry;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::suite::{Scenario, Suite};
use redfirst_oracle::OracleRegistry;

pub struct Project {
    pub suite: Suite,
    pub registry: OracleRegistry,
    pub agents: AgentRegistry,
}

impl Project {
    pub fn open(root: &Path, agents: AgentRegistry) -> Result<Self, Diagnostics> {
        let suite = Suite::load(root, agents.profiles())?;
        Ok(Self { registry: OracleRegistry::new(root, &suite.config)?, suite, agents })
    }

    pub fn scenario(&self, id: &str) -> Option<&Scenario> {
        self.suite.scenarios.iter().find(|one| one.id == id)
    }

    /// The scenarios that the user named. If a control is named, only those that have it.
    pub fn choose(
        &self,
        patterns: &[String],
        tags: &[String],
        control: Option<&str>,
    ) -> Result<Vec<&Scenario>, Diagnostic> {
        let selected = self.suite.select(patterns, tags)?;
        let Some(name) = control else { return Ok(selected) };
        let known: BTreeSet<_> =
            selected.iter().flat_map(|one| one.controls.keys()).map(String::as_str).collect();
        if !known.contains(name) {
            let remedy = match known.is_empty() {
                true => "declare it under `controls`".to_owned(),
                false => format!("use one of: {}", Vec::from_iter(known).join(", ")),
            };
            return Err(mistake!("no chosen scenario has a control called `{name}`").remedy(remedy));
        }
        Ok(selected.into_iter().filter(|scenario| scenario.controls.contains_key(name)).collect())
    }
}
