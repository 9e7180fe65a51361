//! `redfirst run`

use super::trial_flags::{Choice, JudgeFlags, RunFlags};
use super::{Exit, Globals};
use crate::diagnostic::Diagnostics;
use crate::prove::{Arm, ArmKind, baseline_of};
use crate::report::{self, Progress};
use crate::run::{self, Plan};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    judge: JudgeFlags,
    #[command(flatten)]
    run: RunFlags,
}

pub fn execute(
    Args { choice, judge, run: flags }: Args,
    globals: &Globals,
) -> Result<Exit, Diagnostics> {
    let mut session = flags.session(&judge, globals)?;
    if let Some(old) = choice.resumed(&mut session)? {
        let plan = run::same_plan(&session, &old.manifest)?;
        let run = run::resume(&session, &plan, &old.dir, &mut Progress::new())?;
        return Ok(flags.conclude(&session, &run, globals));
    }
    let plan = Plan::new(&session, &choice.scenarios(&session)?, choice.recipe(&flags, &judge))?;
    if choice.dry_run {
        report::print_estimate(&run::estimate(&session, &[&plan])?, globals.json);
        return Ok(Exit::Green);
    }
    let baseline = choice.control.as_ref().and_then(|_| baseline_of(&session, &plan));
    let baseline_id = baseline.as_ref().map(|run| run.manifest.id.as_str());
    let run = run::start(&session, &plan, flags.out.as_deref(), baseline_id, &mut Progress::new())?;
    let exit = flags.conclude(&session, &run, globals);
    if let Some(baseline) = baseline.filter(|_| !globals.json) {
        report::print_arm(&Arm::between(ArmKind::Control, &baseline, &run));
    }
    Ok(exit)
}
