//! `redfirst oracle`: listing oracles, and creating, verifying and fetching plugins.

mod add;
mod address;
mod command;
mod new;
mod reference;
mod sync;
mod verify;

pub use command::{Command, execute};
