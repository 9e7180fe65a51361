//! `redfirst prove`

use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::evidence::StoredRun;
use redfirst_core::verdict::Verdict;
use redfirst_report as report;
use redfirst_runner::plan::Plan;
use redfirst_runner::run;
use redfirst_runner::study::prove::{Extras, Proof, Prover};

use super::flags::Choice;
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
    choice: Choice,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let Args { against, steps, choice } = args;
    let flags = &choice.sample.paid.run;
    if choice.shard.is_some() {
        Err(mistake!("a proof needs every trial of a scenario, so it cannot be sharded")
            .remedy("divide the scenarios among jobs, by id or with --tag"))?;
    }
    let mut runner = flags.runner(choice.sample.paid.max_spend, globals)?;
    let resumed = choice.resumed(&mut runner)?;
    let plan = match &resumed {
        Some(old) => run::same_plan(&runner, &old.manifest)?,
        None => {
            let mut parameters = choice.parameters(&runner)?;
            parameters.options.control = None;
            Plan::new(&runner.project, &choice.scenarios(&runner)?, parameters)?
        }
    };
    let prover = Prover::new(&runner, plan, &Extras { control: choice.control, against, steps })?;
    if choice.sample.dry_run {
        report::print_estimate(&run::estimate(&runner, &prover.plans())?, globals.json);
        return Ok(Exit::Green);
    }

    let base = match &resumed {
        Some(old) => run::resume(&runner, &prover.plan, &old.dir)?,
        None => run::start(&runner, &prover.plan, flags.out.as_deref(), None)?,
    };
    keep(&Proof::begun(&base), &base);
    let proof = prover.prove(&base)?;
    keep(&proof, &base);
    report::print_proof(&base, &proof, &runner.project.suite.root, globals.json);
    Ok(flags.exit(&runner, Verdict::from(proof.verdict).into()))
}

/// The trials are paid for, so a full disk must not cost the user their result too.
fn keep(proof: &Proof, run: &StoredRun) {
    if let Err(error) = proof.store(run) {
        let warning =
            format!("warning: `report` will not show this proof: it cannot be stored: {error}");
        report::print_aside(&report::harmless(&warning));
    }
}
