//! The wording of `ab` and `cover` results. Each builds a `StudyReport` for the formats.

pub mod ab;
mod build;
pub mod cover;
mod lcov;
mod report;

pub use build::{report, set_aside};
pub use lcov::lcov;
pub use report::{StudyReport, Table};
