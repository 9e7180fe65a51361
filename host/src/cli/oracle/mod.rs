//! `redfirst oracle`: the oracles that there are, and making more.

mod command;
mod new;
mod reference;
mod verify;

pub use command::{Args, execute};
