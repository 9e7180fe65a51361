//! Questions that take more than one run of a suite to answer. Each chooses its own trials.

pub mod ab;
mod aside;
pub mod cover;
pub mod prove;
pub mod review;
