//! Writes a project's files for its user: `init` and `import`. Nothing is ever overwritten.

mod import;
mod init;
mod names;
mod survey;
mod written;
mod yaml;

pub use import::{SessionImport, import, import_session};
pub use init::{InitOptions, init};
pub use survey::Survey;
