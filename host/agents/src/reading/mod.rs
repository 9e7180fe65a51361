//! What the readers of the agents' output share.

pub mod events;
pub mod hooks;
pub mod models;
