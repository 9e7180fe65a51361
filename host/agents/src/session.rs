//! The one loop over a conversation's turns, and what it needs from each kind of agent.

use std::time::Duration;

use redfirst_core::documents::Usage;
use redfirst_core::evidence::Transcript;
use redfirst_core::model::{TrialError, trial_error};
use redfirst_core::suite::{AgentProfile, AgentProfiles};
use redfirst_sandbox::net::gateway::Gateway;

use super::answering::{Answerer, UserRequest, UserResponse};
use super::{Conversation, tools};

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
    /// What the transcript would be if the conversation ended now.
    fn so_far(&mut self) -> Transcript;
    /// Ends the agent. `error` is why the conversation broke off, if the loop knows.
    fn close(self: Box<Self>, error: Option<TrialError>) -> Transcript;
}

pub enum SessionEvent {
    /// The turn goes on.
    Working,
    /// A tool call has ended.
    CallEnded,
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
    fn should_stop(&mut self, _so_far: Transcript) -> bool {
        false
    }

    /// Called when a turn has ended without an error and another follows.
    fn turn_ended(&mut self, _number: u32) {}
}

/// Lets the conversation run to its end.
impl Listener for () {}

struct TurnLoop<'a> {
    session: Box<dyn Session + 'a>,
    conversation: &'a Conversation<'a>,
    own: &'a AgentProfile,
    all: &'a AgentProfiles,
    gateway: Option<&'a Gateway>,
    answering: Answerer<'a>,
    listener: &'a mut dyn Listener,
}

/// Sends each turn, and then ends the session.
pub fn run_turns<'a>(
    session: Box<dyn Session + 'a>,
    conversation: &'a Conversation<'a>,
    own: &'a AgentProfile,
    all: &'a AgentProfiles,
    gateway: Option<&'a Gateway>,
    listener: &'a mut dyn Listener,
) -> Transcript {
    let answering = Answerer::new(conversation.answers);
    let mut turns = TurnLoop { session, conversation, own, all, gateway, answering, listener };
    let outcome = turns.run();
    let mut transcript = with_foreign_names(turns.session.close(outcome.err()), own, all);
    transcript.stopped = transcript.error.take_if(|error| *error == stop_when_error()).is_some();
    crate::mock::MockRecord::read(conversation).restore_names(&mut transcript, own);
    turns.answering.finish(transcript)
}

/// The error that ends a session when `stop-when` holds. A session handles it like any other error.
pub(super) fn stop_when_error() -> TrialError {
    trial_error!(Interrupted, "`stop-when` was met")
}

/// A model may call another agent's tool by mistake. That is still an attempt to use a shell, say.
fn with_foreign_names(
    mut transcript: Transcript,
    own: &AgentProfile,
    all: &AgentProfiles,
) -> Transcript {
    for call in transcript.tool_calls.iter_mut().flatten() {
        if call.neutral_names.is_empty() && own.role(&call.name).is_none() {
            call.neutral_names = tools::neutral_names(tools::role(&call.name, all));
        }
    }
    transcript
}

impl TurnLoop<'_> {
    fn run(&mut self) -> Result<(), TrialError> {
        for (prompt, number) in self.conversation.turns.iter().zip(1..) {
            let mut message = Some(prompt.clone());
            while let Some(text) = message {
                if !self.exchange(&text, number)? {
                    return Ok(());
                }
                self.stop_if_met()?;
                message = self.answering.answer_turn(|| self.session.so_far())?;
            }
            if !self.conversation.is_last_turn(number) {
                self.listener.turn_ended(number);
            }
        }
        if self.session.await_background() && self.follow(self.conversation.turns.len() as u32)? {
            self.stop_if_met()?;
        }
        Ok(())
    }

    /// Sends one message and waits for its turn to end. Returns whether the conversation can go on.
    fn exchange(&mut self, message: &str, number: u32) -> Result<bool, TrialError> {
        self.gateway.inspect(|gateway| gateway.begin_turn(number));
        self.answering.note_message(number);
        self.session.send(message, number)?;
        self.follow(number)
    }

    /// Follows the agent until its turn ends. Returns whether the conversation can go on.
    fn follow(&mut self, number: u32) -> Result<bool, TrialError> {
        loop {
            match self.session.next()? {
                SessionEvent::Working => {}
                SessionEvent::CallEnded => self.stop_if_met()?,
                SessionEvent::WaitsForUser(call, asked) => {
                    self.stop_if_met()?;
                    self.session.respond(self.answering.answer_call(call, asked)?);
                }
                SessionEvent::TurnEnded { usage, can_go_on } => {
                    return self.conversation.check_budget(&usage, number).map(|()| can_go_on);
                }
            }
        }
    }

    /// The gateway is paused during the check, and stays paused after a stop, so that no further
    /// request is paid for.
    fn stop_if_met(&mut self) -> Result<(), TrialError> {
        if !self.listener.may_stop() {
            return Ok(());
        }
        self.gateway.inspect(|gateway| gateway.hold(true));
        let so_far = with_foreign_names(self.session.so_far(), self.own, self.all);
        if self.listener.should_stop(self.answering.merge_answers(so_far)) {
            return Err(stop_when_error());
        }
        self.gateway.inspect(|gateway| gateway.hold(false));
        Ok(())
    }
}
