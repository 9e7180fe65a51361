//! Which step answers a request. Those of helpers and sub-agents come in between the main
//! conversation's, and any may be sent twice, so it goes by what a request holds.

use http_body_util::BodyExt;
use hyper::{Request, Response};
use memchr::memmem;
use parking_lot::Mutex;
use redfirst_core::suite::{AgentProfiles, Provider, ScriptStep};
use serde_json::Value;

use super::speak::{Speech, respond};
use super::tool;
use crate::net::client::Body;
use crate::net::gateway::history::History;
use crate::net::gateway::offer::tools;
use crate::net::gateway::record::Speaker;
use crate::net::gateway::refusal::Refusal;
use crate::net::gateway::routes::Route;

const ASIDE: &str = "(The script has no step for this request.)";

/// How to know a helper's request, such as one for a title, when it comes first in a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helpers {
    /// The main conversation offers tools, and a helper does not.
    OfferNoTools,
    /// The agent may have no tools at all, so a turn's first request is the main conversation's.
    NeverComeFirst,
    /// Either may be so. A request without tools gets a reply, which one with tools takes back.
    Unknown,
}

pub struct Script {
    steps: Vec<ScriptStep>,
    helpers: Helpers,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    played: usize,
    /// Of the request that got the last step, if that was in this turn.
    last: Option<Place>,
    /// Keeps the ids of answers apart.
    answers: usize,
    has_seen_tools: bool,
}

/// Where a request stands, in which conversation.
#[derive(PartialEq)]
struct Place {
    /// Of what the user said before the model first spoke.
    opening: blake3::Hash,
    length: usize,
    has_tools: bool,
}

impl Script {
    pub fn new(steps: Vec<ScriptStep>, helpers: Helpers) -> Self {
        Self { steps, helpers, progress: Mutex::default() }
    }

    pub(in crate::net::gateway) fn begin_turn(&self) {
        self.progress.lock().last = None;
    }

    pub(in crate::net::gateway) fn steps_left(&self) -> usize {
        self.steps.len() - self.progress.lock().played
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
        let offered = tools(&request);
        let place = Place::of(&request, !offered.is_empty());

        // Gemini CLI asks which model to use, and asks again for half a minute if it gets no JSON.
        let wants_json = request["generationConfig"]["responseMimeType"] == "application/json";

        let mut progress = self.progress.lock();
        let is_helper = match self.helpers {
            Helpers::OfferNoTools => offered.is_empty(),
            Helpers::NeverComeFirst => false,
            Helpers::Unknown if place.has_tools => {
                if progress.last.take_if(|last| !last.has_tools).is_some() {
                    progress.played -= 1;
                }
                progress.has_seen_tools = true;
                false
            }
            Helpers::Unknown => {
                let is_reply = |step: &ScriptStep| matches!(step, ScriptStep::Reply(_));
                wants_json || progress.has_seen_tools || !self.steps.iter().all(is_reply)
            }
        };
        let is_aside = is_helper
            || Speaker::of(&head.headers, &request, provider, agents) == Speaker::Subagent;
        progress.answers += 1;
        let speech = match progress.step_for(&place, &bytes).filter(|_| !is_aside) {
            None if wants_json => Speech::Text("{}"),
            None => Speech::Text(ASIDE),
            Some(index) => {
                let speech = match self.steps.get(index).ok_or(Refusal::ScriptRanOut)? {
                    ScriptStep::Reply(text) => Speech::Text(text),
                    ScriptStep::Shell(command) => {
                        let call =
                            tool::shell(&offered, command, agents).ok_or(Refusal::NoShell)?;
                        Speech::Call(call_id(index), call)
                    }
                    ScriptStep::Tool { name, input } => {
                        Speech::Call(call_id(index), tool::named(&offered, name, &input.json()))
                    }
                };
                (progress.played, progress.last) = (index + 1, Some(place));
                speech
            }
        };
        Ok(respond(protocol, &head.uri, &request, &speech, progress.answers))
    }
}

impl Progress {
    /// None if the request belongs to another conversation.
    fn step_for(&self, place: &Place, request: &[u8]) -> Option<usize> {
        let Some(last) = &self.last else { return Some(self.played) };
        // A client that leaves the history with the provider sends nothing but the call's result.
        if memmem::find(request, call_id(self.played - 1).as_bytes()).is_some() {
            Some(self.played)
        } else if place == last {
            Some(self.played - 1)
        } else {
            (place.opening == last.opening).then_some(self.played)
        }
    }
}

impl Place {
    fn of(request: &Value, has_tools: bool) -> Self {
        let history = History::of(request);
        let opening = blake3::hash(history.opening().as_bytes());
        Self { opening, length: history.0.len(), has_tools }
    }
}

fn call_id(step: usize) -> String {
    format!("call_scripted_{}", step + 1)
}
