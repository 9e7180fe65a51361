//! The steps that turn a planned trial into evidence, and the folders and programs that they use.
//! Nothing here evaluates a check. `run/attempt.rs` calls the steps in order.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod cache;
mod cell;
mod context;
mod environment;
mod errors;
mod fixtures;
mod preparation;
mod reconcile;
mod recorder;
mod scripts;
mod services;
mod slots;

pub use cell::CellRunner;
pub use context::{PerAgent, RunContext};
pub use environment::{Environment, path_string};
pub use errors::{require_within_limits, stderr_tail};
pub use fixtures::FixtureCache;
pub use reconcile::{SandboxReport, SpendLimit, reconcile};
pub use recorder::Recorder;
pub use scripts::overrule;
pub use services::Services;
pub use slots::SlotPool;
