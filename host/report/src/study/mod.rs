//! The wording of `ab` and `cover` results. Each builds a `StudyReport` for the formats.

pub mod ab;
pub mod cover;
mod layout;
mod lcov;
mod report;

pub use layout::{StudyReport, Table};
pub use lcov::lcov;
pub use report::{report, set_aside};
