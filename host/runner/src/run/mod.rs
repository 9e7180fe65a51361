//! Schedules a plan's trials within a budget, keeps their log, and emits one stream of events.

mod adaptive;
mod budget;
mod dispatch;
mod estimate;
mod event;
mod execute;
mod grade;
mod interrupt;
mod job;
mod merge;
mod resume;
mod runner;
mod schedule;
mod start;

pub use adaptive::{Strategy, pursue};
pub use estimate::{Estimate, Span, estimate};
pub use event::{Event, Observer};
pub use grade::grade;
pub use interrupt::{Signal, expendable};
pub use merge::merge;
pub use resume::{resume, same_plan, scenarios_of, unchanged};
pub use runner::{RunOptions, Runner};
pub use start::{check, start};
