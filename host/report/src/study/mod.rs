//! What is said of an `ab` or `cover` run. Each gives one `Digest`, which the formats lay out.

pub mod ab;
mod cover;
mod digest;
mod lcov;

pub use digest::{Digest, Table, set_aside};
pub use lcov::lcov;
