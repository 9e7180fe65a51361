//! `redfirst init`

use redfirst_core::diagnostic::{Diagnostics, mistake};

use super::{Exit, Globals, written};
use crate::scaffold;

#[derive(clap::Args)]
pub struct Args {
    /// Install a git pre-push hook that runs `redfirst check`
    #[arg(long)]
    hook: bool,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    if let Some(folder) = &globals.project {
        std::fs::create_dir_all(folder)
            .map_err(|error| mistake!("cannot create {}: {error}", folder.display()))?;
    }
    // A hook is for the project that one is in, but plain `init` starts one right here.
    let root = globals.root().ok().filter(|_| args.hook).map_or_else(|| globals.folder(), Ok)?;
    written::show(&scaffold::init(&root, args.hook, globals.agents.profiles())?, globals);
    Ok(Exit::Green)
}
