//! The wording of `ab` and `cover` results. Each builds a `StudyReport` for the formats.

pub mod ab;
pub mod cover;
mod lcov;
mod report;

pub use lcov::lcov;
pub use report::{StudyReport, Table, report, set_aside};
