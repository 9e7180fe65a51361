//! The agents of a plan. Only what holds this can start one.

use redfirst_agents::Driver;
use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::suite::{Agent, Provider};

use super::Workspaces;
use crate::plan::{Planned, Project};

pub struct Agents<'a>(Vec<(&'a Agent, Driver)>);

impl<'a> Agents<'a> {
    pub fn find(
        cells: &'a [Planned],
        project: &Project,
        workspaces: &Workspaces<'_>,
    ) -> Result<Self, Diagnostic> {
        let mut drivers = Vec::new();
        for agent in cells.iter().filter_map(|one| one.scenario.agent.as_ref()) {
            if let Ok(sandbox) = workspaces.sandbox()
                && drivers.iter().all(|(known, _)| *known != agent)
            {
                drivers.push((
                    agent,
                    Driver::new(agent, &project.agents, &project.suite.root, sandbox)?,
                ));
            }
        }
        Ok(Self(drivers))
    }

    pub fn driver(&self, planned: &Planned) -> Option<&Driver> {
        let agent = planned.scenario.agent.as_ref()?;
        self.0.iter().find(|(known, _)| *known == agent).map(|(_, driver)| driver)
    }

    pub fn secrets(&self) -> impl Iterator<Item = (String, String)> {
        // A placeholder is redacted even where no real key is set. These come last, and so lose to one.
        let stand_in = |provider: Provider| {
            let vendor = if provider == Provider::Anthropic { "ant-" } else { "" };
            (provider.key_variable().into(), format!("sk-{vendor}no-real-key-was-set"))
        };
        let stand_ins = self.0.iter().filter_map(|(agent, _)| agent.provider()).map(stand_in);
        self.0.iter().flat_map(|(_, driver)| driver.secrets()).chain(stand_ins)
    }
}
