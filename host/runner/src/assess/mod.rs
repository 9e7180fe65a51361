//! From evidence to an outcome. The same for a live trial, a stored one and a damaged one.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod assessment;
mod assessor;
mod commands;
mod exhibit;
mod judging;
mod liveness;
mod masking;
mod overlay;
mod records;
mod scene;
mod static_tree;
mod stopping;
mod warnings;

pub use assessment::Assessment;
pub use assessor::{Assessor, assess};
pub use commands::examine;
pub use exhibit::Exhibit;
pub use masking::redact_findings;
pub use records::Grading;
pub use scene::{in_fresh_scene, in_stored_scene};
pub use stopping::{meets_stop, require_earned_stop};
pub use warnings::{idle_passes, warnings_about};
