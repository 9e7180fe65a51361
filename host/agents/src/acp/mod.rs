//! Agents that speak the Agent Client Protocol. One client serves them all, and a `Dialect` says
//! how each is set up.

mod account;
mod calls;
mod dialect;
mod questions;
mod session;
mod stream;
mod subject;
mod toolset;
mod wire;

pub use dialect::{Dialect, PRESET_ABILITIES, Results, overlay, settings};
pub use session::open;
pub use toolset::{Toolset, unwanted_tools};
