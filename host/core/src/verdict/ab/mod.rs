//! The statistics of `ab`: whether a candidate passes more or less often than a baseline.

mod experiment;
mod interval;
mod pairing;
mod summary;
#[cfg(test)]
mod tests;

pub use experiment::{AbVerdict, Experiment, MAX_ERROR_PAIRS, MAX_TRIALS};
pub use interval::{Differences, Interval, Outcomes};
pub use pairing::Pairing;
pub use summary::{AbSummary, ScenarioEffect, SideTotals};
