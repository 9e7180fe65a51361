//! `redfirst run`

use super::trial_flags::{Choice, JudgeFlags, RunFlags};
use super::{Exit, Globals};
use crate::diagnostic::Diagnostics;
use crate::evidence::RunKind;
use crate::report::{self, Progress};
use crate::run::{self, Plan};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Do what is left of a run, with the flags that it was started with
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "latest")]
    #[arg(conflicts_with_all = ["choice", "out", "strict", "no_judge"])]
    resume: Option<String>,
    #[command(flatten)]
    judge: JudgeFlags,
    #[command(flatten)]
    run: RunFlags,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let mut session = args.run.session(&args.judge, globals)?;
    if let Some(name) = &args.resume {
        let dir = session
            .runs
            .open(Some(name), |run| matches!(run.kind, RunKind::Run | RunKind::Merge))?
            .dir;
        session.settings.out = Some(dir.clone());
        let run = run::resume(&session, &dir, &mut Progress::new())?;
        return Ok(args.run.conclude(&session, &run, globals));
    }
    let Choice { patterns, tag, control, .. } = &args.choice;
    let chosen = session.choose(patterns, tag, control.as_deref())?;
    let plan = Plan::new(&session, &chosen, args.choice.recipe(&args.run, &args.judge))?;
    if args.choice.dry_run {
        report::print_estimate(&run::estimate(&session, &[&plan])?, globals.json);
        return Ok(Exit::Green);
    }
    let run = run::start(&session, &plan, args.run.out.as_deref(), None, &mut Progress::new())?;
    Ok(args.run.conclude(&session, &run, globals))
}
