//! `redfirst oracle`: the oracles that there are, and making more.

mod add;
mod address;
mod command;
mod new;
mod reference;
mod sync;
mod verify;

pub use command::{Args, execute};
