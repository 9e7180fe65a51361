//! Scenarios written in Markdown, with Given, When and Then headings.

mod block;
mod body;
mod fences;
mod heading;
mod item;
mod lists;
mod reader;
mod trap;

pub(super) use block::{has_checks, reads_as_checks};
pub use body::parse_markdown;
pub(super) use heading::{has_when_and_then, looks_like_scenario};
pub(super) use trap::trap;
