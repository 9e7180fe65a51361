//! From evidence to an outcome. The same for a live trial, a stored one and a damaged one.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod assessment;
mod checks;
mod commands;
mod grader;
mod input;
mod judging;
mod liveness;
mod masking;
mod overlay;
mod static_tree;
mod stopping;
mod warnings;

pub use assessment::Assessment;
pub use checks::assess;
pub use commands::{CommandResults, run_after_trial};
pub use grader::Grader;
pub use input::CheckInput;
pub use masking::redact_findings;
pub use stopping::{meets_stop, validate_stop_when};
pub use warnings::{idle_passes, warnings_about};
