//! Commands that need more than one plain run of a suite. Each chooses its own trials.

pub mod ab;
pub mod cover;
mod exclusions;
pub mod prove;
pub mod review;
