//! Criteria, and each kind of judge.

#[cfg(target_os = "linux")]
mod agents;
mod api;
mod command;
pub mod network;
pub mod review;
