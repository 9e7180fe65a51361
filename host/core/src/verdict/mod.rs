//! Turns trial outcomes into verdicts, lanes, scores and bounds. Nothing here does I/O.

mod ab;
mod bound;
mod comparison;
mod cover;
mod history;
mod known;
mod scenario;
mod scores;
mod significance;
mod study;
mod summary;
mod tally;
#[cfg(test)]
mod tests;

pub use ab::*;
pub use comparison::{Comparison, Pair, Shift};
pub use cover::*;
pub use history::History;
pub use known::Known;
pub use scenario::{Lane, ScenarioSummary};
pub use scores::{Scores, Standing};
pub use study::StudySummary;
pub use summary::{ColumnSummary, Counts, Summary};
pub use tally::{Tally, Verdict};
