//! `redfirst doctor`

use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::suite::Config;
use redfirst_report as report;

use super::{Exit, Globals};
use crate::doctor::Health;

#[derive(clap::Args)]
pub struct Args {}

pub fn execute(_: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    globals.folder()?;
    let root = globals.root().ok();
    let config = match &root {
        Some(root) => Config::load(root, globals.agents.profiles())?,
        None => Config::new(globals.agents.profiles()),
    };
    let agents: Vec<_> = config.agents.into_values().collect();
    let health = Health::examine(root.as_deref(), &agents, &globals.agents);
    match globals.json {
        true => report::print_json(&health),
        false => report::print(&health.text()),
    }
    Ok(if health.is_ready() { Exit::Green } else { Exit::Red })
}
