//! From a suite to a stored run: plans the trials, makes them, and assesses them.

pub mod assess;
pub mod judge;
pub mod plan;
pub mod run;
pub mod study;
pub mod trial;
