//! Converts a check's YAML arguments to the JSON that its oracle's schema asks for, and validates
//! them.

mod coerce;
mod describe;
mod schema;
mod shape;
#[cfg(test)]
mod tests;

pub use describe::Argument;
pub use schema::{ArgsSchema, prepare_error};
