//! Choosing the step that answers a request. Side requests and those of sub-agents arrive between
//! the main conversation's, and any request may be retried, so the choice depends on the request's
//! contents and not on a count.

use http_body_util::BodyExt;
use hyper::{Request, Response};
use parking_lot::Mutex;
use redfirst_core::suite::{AgentProfiles, Provider, ScriptStep};
use serde_json::Value;

use super::response::{ScriptedAnswer, respond};
use super::tool;
use super::track::{Position, Track};
use crate::net::gateway::record::{Requester, thread_id};
use crate::net::gateway::refusal::Refusal;
use crate::net::gateway::request::{first_prompt, messages, offered_tools};
use crate::net::gateway::routes::Route;
use crate::net::message::Body;

/// The reply to a request that uses up no step.
pub const NO_STEP: &str = "(The script has no step for this request.)";

const MAIN: usize = 0;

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
    side_requests: SideRequests,
    state: Mutex<ScriptState>,
}

#[derive(Default)]
struct ScriptState {
    /// The main conversation's, and then each sub-agent's as the call that starts it is played.
    tracks: Vec<Track>,
    /// Counts the answers, to give each a unique id.
    answers: usize,
    has_seen_tools: bool,
    allows_wake_ups: bool,
}

impl ScriptedModel {
    pub fn new(steps: Vec<ScriptStep>, side_requests: SideRequests) -> Self {
        let tracks = vec![Track { steps, ..Track::default() }];
        Self { side_requests, state: Mutex::new(ScriptState { tracks, ..ScriptState::default() }) }
    }

    pub(in crate::net::gateway) fn begin_turn(&self) {
        let mut state = self.state.lock();
        (state.tracks[MAIN].last, state.allows_wake_ups) = (None, false);
    }

    pub(in crate::net::gateway) fn allow_wake_ups(&self) {
        self.state.lock().allows_wake_ups = true;
    }

    pub(in crate::net::gateway) fn steps_left(&self) -> usize {
        self.state.lock().tracks.iter().map(|it| it.steps.len() - it.played).sum()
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
        let prompt = first_prompt(&request);
        let position = Position {
            prompt_hash: blake3::hash(prompt.as_bytes()),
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
                if state.tracks[MAIN].last.take_if(|last| !last.has_tools).is_some() {
                    state.tracks[MAIN].played -= 1;
                }
                state.has_seen_tools = true;
                false
            }
            SideRequests::Unknown => {
                let is_reply = |step: &ScriptStep| matches!(step, ScriptStep::Reply(_));
                wants_json || state.has_seen_tools || !state.tracks[MAIN].steps.iter().all(is_reply)
            }
        };
        let track = match Requester::of(&head.headers, &request, provider, agents) {
            _ if is_side_request => None,
            Requester::Unmarked => Some(MAIN),
            Requester::Subagent => {
                let player = thread_id(&head.headers).unwrap_or(position.prompt_hash.to_string());
                state.subagents_track(player, &prompt)
            }
        };
        state.answers += 1;
        let step = track.and_then(|track| {
            let index = state.tracks[track].step_for(&position, &bytes)?;
            let may_be_over = track != MAIN || state.allows_wake_ups;
            (index < state.tracks[track].steps.len() || !may_be_over).then_some((track, index))
        });
        let answer = |content, number| Ok(respond(protocol, &head.uri, &request, &content, number));
        let Some((track, index)) = step else {
            return answer(
                ScriptedAnswer::Text(if wants_json { "{}" } else { NO_STEP }),
                state.answers,
            );
        };
        let id = state.tracks[track].call_id(index);
        let step = state.tracks[track].steps.get(index).ok_or(Refusal::ScriptRanOut)?.clone();
        let content = match &step {
            ScriptStep::Reply(text) => ScriptedAnswer::Text(text),
            ScriptStep::Shell(command) => {
                let call = tool::shell(&offered, command, agents).ok_or(Refusal::NoShell)?;
                ScriptedAnswer::Call(id, call)
            }
            ScriptStep::Tool { name, input, script } => {
                let input = input.json();
                if !script.is_empty() && state.tracks.iter().all(|it| it.started_by != id) {
                    state.tracks.push(Track::of_subagent(script, id.clone(), &input));
                }
                ScriptedAnswer::Call(id, tool::named(&offered, name, input))
            }
        };
        (state.tracks[track].played, state.tracks[track].last) = (index + 1, Some(position));
        answer(content, state.answers)
    }
}

impl ScriptState {
    /// Sub-agents in the background may start in any order, so a new one is known by its task.
    /// Some programs hide that, and then it takes the first track that is free.
    fn subagents_track(&mut self, player: String, prompt: &str) -> Option<usize> {
        if let Some(own) = self.tracks.iter().position(|it| it.player.as_ref() == Some(&player)) {
            return Some(own);
        }
        let free = (MAIN + 1..self.tracks.len()).filter(|it| self.tracks[*it].player.is_none());
        let fit = |index: &usize| {
            let task = &self.tracks[*index].task;
            if prompt.contains(task) { task.len() } else { 0 }
        };
        let track = free.rev().max_by_key(fit)?;
        self.tracks[track].player = Some(player);
        Some(track)
    }
}
