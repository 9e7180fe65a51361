//! What a component runs on, and all that it can reach.

pub mod bindings;
pub mod cache;
pub mod engine;
pub mod imports;
pub mod precompiled;
pub mod wasi;
