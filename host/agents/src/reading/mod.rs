//! What the readers of the agents' output share.

mod dead_hooks;
pub mod events;
pub mod hooks;
pub mod models;
