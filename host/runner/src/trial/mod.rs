//! From one cell and number to evidence: a workspace, the steps, the conversation, the snapshots.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod agents;
mod attempt;
mod cache;
mod fault;
mod preparation;
mod scripts;
mod services;
mod surroundings;
mod workspaces;

pub use agents::Agents;
pub use attempt::{Attempt, Share};
pub use fault::{last_words, require_no_excess};
pub use scripts::Ran;
pub use services::Services;
pub use surroundings::{Surroundings, text_of};
pub use workspaces::{Site, Workspaces};
