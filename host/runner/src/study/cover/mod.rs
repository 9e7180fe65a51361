//! `cover`: takes rules out of the subject, to see which of them a scenario misses.

mod document;
mod rulebook;
mod strategy;
#[cfg(test)]
mod tests;

pub use strategy::Cover;
