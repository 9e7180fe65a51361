//! Every key that a file may hold, and what it takes. The doc comments are what editors show.

mod amounts;
mod check;
mod config;
mod limits;
mod scenario;
mod strings;

pub(super) use amounts::*;
pub use amounts::{Dollars, parse_duration};
pub(super) use check::{CheckOptions, StopWhen};
pub(super) use config::*;
pub(super) use limits::LimitKeys;
pub use limits::Limits;
pub(super) use scenario::*;
pub(super) use strings::*;
pub use strings::{Sha256, tool_list};
