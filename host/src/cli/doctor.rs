//! `redfirst doctor`

use super::{Exit, Globals};
use crate::diagnostic::Diagnostics;
use crate::doctor::Health;
use crate::report;
use crate::suite::{Agent, AgentKind, Config};

#[derive(clap::Args)]
pub struct Args {}

pub fn execute(_: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    globals.folder()?;
    let root = globals.root().ok();
    let agents = match &root {
        Some(root) => Config::load(root)?.agents.into_values().collect(),
        None => {
            vec![Agent::new("claude", AgentKind::Claude), Agent::new("codex", AgentKind::Codex)]
        }
    };
    let health = Health::examine(root.as_deref(), &agents);
    match globals.json {
        true => report::print_json(&health),
        false => report::print(&health.text()),
    }
    Ok(if health.is_ready() { Exit::Green } else { Exit::Red })
}
