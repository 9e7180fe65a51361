//! Agents that speak the Agent Client Protocol. One client serves them all, and a `Dialect` says
//! how each is set up.

mod account;
mod aftermath;
mod calls;
mod connection;
mod dialect;
mod questions;
mod session;
mod stream;
mod subject;
mod toolset;

pub use dialect::{CallResults, Dialect, PRESET_ABILITIES};
pub use session::open;
pub use toolset::{Toolset, unwanted_tools};
