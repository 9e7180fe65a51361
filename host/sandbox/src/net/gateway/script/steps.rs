//! Choosing the step that answers a request. Side requests and those of sub-agents arrive between
//! the main conversation's, and any request may be retried, so the choice depends on the request's
//! contents and not on a count.

use http_body_util::BodyExt;
use hyper::{Request, Response};
use memchr::memmem;
use parking_lot::Mutex;
use redfirst_core::suite::{AgentProfiles, Provider, ScriptStep};
use serde_json::Value;

use super::response::{ScriptedAnswer, respond};
use super::tool;
use crate::net::gateway::record::Requester;
use crate::net::gateway::refusal::Refusal;
use crate::net::gateway::request::{first_prompt, messages, offered_tools};
use crate::net::gateway::routes::Route;
use crate::net::message::Body;

/// The reply to a request that uses up no step.
pub const NO_STEP: &str = "(The script has no step for this request.)";

/// How to recognise a side request, such as one for a title, that comes first in a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideRequests {
    /// The main conversation offers tools, and a side request does not.
    OfferNoTools,
    /// The agent may have no tools at all, so a turn's first request is the main conversation's.
    NeverComeFirst,
    /// Either may be true. A request without tools gets a reply step, and that step is played again
    /// if a request with tools follows.
    Unknown,
}

pub struct ScriptedModel {
    steps: Vec<ScriptStep>,
    side_requests: SideRequests,
    state: Mutex<ScriptState>,
}

#[derive(Default)]
struct ScriptState {
    played: usize,
    /// The request that got the last step, if that was in this turn.
    last: Option<Position>,
    /// Counts the answers, to give each a unique id.
    answers: usize,
    has_seen_tools: bool,
    allows_wake_ups: bool,
}

/// Identifies a request's conversation, and how far that has got.
#[derive(PartialEq)]
struct Position {
    prompt_hash: blake3::Hash,
    message_count: usize,
    has_tools: bool,
}

impl ScriptedModel {
    pub fn new(steps: Vec<ScriptStep>, side_requests: SideRequests) -> Self {
        Self { steps, side_requests, state: Mutex::default() }
    }

    pub(in crate::net::gateway) fn begin_turn(&self) {
        let mut state = self.state.lock();
        (state.last, state.allows_wake_ups) = (None, false);
    }

    pub(in crate::net::gateway) fn allow_wake_ups(&self) {
        self.state.lock().allows_wake_ups = true;
    }

    pub(in crate::net::gateway) fn steps_left(&self) -> usize {
        self.steps.len() - self.state.lock().played
    }

    pub(in crate::net::gateway) async fn answer(
        &self,
        route: &Route,
        request: Request<Body>,
        provider: Provider,
        agents: &AgentProfiles,
    ) -> Result<Response<Body>, Refusal> {
        let protocol = route.protocol.ok_or(Refusal::NotScripted)?;
        let (head, body) = request.into_parts();
        let bytes = body.collect().await.or(Err(Refusal::NotScripted))?.to_bytes();
        let request: Value = serde_json::from_slice(&bytes).or(Err(Refusal::NotScripted))?;
        let offered = offered_tools(&request);
        let position = Position {
            prompt_hash: blake3::hash(first_prompt(&request).as_bytes()),
            message_count: messages(&request).len(),
            has_tools: !offered.is_empty(),
        };

        // Gemini CLI asks which model to use, and retries for half a minute unless it gets JSON.
        let wants_json = request["generationConfig"]["responseMimeType"] == "application/json";

        let mut state = self.state.lock();
        let is_side_request = match self.side_requests {
            SideRequests::OfferNoTools => offered.is_empty(),
            SideRequests::NeverComeFirst => false,
            SideRequests::Unknown if position.has_tools => {
                if state.last.take_if(|last| !last.has_tools).is_some() {
                    state.played -= 1;
                }
                state.has_seen_tools = true;
                false
            }
            SideRequests::Unknown => {
                let is_reply = |step: &ScriptStep| matches!(step, ScriptStep::Reply(_));
                wants_json || state.has_seen_tools || !self.steps.iter().all(is_reply)
            }
        };
        let is_unscripted = is_side_request
            || Requester::of(&head.headers, &request, provider, agents) == Requester::Subagent;
        state.answers += 1;
        let step = if is_unscripted { None } else { state.step_for(&position, &bytes) };
        let step = step.filter(|index| *index < self.steps.len() || !state.allows_wake_ups);
        let content = match step {
            None if wants_json => ScriptedAnswer::Text("{}"),
            None => ScriptedAnswer::Text(NO_STEP),
            Some(index) => {
                let call = |call| ScriptedAnswer::Call(call_id(index), call);
                let content = match self.steps.get(index).ok_or(Refusal::ScriptRanOut)? {
                    ScriptStep::Reply(text) => ScriptedAnswer::Text(text),
                    ScriptStep::Shell(command) => {
                        call(tool::shell(&offered, command, agents).ok_or(Refusal::NoShell)?)
                    }
                    ScriptStep::Tool { name, input } => {
                        call(tool::named(&offered, name, input.json()))
                    }
                };
                (state.played, state.last) = (index + 1, Some(position));
                content
            }
        };
        Ok(respond(protocol, &head.uri, &request, &content, state.answers))
    }
}

impl ScriptState {
    /// None if the request belongs to another conversation.
    fn step_for(&self, position: &Position, request: &[u8]) -> Option<usize> {
        let Some(last) = &self.last else { return Some(self.played) };
        // A client that has the provider store the history sends only the call's result.
        if memmem::find(request, call_id(self.played - 1).as_bytes()).is_some() {
            Some(self.played)
        } else if position == last {
            Some(self.played - 1)
        } else {
            (position.prompt_hash == last.prompt_hash).then_some(self.played)
        }
    }
}

fn call_id(step: usize) -> String {
    format!("call_scripted_{}", step + 1)
}
