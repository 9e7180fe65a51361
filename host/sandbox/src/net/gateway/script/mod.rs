//! The scripted model, which answers in place of a provider's API.

mod response;
mod steps;
mod tool;
mod track;

pub use steps::{NO_STEP, ScriptedModel, SideRequests};
