//! `redfirst grade`

use super::trial_flags::{JudgeFlags, RunFlags};
use super::{Exit, Globals};
use crate::diagnostic::Diagnostics;
use crate::evidence::RunKind;
use crate::report::Progress;
use crate::run::{self, Recipe};

#[derive(clap::Args)]
pub struct Args {
    /// A run's id or folder [default: latest]
    #[arg(value_name = "RUN")]
    stored: Option<String>,
    #[command(flatten)]
    judge: JudgeFlags,
    #[command(flatten)]
    run: RunFlags,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let session = args.run.session(&args.judge, globals)?;
    let old = session.runs.open(args.stored.as_deref(), |run| run.kind != RunKind::Check)?;
    let mut recipe = Recipe::of(&old.manifest);
    (recipe.options.no_judge, recipe.options.strict) = (args.judge.no_judge, args.run.strict);
    let run = run::grade(&session, &old, recipe, &mut Progress::new())?;
    Ok(args.run.conclude(&session, &run, globals))
}
