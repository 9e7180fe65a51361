//! Claude Code, driven through `--input-format stream-json`.

mod launch;
mod session;
mod shell;
mod stream;

pub(super) use session::converse;
pub use stream::{Progress, Stream};
