//! Outcomes to verdicts, lanes, scores and bounds. Nothing here does I/O.

mod bound;
mod scenario;
mod scores;
mod summary;
mod tally;

pub use scenario::{Lane, ScenarioSummary};
pub use scores::{Scores, Standing};
pub use summary::{Counts, Summary};
pub use tally::{Tally, Verdict};
