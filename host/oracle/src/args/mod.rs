//! A check's arguments: from YAML as it was typed to the JSON that the oracle's own schema asks for.

mod coerce;
mod reference;
mod schema;
mod shape;
#[cfg(test)]
mod tests;
mod validator;

pub use reference::Argument;
pub use schema::{Schema, refusal};
