//! Config and scenario files, read into a typed [`Suite`] that remembers where each part was written.

mod bar;
mod config;
mod node;
mod scenario;

pub use bar::*;
pub use config::*;
pub use node::*;
pub use scenario::*;
