//! Outcomes to verdicts, lanes, scores and bounds. Nothing here does I/O.

mod bound;
mod comparison;
mod history;
mod scenario;
mod scores;
mod significance;
mod summary;
mod tally;
#[cfg(test)]
mod tests;

pub use comparison::{Comparison, Pair, Shift};
pub use history::History;
pub use scenario::{Lane, ScenarioSummary};
pub use scores::{Scores, Standing};
pub use summary::{ColumnSummary, Counts, Summary};
pub use tally::{Tally, Verdict};
