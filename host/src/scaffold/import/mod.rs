//! Other tools' tests as scenarios. What cannot be carried over is listed.

mod checks;
mod draft;
mod fields;
mod formats;
mod importer;
mod inputs;
mod javascript;
mod search;
mod session;
mod sources;
mod subject;

pub use session::{SessionImport, import_session};
pub use sources::import;
