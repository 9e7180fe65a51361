mod component;
mod file_server;
mod generated;
mod inspect;
pub mod model;
mod project;
mod stored;
mod users;
mod workflow;

pub use component::*;
pub use file_server::*;
pub use generated::*;
pub use inspect::*;
pub use project::*;
pub use stored::*;
pub use users::*;
pub use workflow::*;
