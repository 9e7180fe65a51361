//! The built-in checks, and the evidence that they read.

mod built_ins;
mod commands;
mod git_evidence;
mod script_guards;
