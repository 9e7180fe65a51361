use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::evidence::{Runs, StoredRun};
use redfirst_core::suite::Suite;
use redfirst_core::verdict::RunHistory;
use redfirst_report::{self as report, PastRun, RunView};

use crate::cli::running::flags::warn;
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// List past runs, how long each red has been red, what flakes, and where the model changed
    #[arg(long)]
    runs: bool,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let root = globals.root()?;
    let suite = Suite::load(&root, globals.agents.profiles());
    if !args.runs {
        report::print_scenarios(&suite?.scenarios, globals.json);
        return Ok(Exit::GREEN);
    }
    // Removed scenarios are left out, or they would stay red for ever. If the suite does not load,
    // it is not known which were removed.
    let is_current = |id: &str| match &suite {
        Ok(suite) => suite.scenarios.iter().any(|one| one.id == id && one.archived.is_none()),
        Err(_) => true,
    };
    let runs = Runs::of(&root);
    let opened = runs.listed().map(|run| run.manifest.and_then(|_| StoredRun::open(&run.dir)));
    let opened = opened.flat_map(|run| run.inspect_err(|error| warn(&error.to_string())));
    let past: Vec<PastRun> = opened.map(|run| RunView::of(run).into()).collect();
    let history =
        RunHistory::of(past.iter().rev().map(|run| (&run.manifest, &run.summary)), is_current);
    report::print_history(&past, &history, globals.json);
    Ok(Exit::GREEN)
}
