//! `cover`: removes rules from the subject, to see which of them a scenario fails without.

mod document;
mod rulebook;
mod strategy;
#[cfg(test)]
mod tests;

pub(super) use rulebook::is_markdown;
pub use strategy::Cover;
