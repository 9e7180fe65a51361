//! Git state, read from a snapshot's bytes. No `git` runs and no config is read, since the agent
//! could have written it.

mod history;
mod lost;
mod objects;
mod redact;
mod refs;
mod status;

pub use history::GitHistory;
pub use lost::is_repository_lost;
pub use objects::is_object_file;
pub use redact::ObjectFiles;
pub use refs::head_of;
pub use status::{IgnoreRules, ignored_paths};
