//! Plans trials, schedules them within a budget, and emits one stream of events.
