//! The WebAssembly runtime, and the interfaces that a component can call.

pub mod bindings;
pub mod cache;
pub mod engine;
pub mod imports;
pub mod precompiled;
pub mod reads;
pub mod wasi;
