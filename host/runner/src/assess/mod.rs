//! From evidence to an outcome. Live, stored and damaged trials all go through the same code.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod assessment;
mod checks;
mod collisions;
mod commands;
mod grader;
mod idle_agent;
mod input;
mod judging;
mod liveness;
mod masking;
mod overlay;
mod service_writes;
mod static_tree;
mod stopping;
mod trial;
mod warnings;

pub use assessment::Assessment;
pub use checks::assess;
pub use commands::{CommandResults, run_after_trial};
pub use grader::Grader;
pub use input::CheckInput;
pub use masking::redact_findings;
pub use stopping::{has_broken_ban, meets_stop_when, validate_stop_when};
pub use warnings::{first_few, idle_passes, warnings_about};
