//! What is printed for a person at a terminal.

pub mod comparison;
pub mod estimate;
pub mod listing;
pub mod mistake;
pub mod progress;
pub mod study;
pub mod summary;
pub mod trial;
