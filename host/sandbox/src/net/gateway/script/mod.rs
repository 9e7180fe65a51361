//! The scripted model, which answers in place of a provider's API.

mod response;
mod steps;
mod tool;

pub use steps::{ScriptedModel, SideRequests};
pub use tool::is_same_tool;
