mod project;
mod users;

pub use project::*;
pub use users::*;
