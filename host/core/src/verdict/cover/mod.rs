//! The search that `cover` makes for the rules that each scenario depends on.

mod search;
mod summary;
#[cfg(test)]
mod tests;
mod trials;

pub use search::{Findings, Search};
pub use summary::{CoverSummary, CoverVerdict, Pin, RuleStatus, RuleSummary, searches};
