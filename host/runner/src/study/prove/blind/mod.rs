//! Blind spots: general kinds of damage to a passing trial that no check notices.

mod advice;
mod file_damage;
mod halves;
mod negations;
mod samples;
mod search;
mod tester;
mod trials;

pub use search::find_blind_spots;
