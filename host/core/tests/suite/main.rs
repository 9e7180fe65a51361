//! Loads suites from real folders and guards their scripts, without the binary or a real agent.

mod citations;
mod config;
mod files;
mod mistakes;
mod script_guards;
mod support;
