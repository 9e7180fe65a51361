//! Codex, driven through `codex exec --json`, one process a turn.

mod calls;
mod launch;
mod rollout;
mod session;
mod skills;
mod stream;
mod toolset;

pub(super) use session::converse;
pub use stream::{Stream, TurnEnd, TurnOutput};
