//! Mock MCP servers: serving them, their own record of their calls, and their tools' names.

mod log;
mod names;
mod server;

pub use names::{MockRecord, full_name};
pub(crate) use server::install;
pub use server::{NO_MOCK_ANSWER, serve_if_mock};
