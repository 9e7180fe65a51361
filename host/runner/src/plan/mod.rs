//! Turns a suite and the flags into cells with prepared checks. Every mistake in them is found
//! here, before any trial starts.

mod cells;
mod changed;
mod check;
mod dead_parts;
mod mocked_servers;
mod parameters;
mod planner;
mod project;
mod revision;
mod skills;
mod unsupported;

pub use cells::{Plan, PlannedCell};
pub use changed::Changes;
pub use check::{PlannedCheck, is_on_path};
pub use parameters::Parameters;
pub use project::Project;
