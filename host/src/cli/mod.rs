//! Arguments to calls: a file per command, and no logic.

mod app;
mod exit;
mod globals;
mod mistakes;

pub use app::main;
pub use exit::Exit;
pub use globals::Globals;
