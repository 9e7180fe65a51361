use clap::CommandFactory;
use redfirst_core::diagnostic::Diagnostics;
use serde_json::json;

use super::app::App;
use super::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn execute(Args { shell }: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut App::command(), "redfirst", &mut script);
    let script = String::from_utf8_lossy(&script);
    match globals.json {
        true => globals.print(json!({"shell": shell.to_string(), "script": script}), ""),
        false => redfirst_report::print_exact(&script),
    }
    Ok(Exit::GREEN)
}
