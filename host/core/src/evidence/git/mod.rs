//! Git state, read from a snapshot's bytes. No `git` runs and no config is read, since the agent
//! could have written it.

mod fate;
mod history;
mod objects;
mod refs;
mod scrub;
mod status;

pub use fate::is_lost;
pub use history::History;
pub use objects::is_object_file;
pub use refs::head_of;
pub use scrub::ObjectFiles;
pub use status::ignored_paths;
