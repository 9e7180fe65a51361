//! Asks the judge whether a change to the project's Markdown contradicts the rest. It only warns.

mod pages;
mod reviewer;

pub use reviewer::{Review, ReviewStatus};
