use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::suite::Suite;

use super::{Exit, Globals};
use crate::scaffold;

#[derive(clap::Args)]
pub struct Args {
    /// An evals.json, a trigger set, `claude plugin eval` cases, or a Claude Code conversation log
    path: PathBuf,
    /// The skill under test [default: the one that holds PATH, or that it names]
    #[arg(long, value_name = "FOLDER")]
    skill: Option<PathBuf>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let suite = Suite::load(&globals.root()?, globals.agents.profiles())?;
    let locate = |path: &Path| if path.exists() { path.into() } else { suite.root.join(path) };
    let skill = args.skill.as_deref().map(locate);
    let written = scaffold::import(&suite, &locate(&args.path), skill.as_deref())?;
    globals.print(&written, &written.text());
    Ok(Exit::GREEN)
}
