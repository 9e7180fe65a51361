//! What is printed for a person at a terminal.

mod blind_spots;
pub mod comparison;
pub mod diagnostic;
pub mod estimate;
pub mod listing;
pub mod progress;
pub mod proof;
pub mod study;
pub mod summary;
pub mod trial;
pub mod wrap;
