//! The Given, When, Then spelling of a scenario.

mod block;
mod body;
mod heading;
mod item;
mod trap;

pub use body::{MarkdownScenario, parse_markdown};
pub(super) use heading::looks_like_scenario;
pub(super) use trap::trap;
