#[cfg(target_os = "linux")]
pub mod model;
mod project;
mod users;

pub use project::*;
pub use users::*;
