//! Arguments to calls: a file per command, and no logic.

mod app;
mod completions;
mod doctor;
mod exit;
mod globals;
mod import;
mod init;
mod making;
mod mistakes;
mod oracle;
mod review;
mod schema;
mod stored;
mod written;

pub use app::main;
pub use exit::Exit;
pub use globals::Globals;
