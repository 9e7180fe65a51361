//! The list of commands.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::{Exit, Globals};
use crate::diagnostic::Diagnostics;

/// Behaviour tests for AI agents, skills and prompt frameworks
#[derive(Parser)]
#[command(name = "redfirst", version)]
pub struct App {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn execute(command: Command, globals: &Globals) -> Result<Exit, Diagnostics> {
    let _ = globals;
    match command {
        Command::Completions { .. } => Ok(Exit::NothingRun),
    }
}

pub fn main() -> ExitCode {
    let app = App::parse();
    let exit = execute(app.command, &app.globals).unwrap_or_else(|mistakes| {
        super::mistakes::show(&mistakes, &app.globals);
        Exit::NothingRun
    });
    ExitCode::from(exit as u8)
}
