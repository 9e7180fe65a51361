//! `redfirst list`

use std::path::Path;

use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::evidence::{Runs, StoredRun, is_live};
use redfirst_core::suite::Suite;
use redfirst_core::verdict::{History, Summary};
use redfirst_report::{self as report, PastRun};
use redfirst_runner::study::prove::Proof;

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
        return Ok(Exit::Green);
    }
    // A scenario that is gone would stay red for ever. With a broken suite, none is known to be gone.
    let is_current = |id: &str| match &suite {
        Ok(suite) => suite.scenarios.iter().any(|one| one.id == id && one.archived.is_none()),
        Err(_) => true,
    };
    let past = past_runs(&root);
    let history =
        History::of(past.iter().rev().map(|run| (&run.manifest, &run.summary)), is_current);
    report::print_history(&past, &history, globals.json);
    Ok(Exit::Green)
}

fn past_runs(root: &Path) -> Vec<PastRun> {
    let runs = Runs::of(root);
    let read = runs.listed().filter_map(|run| {
        match run.manifest.and_then(|_| StoredRun::open(&run.dir)) {
            Ok(run) => {
                let proof = Proof::of(&run).map(|proof| proof.verdict);
                let StoredRun { dir, manifest, ledger, .. } = run;
                let summary = Summary::of(&manifest, &ledger);
                Some(PastRun { is_live: is_live(&dir), dir, manifest, summary, proof })
            }
            Err(damage) => {
                report::print_aside(&report::harmless(&format!("warning: {damage}")));
                None
            }
        }
    });
    read.collect()
}
