//! A check's arguments: from YAML as it was typed to the JSON that the oracle's own schema asks for.

mod coerce;
mod names;
mod scalar;
mod schema;
mod shape;
#[cfg(test)]
mod tests;

pub use names::{closest, same_name};
pub use schema::{Schema, refusal};
