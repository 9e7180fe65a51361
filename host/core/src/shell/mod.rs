//! Parses shell, both the commands that agents run and the scripts of a scenario.

mod guard;
mod ignored_failure;
mod parse;
mod quote;
mod script_info;
mod sequence;
mod syntax;
#[cfg(test)]
mod tests;
mod words;
mod wrappers;

pub use guard::add_guards;
pub use ignored_failure::{IgnoredFailure, IgnoredFailureKind};
pub use parse::commands;
pub use quote::{quoted, shell_word};
pub use sequence::command_sequence;
pub use syntax::{Command, Redirect};
