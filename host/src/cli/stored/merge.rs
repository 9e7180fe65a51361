use std::path::PathBuf;

use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::evidence::Runs;
use redfirst_report as report;
use redfirst_runner::run;

use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// The shards, by id or folder
    #[arg(value_name = "RUN", required = true)]
    parts: Vec<String>,
    /// The new folder for the whole run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Exit 0 in place of 1 and 3
    #[arg(long)]
    warn_only: bool,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    // A run's folder is self-contained, so a CI job that only merges needs no checkout.
    let root = globals.root().ok();
    let runs = Runs::of(&root.clone().map_or_else(|| globals.folder(), Ok)?);
    let parts = args.parts.iter().map(|name| runs.open(Some(name), |_| true));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let run = run::merge(&parts, root.as_ref().and(Some(&runs)), &args.out)?;
    let verdict = report::print_run(&run, root.as_deref(), globals.json);
    Ok(if args.warn_only { Exit::GREEN } else { verdict.into() })
}
