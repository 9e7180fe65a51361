//! Loads, limits and calls the WebAssembly components that make the checks.
