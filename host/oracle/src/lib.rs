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

pub use destination::Destination;
pub use ignored::wholly_ignored;
pub use listing::Listing;
pub use prepared::{Checked, Finding, Prepared};
pub use registry::Registry;
pub use runtime::cache::cache_folder;
pub use runtime::precompiled::{precompile_if_asked, use_precompiled};
pub use scaffold::{Language, scaffold};
pub use verify::{Attempt, Material, Steadiness, Verification, verify};
