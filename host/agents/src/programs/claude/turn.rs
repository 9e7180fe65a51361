//! How far a turn has come, and why it got no answer.

use redfirst_core::evidence::UnansweredReason;
use redfirst_core::model::{LenientJson, TrialError};
use serde_json::Value;

/// How far the current turn has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnProgress {
    /// More must follow. A stream that ends here is a crash.
    Working,
    /// The turn has its result, but an event that some versions never send may yet extend it.
    MaybeEnded,
    Ended,
}

#[derive(Clone, Debug, Default)]
pub struct TurnState {
    /// The user's message was echoed, so the next result answers it.
    pub echoed: bool,
    pub answered: bool,
    /// The model has been at work since the last result.
    pub busy: bool,
    pub idle: bool,
    /// A background task has ended, which may wake the main agent.
    pub wake_expected: bool,
    pub api_failure: Option<TrialError>,
    /// The prompt's `/name` was taken for a command.
    pub ran_command: bool,
    /// A sub-agent was started, as for a skill that runs in a fork.
    pub forked: bool,
    pub blocked: bool,
}

impl TurnState {
    /// Why a turn with this `result` event had no reply and no call, and what the program said.
    pub fn explain_silence<'a>(&self, result: &'a Value) -> (UnansweredReason, &'a str) {
        let said = result["result"].text().trim();
        // A skill that failed to load is reported as the local command `custom`.
        let is_own = !matches!(result["local_command"].text(), "" | "custom");
        match said.split("\n\nOriginal prompt:").next() {
            Some(reason) if self.blocked => (UnansweredReason::Blocked, reason),
            _ if is_own => (UnansweredReason::OwnCommand, said),
            _ => (UnansweredReason::Unanswered, said),
        }
    }
}
