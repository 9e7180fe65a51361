//! The one loop over a conversation's turns.

use std::time::Instant;

use redfirst_core::evidence::Transcript;
use redfirst_core::model::TrialError;
use redfirst_sandbox::net::gateway::Gateway;

use super::Conversation;
use super::answering::{Answerer, Dialogue};
use super::conversation::check_budget;
use super::join::{Circumstances, Sketch, Witnesses};
use super::mock::MockRecord;
use super::session::{Listener, Session, SessionEvent, stop_when_error};
use super::stopping::{StopSchedule, Urge};

struct TurnLoop<'a> {
    session: Box<dyn Session + 'a>,
    conversation: &'a Conversation<'a>,
    circumstances: &'a Circumstances<'a>,
    gateway: Option<&'a Gateway>,
    answering: Answerer<'a>,
    listener: &'a mut dyn Listener,
    /// None if the listener never stops a conversation.
    stops: Option<StopSchedule<'a>>,
}

/// Sends each turn, and then ends the session. Returns the agent's account and the user's side.
pub fn run_turns<'a>(
    session: Box<dyn Session + 'a>,
    conversation: &'a Conversation<'a>,
    circumstances: &'a Circumstances<'a>,
    gateway: Option<&'a Gateway>,
    listener: &'a mut dyn Listener,
) -> (Transcript, Option<Sketch>, Dialogue) {
    let answering = Answerer::new(conversation.answers);
    let stops = listener.may_stop().then(|| StopSchedule::new(gateway));
    let mut turns =
        TurnLoop { session, conversation, circumstances, gateway, answering, listener, stops };
    let error = turns.run().err();
    if let Some(stops) = turns.stops.filter(|_| error != Some(stop_when_error())) {
        stops.end();
    }
    let sketch = turns.session.sketch();
    (turns.session.close(error), sketch, turns.answering.dialogue)
}

impl<'a> TurnLoop<'a> {
    fn run(&mut self) -> Result<(), TrialError> {
        for (prompt, number) in self.conversation.turns.iter().zip(1..) {
            let mut message = Some(prompt.clone());
            while let Some(text) = message {
                self.gateway.inspect(|gateway| gateway.begin_turn(number));
                self.answering.note_message(number);
                self.session.send(&text, number)?;
                if !self.follow(number)? {
                    return Ok(());
                }
                self.stop_if_met()?;
                if self.conversation.answers.is_empty() {
                    break;
                }
                let (work, _) = self.witnesses().work();
                message = self.answering.answer_turn(&work)?;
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

    /// Follows the agent until its turn ends. Returns whether the conversation can go on.
    fn follow(&mut self, number: u32) -> Result<bool, TrialError> {
        loop {
            match self.session.next()? {
                SessionEvent::Working => self.stop_if_due(false)?,
                SessionEvent::CallEnded => self.stop_if_due(true)?,
                SessionEvent::CallWaits => {
                    if self.stops.as_ref().is_some_and(StopSchedule::is_due) {
                        self.stop_if_met()?;
                    }
                }
                SessionEvent::WaitsForUser(call, asked) => {
                    self.stop_if_met()?;
                    self.session.respond(self.answering.answer_call(call, asked)?);
                }
                SessionEvent::TurnEnded { usage, can_go_on } => {
                    let budget = self.conversation.budget_after(number);
                    return check_budget(&usage, budget).map(|()| can_go_on);
                }
            }
        }
    }

    fn witnesses(&mut self) -> Witnesses<'a> {
        Witnesses {
            circumstances: self.circumstances.clone(),
            dialogue: self.answering.dialogue.clone(),
            account: self.session.so_far(),
            sketch: self.session.sketch(),
            record: self.gateway.map(Gateway::record),
            mocks: MockRecord::read(self.conversation),
        }
    }

    fn stop_if_due(&mut self, has_call_ended: bool) -> Result<(), TrialError> {
        let Some(stops) = &mut self.stops else { return Ok(()) };
        stops.note(has_call_ended);
        let is_time = stops.is_time(|patience| self.session.has_more(patience));
        if is_time { self.check(true) } else { Ok(()) }
    }

    fn stop_if_met(&mut self) -> Result<(), TrialError> {
        let Some(stops) = &mut self.stops else { return Ok(()) };
        stops.note(true);
        self.check(false)
    }

    fn check(&mut self, may_wait: bool) -> Result<(), TrialError> {
        let began = Instant::now();
        let so_far = self.witnesses();
        let Some(stops) = &mut self.stops else { return Ok(()) };
        let (seen, is_settled) = so_far.calls_seen();
        match stops.urge(seen, is_settled || !may_wait) {
            Urge::Wait => return Ok(()),
            Urge::Skip => {}
            Urge::Check if self.listener.should_stop(so_far) => return Err(stop_when_error()),
            Urge::Check => stops.note_check(seen, began.elapsed()),
        }
        stops.go_on();
        Ok(())
    }
}
