use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::suite::Config;

use super::{Exit, Globals};
use crate::doctor::Health;

#[derive(clap::Args)]
pub struct Args {
    /// Also make one small real request, through this agent [default: the default agent]
    #[arg(long, value_name = "AGENT")]
    live: Option<Option<String>>,
}

pub fn execute(Args { live }: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let (root, config) = globals.optional_config()?.unzip();
    let config = config.unwrap_or_else(|| Config::new(globals.agents.profiles()));
    let find = |name: Option<String>| {
        let name = name.unwrap_or_else(|| config.default_agent.clone());
        config.agents.get(&name).filter(|it| it.provider().is_some()).ok_or_else(|| {
            mistake!("`{name}` is not an agent that calls a model")
                .remedy("name one, as in `redfirst doctor --live claude`")
        })
    };
    let live = live.map(find).transpose()?;
    let health = Health::examine(root.as_deref(), &config, &globals.agents, live);
    globals.print(&health, &health.text(globals.verbose));
    Ok(if health.is_ready() { Exit::GREEN } else { Exit::RED })
}
