//! The Given, When, Then spelling of a scenario.

mod block;
mod body;
mod fences;
mod heading;
mod item;
mod lists;
mod trap;

pub use body::{MarkdownScenario, parse_markdown};
pub(super) use heading::looks_like_scenario;
pub(super) use trap::trap;
