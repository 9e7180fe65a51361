//! The Given, When, Then spelling of a scenario.

mod body;
mod heading;
mod item;

pub use body::{MarkdownScenario, parse_markdown};
pub(super) use heading::looks_like_scenario;
pub(super) use item::trap;
