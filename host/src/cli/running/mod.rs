//! The commands that make a run.

pub mod ab;
pub mod changed;
pub mod check;
mod columns;
pub mod cover;
pub mod flags;
pub mod grade;
pub mod prove;
pub mod run;
mod study;
