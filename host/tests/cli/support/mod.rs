mod component;
mod generated;
#[cfg(target_os = "linux")]
pub mod model;
mod project;
mod users;

pub use component::*;
pub use generated::*;
pub use project::*;
pub use users::*;
