use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::suite::Config;

use super::{Exit, Globals};
use crate::doctor::Health;

pub fn execute(globals: &Globals) -> Result<Exit, Diagnostics> {
    let (root, config) = globals.optional_config()?.unzip();
    let config = config.unwrap_or_else(|| Config::new(globals.agents.profiles()));
    let agents: Vec<_> = config.agents.into_values().collect();
    let health = Health::examine(root.as_deref(), &agents, &globals.agents);
    globals.print(&health, &health.text());
    Ok(if health.is_ready() { Exit::GREEN } else { Exit::RED })
}
