//! Joins an agent's own account of a conversation with the gateway's record of it. No I/O.
//!
//! The gateway is believed about which calls the model made, and the agent about what the user was
//! shown. `witnesses` has the steps in order.

mod authors;
mod calls;
mod model_calls;
mod pairing;
mod results;
mod sketch;
mod skills;
#[cfg(test)]
mod tests;
mod timeline;
mod witnesses;
mod words;
mod work;

pub use results::{GEMINI_SHELL, apply_result, bare_id, is_denial};
pub use sketch::{Chunk, Sketch};
pub use skills::SkillFolder;
pub use witnesses::{CallsSeen, Circumstances, Witnesses};
pub use work::{Frame, join_work};
