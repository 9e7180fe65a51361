//! Everything that redfirst prints or exports: a run's progress, and reports of stored runs.

mod audit;
mod finding;
mod formats;
mod html;
mod json_text;
mod markdown_text;
mod matrix;
mod output;
mod process_tree;
mod proof;
mod review;
mod run_view;
mod study;
pub mod style;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod trial_details;
mod wording;

pub use audit::{audit_report, audit_text};
pub use formats::atif::write_trajectories;
pub use formats::format::Format;
pub use json_text::{merge_objects, versioned};
pub use output::{
    fit_to_stdout, print, print_either, print_exact, print_stderr, set_verbose, write_line,
};
pub use review::{print_review, review_comment};
pub use run_view::RunView;
pub use terminal::comparison::{model_changes, print_comparison};
pub use terminal::diagnostic::print_diagnostics;
pub use terminal::estimate::{print_estimate, print_study_estimate, study_range};
pub use terminal::listing::{PastRun, print_history, print_scenarios};
pub use terminal::progress::{ProgressDisplay, SessionProgress};
pub use terminal::proof::{arm_text, print_proof};
pub use terminal::summary::{print_run, print_warnings};
pub use terminal::trial::print_trial;
pub use text::{escape, plural, short_list, table};
