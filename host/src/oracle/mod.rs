//! The oracle host: finds components, loads and caches them, and calls them within limits.

mod args;
mod bindings;
mod builtin;
mod cache;
mod engine;
mod imports;
mod inspect;
mod plugin;
mod prepared;
mod registry;
mod source;
mod wasi;

pub use cache::cache_folder;
pub use prepared::{Checked, Finding, Prepared};
pub use registry::Registry;
