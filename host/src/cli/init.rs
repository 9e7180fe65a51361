use redfirst_agents::logs::FoundLogs;
use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_runner::audit::working_folders;

use super::{Exit, Globals};
use crate::scaffold::{self, InitOptions};

#[derive(clap::Args)]
pub struct Args {
    /// Install a git pre-push hook that runs `redfirst check`
    #[arg(long)]
    hook: bool,
    /// Install a skill with which your agent writes scenarios
    #[arg(long)]
    with_skill: bool,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    if let Some(folder) = &globals.project {
        std::fs::create_dir_all(folder)
            .map_err(|error| mistake!("cannot create {}: {error}", folder.display()))?;
    }
    // An option applies to the enclosing project, but plain `init` starts one in this folder.
    let root = match globals.root() {
        Ok(root) if args.hook || args.with_skill => root,
        _ => globals.folder()?,
    };
    let sessions = FoundLogs::of_project(&globals.agents, &working_folders(&root)).sessions;
    let Args { hook, with_skill } = args;
    let options = InitOptions { hook, with_skill, has_sessions: !sessions.is_empty() };
    let written = scaffold::init(&root, &options, globals.agents.profiles())?;
    globals.print(&written, &written.text());
    Ok(Exit::GREEN)
}
