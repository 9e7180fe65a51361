//! Every key that a file may hold, and what it takes. The doc comments are what editors show.

mod amounts;
mod check;
mod config;
mod limits;
mod scenario;
mod words;

pub use amounts::*;
pub use config::*;
pub use limits::*;
pub use scenario::*;
pub use words::*;
