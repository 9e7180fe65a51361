use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::evidence::PlanOptions;
use redfirst_runner::plan::Parameters;
use redfirst_runner::run;

use super::flags::RunFlags;
use crate::cli::{Exit, Globals};

pub fn execute(flags: RunFlags, globals: &Globals) -> Result<Exit, Diagnostics> {
    let runner = flags.runner(None, globals)?;
    let options = PlanOptions { strict: flags.strict, ..PlanOptions::default() };
    let run = run::check(&runner, Parameters::new(options, None, None, None))?;
    Ok(flags.conclude(&runner, &run, globals))
}
