use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::suite::Schema;
use redfirst_report::print_exact;

use super::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// Which file to describe
    file: Schema,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    print_exact(&args.file.text(&globals.agents.profiles()));
    Ok(Exit::GREEN)
}
