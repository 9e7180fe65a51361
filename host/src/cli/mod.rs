//! Arguments to calls: a file per command, and no logic.

mod app;
mod check;
mod compare;
mod doctor;
mod exit;
mod globals;
mod grade;
mod list;
mod merge;
mod mistakes;
mod report;
mod run;
mod show;
mod trial_flags;

pub use app::main;
pub use exit::Exit;
pub use globals::Globals;
