//! Arguments to calls: a file per command, and no logic.

mod app;
mod compare;
mod doctor;
mod exit;
mod globals;
mod list;
mod mistakes;
mod report;
mod show;

pub use app::main;
pub use exit::Exit;
pub use globals::Globals;
