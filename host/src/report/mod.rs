//! Everything that is shown: consumers of a run's events and of stored runs.

mod annotations;
mod finding;
mod json;
mod output;
mod progress;
pub mod style;
mod terminal;
mod text;
mod wording;

pub use output::{print, print_aside, print_json, print_run};
pub use progress::Progress;
pub use text::{counted, harmless, listed};
