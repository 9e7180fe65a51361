//! The subcommands.

use redfirst_core::diagnostic::Diagnostics;

use super::{add, new, reference, sync, verify};
use crate::cli::{Exit, Globals};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in oracles, and those of the project's plugins
    List,
    /// Show an oracle's arguments
    #[command(
        after_help = "Examples:\n  redfirst oracle describe survives\n  redfirst oracle describe acme/max-words --json"
    )]
    Describe {
        /// As a scenario calls it
        name: String,
    },
    /// Start a plugin that builds with one command and comes with a test
    #[command(
        after_help = "Example:\n  redfirst oracle new acme --lang python && oracles/acme/build.sh"
    )]
    New(new::Args),
    /// Load a plugin, list its imports, and check that it answers the same twice
    #[command(
        after_help = "Examples:\n  redfirst oracle verify oracles/acme.wasm\n  redfirst oracle verify ../acme.wasm --run latest"
    )]
    Verify(verify::Args),
    /// Fetch a plugin, verify it, store it in the oracles folder, and pin it in redfirst.toml
    #[command(
        after_help = "Examples:\n  redfirst oracle add https://example.com/acme.wasm\n  redfirst oracle add ../build/plugin.wasm --name acme"
    )]
    Add(add::Args),
    /// Fetch the pinned plugins that are missing
    #[command(after_help = "Example:\n  redfirst oracle sync && redfirst run")]
    Sync(sync::Args),
}

pub fn execute(command: Command, globals: &Globals) -> Result<Exit, Diagnostics> {
    match command {
        Command::List => reference::list(globals),
        Command::Describe { name } => reference::describe(&name, globals),
        Command::New(args) => new::execute(args, globals),
        Command::Verify(args) => verify::execute(args, globals),
        Command::Add(args) => add::execute(args, globals),
        Command::Sync(args) => sync::execute(args, globals),
    }
}
