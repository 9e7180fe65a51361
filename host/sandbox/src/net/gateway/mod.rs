//! The model gateway. An agent gets a loopback address and a placeholder key. The real key is put
//! in on the way out, and what passes is read on the side.
//!
//! Each trial has a port of its own, on the host's loopback. To a sandbox that is one more allowed
//! loopback service, which every back end can already reach.

mod answer;
mod api;
mod history;
mod meter;
mod offer;
mod overheard;
mod record;
mod refusal;
mod routes;
mod script;
mod service;
mod skim;

pub use api::Api;
pub use overheard::{CallResult, Overheard};
pub use record::{Count, Ending, Exchange, Record, Speaker, Usage};
pub use refusal::{MAX_REQUEST_BYTES, Refusal};
pub use routes::key_header;
pub use script::{Helpers, Script, is_spelling_of};
pub use service::{Gateway, Model};
