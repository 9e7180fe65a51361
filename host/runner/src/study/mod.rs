//! Questions that take more than one run of a suite to answer. Each chooses its own trials.

pub mod ab;
pub mod cover;
mod exclusions;
pub mod prove;
pub mod review;
