use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::evidence::RunKind;
use redfirst_runner::plan::Parameters;
use redfirst_runner::run;

use super::flags::PaidFlags;
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// A run's id or folder [default: latest]
    #[arg(value_name = "RUN")]
    stored: Option<String>,
    #[command(flatten)]
    paid: PaidFlags,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let PaidFlags { max_spend, no_judge, run: flags } = args.paid;
    let runner = flags.runner(max_spend, globals)?;
    let old =
        runner.runs.open_non_study(args.stored.as_deref(), |run| run.kind != RunKind::Check)?;
    let mut parameters = Parameters::of(&old.manifest);
    (parameters.options.no_judge, parameters.options.strict) = (no_judge, flags.strict);
    let run = run::grade(&runner, &old, parameters)?;
    Ok(flags.conclude(&runner, &run, globals))
}
