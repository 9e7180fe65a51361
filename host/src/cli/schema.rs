//! `redfirst schema`

use super::{Exit, Globals};
use crate::diagnostic::Diagnostics;
use crate::report::print;
use crate::suite::Schema;

#[derive(clap::Args)]
pub struct Args {
    /// Which file to describe
    file: Schema,
}

pub fn execute(args: Args, _: &Globals) -> Result<Exit, Diagnostics> {
    print(&args.file.text());
    Ok(Exit::Green)
}
