//! Agents that speak the Agent Client Protocol. One client serves them all, and a `Dialect` says
//! how each is set up.

mod account;
mod calls;
mod presets;
mod questions;
mod session;
mod stream;
mod subject;
mod toolset;
mod wire;

pub use presets::{any, copilot, gemini, opencode};
