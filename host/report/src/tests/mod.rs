//! Renders stored runs, with no binary.

mod comparison;
mod escaping;
mod frozen_runs;
mod processes;
mod support;
mod verdicts;
