//! The Agent Client Protocol gives only a sketch: titles in place of calls, and text in unmarked
//! pieces. What other agents report themselves is then worked out from the gateway's record.

use std::collections::{BTreeSet, HashSet};

use redfirst_core::documents::{OfferedTool, ToolCall, Tools};
use redfirst_core::evidence::{PartKind, Transcript, UnansweredReason, UnansweredTurn};
use redfirst_core::model::TrialError;
use redfirst_core::suite::AgentProfiles;
use redfirst_sandbox::net::gateway::Record;

use super::timeline::{offers_tools, steps};
use super::work::Frame;
use crate::acp::Toolset;
use crate::mock::MockRecord;
use crate::tools;

/// The part of such an account that has no place in a `Transcript`.
#[derive(Clone)]
pub struct Sketch {
    pub(crate) chunks: Vec<Chunk>,
    /// The prefixes of the program's own notices, which it sends like replies.
    pub(crate) notices: &'static [&'static str],
    /// The turns whose prompt is one of the program's slash commands.
    pub(crate) commands: Vec<u32>,
    /// The indexes of the calls that the agent has not reported as ended.
    pub(crate) open_calls: HashSet<usize>,
    /// Those of the calls that it announced and never began.
    pub(crate) unstarted_calls: HashSet<usize>,
    /// Whether the last call has ended, and only its result will show how.
    pub(crate) awaits_result: bool,
    pub(crate) toolset: Option<Toolset>,
    /// Finds a call that failed because this machine lacks a program.
    pub(crate) unusable: fn(&[ToolCall]) -> Option<TrialError>,
}

/// A piece of text that the agent sent as a part of a reply.
#[derive(Clone, Default)]
pub struct Chunk {
    pub turn: u32,
    pub text: String,
    pub message: Option<String>,
    /// How many calls the agent had reported by then.
    pub calls_before: usize,
    /// Whether the main conversation was waiting for a call.
    pub is_during_call: bool,
    /// By `now_us`.
    pub read_us: u64,
}

impl Sketch {
    /// Adds the model, the tools on offer, and the commands that never reached the model.
    pub(super) fn add_requests(&self, joined: &mut Transcript, record: &Record, frame: Frame<'_>) {
        let first = record.requests.iter().find(|it| offers_tools(it));
        joined.model = first.and_then(|it| it.model_asked.clone()).or(joined.model.take());
        joined.tools = offered_tools(record, joined.calls(), frame.all);
        let asked: HashSet<_> = steps(record, frame.sent_us).iter().map(|it| it.turn).collect();
        for (turn, number) in joined.turns.iter_mut().zip(1..) {
            if self.commands.contains(&number) && !asked.contains(&number) {
                let said = std::mem::take(&mut turn.replies).join("\n");
                let silence =
                    UnansweredTurn { turn: number, why: UnansweredReason::OwnCommand, said };
                joined.vitals.get_or_insert_default().silences.push(silence);
            }
        }
    }

    /// Holds the calls and tools, under their final names, to what the scenario gave the agent.
    pub(super) fn check_tools(&self, joined: &mut Transcript, mocks: &MockRecord, is_preset: bool) {
        if let Some(tools) = &mut joined.tools {
            // An unknown agent still offers the tools that we would refuse it.
            if let Some(toolset) = self.toolset.as_ref().filter(|_| !is_preset) {
                tools.offered.retain(|tool| toolset.allows(&tool.name, &tool.neutral_names));
            }
            for server in mocks.unoffered_servers(tools) {
                let why = "the model was offered none of its tools";
                joined.vitals.get_or_insert_default().record_failure(PartKind::Server, server, why);
            }
        }
        let breach = || self.toolset.as_ref()?.enforce(joined.calls()).err();
        let found = (self.unusable)(joined.calls()).or_else(breach);
        joined.error = joined.error.take().or(found);
    }
}

/// None if the gateway saw no list of tools.
fn offered_tools(record: &Record, calls: &[ToolCall], all: &AgentProfiles) -> Option<Tools> {
    let mut lists = record.requests.iter().filter_map(|it| it.tools.as_ref()).peekable();
    lists.peek()?;
    let offered = |name: &String| {
        let neutral_names = match calls.iter().find(|call| call.name == *name) {
            Some(call) => call.neutral_names.clone(),
            None => tools::neutral_names(tools::role(name, all)),
        };
        OfferedTool { name: name.clone(), neutral_names }
    };
    let names: BTreeSet<_> = lists.flatten().collect();
    Some(Tools { offered: names.into_iter().map(offered).collect(), unlisted: Vec::new() })
}
