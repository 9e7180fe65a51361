//! Blind spots: general damage, laid over a trial that passed, which no check notices.

mod advice;
mod bench;
mod halves;
mod harm;
mod negations;
mod search;
mod trials;

pub use search::find_blind_spots;
