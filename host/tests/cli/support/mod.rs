mod component;
mod generated;
mod inspect;
#[cfg(target_os = "linux")]
pub mod model;
mod project;
mod stored;
mod users;
mod workflow;

pub use component::*;
pub use generated::*;
pub use inspect::*;
pub use project::*;
pub use stored::*;
pub use users::*;
pub use workflow::*;
