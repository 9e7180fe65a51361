//! Everything that is shown: consumers of a run's events and of stored runs.

mod finding;
mod format;
mod formats;
mod grid;
mod html;
mod output;
mod proof;
mod reading;
mod review;
mod story;
mod study;
pub mod style;
mod terminal;
mod text;
mod wording;

pub use format::Format;
pub use formats::annotations::mistake_annotation;
pub use formats::atif::write_trajectories;
pub use formats::json::joined;
pub use output::{print, print_aside, print_json, print_run, try_print, write_line};
pub use proof::{print_arm, print_proof};
pub use reading::Reading;
pub use review::{print_review, review_comment};
pub use terminal::comparison::{model_changes, print_comparison};
pub use terminal::estimate::print_estimate;
pub use terminal::listing::{PastRun, print_history, print_scenarios};
pub use terminal::mistake::render_mistake;
pub use terminal::progress::Progress;
pub use terminal::study::{print_cautions, print_span};
pub use terminal::trial::{print_restored, print_trial};
pub use text::{counted, harmless, listed, table};
