use redfirst_core::diagnostic::{Diagnostics, mistake};

use super::{Exit, Globals};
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
    // `--hook` applies to the enclosing project, but plain `init` starts one in this folder.
    let root = match globals.root() {
        Ok(root) if args.hook => root,
        _ => globals.folder()?,
    };
    let written = scaffold::init(&root, args.hook, globals.agents.profiles())?;
    globals.print(&written, &written.text());
    Ok(Exit::GREEN)
}
