//! The oracle host: finds components, loads and caches them, and calls them within limits.

mod args;
mod atomic_write;
mod builtin;
mod destination;
mod ignored;
mod inspect;
mod listing;
mod plugin;
mod prepared;
mod registry;
mod runtime;
mod sample;
mod scaffold;
mod source;
mod verify;

pub use destination::PluginDestination;
pub use ignored::first_fully_ignored;
pub use listing::OracleListing;
pub use prepared::{CheckResult, Finding, PreparedOracle};
pub use registry::OracleRegistry;
pub use runtime::cache::cache_folder;
pub use runtime::precompiled::{precompile_if_asked, use_precompiled};
pub use scaffold::{Language, scaffold};
pub use verify::{NamedEvidence, Repeatability, Verification, VerifyAttempt, verify};
