use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_report as report;
use redfirst_runner::plan::Plan;
use redfirst_runner::run;
use redfirst_runner::study::prove::{Proof, ProveOptions, Prover};

use super::flags::{Selection, warn};
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// Also show that each scenario is red with the subject of this git revision
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Also leave out each named step, and see that some case notices
    #[arg(long)]
    steps: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let Args { against, steps, selection } = args;
    let flags = &selection.common.paid.run;
    if selection.shard.is_some() {
        Err(mistake!("a proof needs every trial of a scenario, so it cannot be sharded")
            .remedy("divide the scenarios among jobs, by id or with --tag"))?;
    }
    let mut runner = flags.runner(selection.common.paid.max_spend, globals)?;
    let resumed = selection.resumed(&mut runner)?;
    let plan = match &resumed {
        Some(old) => run::replan(&runner, &old.manifest)?,
        None => {
            let mut parameters = selection.parameters(&runner)?;
            parameters.options.control = None;
            Plan::new(&runner.project, &selection.scenarios(&runner)?, parameters)?
        }
    };
    let prover =
        Prover::new(&runner, plan, &ProveOptions { control: selection.control, against, steps })?;
    if selection.common.dry_run {
        report::print_estimate(&run::estimate(&runner, &prover.plans())?, globals.json);
        return Ok(Exit::GREEN);
    }

    let base = match &resumed {
        Some(old) => run::resume(&runner, &prover.plan, &old.dir)?,
        None => run::start(&runner, &prover.plan, flags.out.as_deref(), None)?,
    };
    // The trials have been paid for, so the result is still printed if it cannot be stored.
    let store_or_warn = |proof: &Proof| {
        if let Err(error) = proof.store(&base) {
            warn(&format!("`report` will not show this proof: it cannot be stored: {error}"));
        }
    };
    store_or_warn(&Proof::begun(&base));
    let proof = prover.prove(&base)?;
    store_or_warn(&proof);
    report::print_proof(&base, &proof, &runner.project.suite.root, globals.json);
    Ok(flags.exit(&runner, proof.verdict.into()))
}
