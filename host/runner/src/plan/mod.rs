//! From a suite and flags to cells with prepared checks. Every mistake is found here.

mod cells;
mod changed;
mod check;
mod lost;
mod mocked;
mod parameters;
mod planner;
mod project;
mod revision;
mod unread;
mod unshown;

pub use cells::{Plan, Planned};
pub use changed::Changes;
pub use check::{ReadyCheck, is_on_path};
pub use parameters::Parameters;
pub use project::Project;
