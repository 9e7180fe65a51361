//! `redfirst schema`

use super::{Exit, Globals};
use redfirst_core::diagnostic::Diagnostics;
use redfirst_core::suite::Schema;
use redfirst_report::print;

#[derive(clap::Args)]
pub struct Args {
    /// Which file to describe
    file: Schema,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    print(&args.file.text(&globals.agents.profiles()));
    Ok(Exit::Green)
}
