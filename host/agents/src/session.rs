//! What the loop over a conversation's turns needs from each kind of agent, and from its caller.

use std::time::Duration;

use redfirst_core::documents::Usage;
use redfirst_core::evidence::Transcript;
use redfirst_core::model::{TrialError, trial_error};

use super::answering::{UserRequest, UserResponse};
use super::join::{Sketch, Witnesses};

/// The longest that `Session::next` waits while the agent is quiet, so that the loop can attend to
/// the gateway.
pub const POLL: Duration = Duration::from_millis(20);

/// A running agent. It treats every message as a new turn. The loop later merges each message that
/// answers the agent's question into the turn in which the question was asked.
pub trait Session {
    /// Sends a message as part of turn `number`, counted from 1.
    fn send(&mut self, prompt: &str, number: u32) -> Result<(), TrialError>;
    /// Waits for the next thing that happens.
    fn next(&mut self) -> Result<SessionEvent, TrialError>;
    /// Called after each `SessionEvent::WaitsForUser`, with the user's response.
    fn respond(&mut self, _response: UserResponse) {}
    /// Whether the agent writes more within `patience` that `next` can read without letting it act.
    /// `stop-when` is then checked once for all of it.
    fn has_more(&mut self, _patience: Duration) -> bool {
        false
    }
    /// Called once after the last turn. Returns whether the agent may still be at work, in which
    /// case `next` is called until it gives `TurnEnded` again. The session limits that wait.
    fn await_background(&mut self) -> bool {
        false
    }
    /// The agent's own account, as it would be if the conversation ended now.
    fn so_far(&mut self) -> Transcript;
    /// The rest of an account whose calls and replies only the gateway's record can make exact.
    fn sketch(&self) -> Option<Sketch> {
        None
    }
    /// Ends the agent. `error` is why the conversation broke off, if the loop knows.
    fn close(self: Box<Self>, error: Option<TrialError>) -> Transcript;
}

pub enum SessionEvent {
    /// The turn goes on.
    Working,
    /// A tool call has ended.
    CallEnded,
    /// A call will be allowed or refused when `next` is called again.
    CallWaits,
    /// The call at this index waits for the user.
    WaitsForUser(u32, UserRequest),
    /// `usage` is of the whole conversation so far.
    TurnEnded { usage: Usage, can_go_on: bool },
}

/// Is told how a conversation is going, and may end it early.
pub trait Listener {
    /// Whether to call `should_stop` at all, since the gateway is paused for each call.
    fn may_stop(&self) -> bool {
        false
    }

    /// Called when a tool call ends, when the agent asks the user, and when a turn ends.
    fn should_stop(&mut self, _so_far: Witnesses<'_>) -> bool {
        false
    }

    /// Called when a turn has ended without an error and another follows.
    fn turn_ended(&mut self, _number: u32) {}
}

/// Lets the conversation run to its end.
impl Listener for () {}

/// The error that ends a session when `stop-when` holds. A session handles it like any other error.
pub(super) fn stop_when_error() -> TrialError {
    trial_error!(Interrupted, "`stop-when` was met")
}
