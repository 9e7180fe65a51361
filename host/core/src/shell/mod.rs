//! Parses shell, both the commands that agents run and the scripts of a scenario.

mod assertion;
mod guard;
mod parse;
mod quote;
mod sequence;
mod slip;
mod syntax;
mod words;
mod wrappers;

pub use guard::guarded;
pub use parse::{commands, parse};
pub use quote::{quoted, shell_word};
pub use sequence::sequence;
pub use slip::{Slip, SlipKind};
pub use syntax::{Command, Form, Joint, List, Part, Pipeline, Redirect, Script, Stage, each_stage};
