//! The search of `cover`: which rules a scenario would miss.

mod search;
mod summary;
#[cfg(test)]
mod tests;
mod trials;

pub use search::{Findings, Search};
pub use summary::{CoverSummary, CoverVerdict, Pin, RuleStatus, RuleSummary, searches};
