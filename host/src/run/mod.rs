//! Plans trials, schedules them within a budget, and emits one stream of events.

mod event;

pub use event::{Event, Observer};
