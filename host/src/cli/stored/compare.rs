use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::verdict::Comparison;
use redfirst_report::{self as report, RunView};

use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// The baseline: a run's id or folder
    #[arg(value_name = "OLD")]
    old: String,
    /// The run to hold against it
    #[arg(value_name = "NEW", default_value = "latest")]
    new: String,
    /// Compare runs that different models answered
    #[arg(long)]
    across_models: bool,
    /// Exit 1 on a significant drop, and 3 on a new red that may be chance
    #[arg(long)]
    significant: bool,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let open =
        |name| globals.runs(Some(name))?.open_non_study(Some(name), |_| true).map(RunView::of);
    let (old, new) = (open(&args.old)?, open(&args.new)?);
    let [before, now] = [&old, &new].map(|side| (&side.run.manifest, &side.summary));
    let comparison = Comparison::of(before, now, args.significant);
    let changes = report::model_changes(&comparison);
    if !changes.is_empty() && !args.across_models {
        Err(mistake!("the model changed between these runs, from {}", changes.join(", and "))
            .remedy("make a new baseline on the new model, or pass `--across-models`"))?;
    }
    report::print_comparison([&old, &new], &comparison, globals.json);
    Ok(comparison.verdict.into())
}
