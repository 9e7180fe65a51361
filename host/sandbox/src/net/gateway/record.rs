//! What the gateway saw of one trial. It holds no bodies, and is not yet redacted.

use hyper::HeaderMap;
use redfirst_core::documents::ModelCall;
use redfirst_core::suite::{AgentProfiles, Provider, SubagentMark};
use serde_json::Value;

use super::offer::tools;
use super::overheard::Overheard;
use super::refusal::Refusal;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// Each request for an answer from the model, in the order of arrival.
    pub requests: Vec<Exchange>,

    /// How many steps of a script were never played.
    pub steps_left: Option<usize>,
    /// Empty unless the gateway was told to overhear.
    pub overheard: Overheard,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    pub turn: u32,
    pub speaker: Speaker,
    pub model_asked: Option<String>,
    pub model_answering: Option<String>,
    /// None if no response began.
    pub status: Option<u16>,
    pub ending: Ending,
    pub usage: Usage,
    pub count: Count,
    /// None if the request could not be read. An agent may hold more tools back until asked.
    pub tools: Option<Vec<String>>,
    /// None if a part of the answer could not be read.
    pub calls: Option<Vec<ModelCall>>,
    /// If the request was overheard, the index of its conversation's opening.
    pub conversation: Option<usize>,
    /// If so, what the model said.
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Speaker {
    /// The main conversation, a helper, a program in the agent's shell, or a sub-agent of an agent
    /// that does not mark them.
    #[default]
    Unmarked,
    Subagent,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ending {
    Answered,
    /// The agent hung up, or is still waiting.
    #[default]
    Cut,
    /// With the provider's words, which may come in a stream that began well.
    Failed(String),
    Refused(Refusal),
}

/// Token counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Includes `cached` and `written`.
    pub input: u64,
    pub cached: u64,
    /// Written to the cache. Includes `written_for_an_hour`.
    pub written: u64,
    pub written_for_an_hour: u64,
    /// Includes reasoning.
    pub output: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Count {
    #[default]
    Reported,
    /// The provider gave no final figures, so those that are missing come from the text's length.
    Estimated,
}

impl Speaker {
    /// Any agent's mark counts, since a command agent may start any program.
    pub(super) fn of(
        headers: &HeaderMap,
        request: &Value,
        provider: Provider,
        agents: &AgentProfiles,
    ) -> Self {
        let is_marked = agents.iter().filter_map(|it| it.subagent_mark).any(|mark| match mark {
            SubagentMark::Header(name) => headers.contains_key(name),
            SubagentMark::HeaderValue(name, value) => {
                headers.get(name).is_some_and(|it| it == value)
            }
            SubagentMark::Tool(api, name) => {
                api == provider && tools(request).iter().any(|it| it.name == name)
            }
        });
        if is_marked { Self::Subagent } else { Self::Unmarked }
    }
}

impl Usage {
    pub(super) fn join(self, other: Self, both: fn(u64, u64) -> u64) -> Self {
        Self {
            input: both(self.input, other.input),
            cached: both(self.cached, other.cached),
            written: both(self.written, other.written),
            written_for_an_hour: both(self.written_for_an_hour, other.written_for_an_hour),
            output: both(self.output, other.output),
        }
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| sum.join(part, u64::saturating_add))
    }
}
