//! Gives a mock's tools the names that the scenario wrote, whatever the agent's program made of
//! them. Where a spelling fits several tools, the mocks' own log decides.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, OfferedTool, ToolCall, Tools};
use redfirst_core::evidence::Transcript;
use redfirst_core::model::{TrialError, trial_error};
use redfirst_core::suite::{AgentProfile, MockServer, could_spell};

use super::log::{self, LoggedCall};
use crate::Conversation;

/// No program shortens a name of this length.
const SHORT_NAME: usize = 63;

type Mocks = BTreeMap<String, MockServer>;

pub fn full_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

/// A conversation's mocks, and the calls that they have logged.
#[derive(Clone, Debug, Default)]
pub struct MockRecord {
    mocks: Mocks,
    log: Vec<LoggedCall>,
    is_scripted: bool,
}

impl MockRecord {
    pub fn read(conversation: &Conversation<'_>) -> Self {
        let log = if conversation.mcp.is_empty() { Vec::new() } else { log::read(conversation) };
        Self { mocks: conversation.mcp.clone(), log, is_scripted: conversation.script.is_some() }
    }

    /// The mocks that were never called, and of whose tools the model was offered none.
    pub fn unoffered_servers(&self, tools: &Tools) -> Vec<&str> {
        let is_unoffered = |(server, mock): &(&String, &MockServer)| {
            let mut pairs = tools.offered.iter().cartesian_product(mock.keys());
            !mock.is_empty()
                && !pairs.any(|(own, tool)| could_spell(&own.name, server, tool))
                && self.log.iter().all(|logged| logged.server != **server)
        };
        self.mocks.iter().filter(is_unoffered).map(|(server, _)| server.as_str()).collect()
    }

    /// Renames the calls and the offered tools. Two tools that cannot be told apart are an error,
    /// and a logged call that the transcript lacks sets `hides_calls`.
    pub fn restore_names(&self, transcript: &mut Transcript, profile: &AgentProfile) {
        let Self { mocks, log, is_scripted } = self;
        if mocks.is_empty() {
            return;
        }
        let offered = transcript.tools.iter().flat_map(|tools| &tools.offered);
        let offered: BTreeSet<_> = offered.map(|tool| tool.name.clone()).collect();
        let names = offered.iter().chain(transcript.calls().iter().map(|call| &call.name));
        let mut spellings =
            Spellings::new(names.filter(|name| profile.role(name).is_none()), mocks);
        spellings.eliminate(&offered);
        let calls = transcript.tool_calls.as_deref_mut().unwrap_or_default();
        transcript.hides_calls |= !spellings.match_log(calls, log);
        spellings.eliminate(&offered);

        let mut error = None;
        for call in calls {
            match spellings.tools(&call.name) {
                [] => {}
                [tool] => {
                    let was_missed =
                        *is_scripted && call.rejected && call.status == CallStatus::Failed;
                    if was_missed && is_hard_to_spell(tool, mocks) {
                        error.get_or_insert_with(|| out_of_reach(tool));
                    }
                    call.name.clone_from(tool);
                    call.neutral_names.clear();
                }
                several => drop(error.get_or_insert_with(|| spelt_alike(several))),
            }
        }
        if let Some(Tools { offered: tools, .. }) = &mut transcript.tools {
            let mut renamed = Vec::new();
            for tool in tools.drain(..) {
                let meant = spellings.tools(&tool.name);
                let fits = |own: &&String| spellings.tools(own).iter().any(|it| meant.contains(it));
                // With fewer names than tools, one tool hid another, and nothing shows which.
                if meant.len() > 1 && offered.iter().filter(fits).count() < meant.len() {
                    error.get_or_insert_with(|| spelt_alike(meant));
                }
                let named =
                    |name: &String| OfferedTool { name: name.clone(), ..Default::default() };
                renamed.extend(meant.iter().map(named).chain(meant.is_empty().then_some(tool)));
            }
            tools.extend(renamed.into_iter().unique_by(|tool| tool.name.clone()));
        }
        transcript.error = transcript.error.take().or(error);
    }
}

/// Each of the agent's names, with the full names of the mocks' tools that it may stand for.
struct Spellings(BTreeMap<String, Vec<String>>);

impl Spellings {
    fn new<'a>(names: impl Iterator<Item = &'a String>, mocks: &Mocks) -> Self {
        Self(names.unique().map(|own| (own.clone(), fitting_tools(own, mocks))).collect())
    }

    fn tools(&self, own: &str) -> &[String] {
        self.0.get(own).map_or(&[], Vec::as_slice)
    }

    /// A program offers each tool once, so a tool that one name must mean is not meant by another.
    fn eliminate(&mut self, offered: &BTreeSet<String>) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            let settled =
                offered.iter().filter_map(|own| self.tools(own).iter().exactly_one().ok());
            let taken: BTreeSet<_> = settled.cloned().collect();
            for (own, tools) in &mut self.0 {
                let free = tools.iter().filter(|tool| !taken.contains(*tool)).count();
                if offered.contains(own) && (1..tools.len()).contains(&free) {
                    tools.retain(|tool| !taken.contains(tool));
                    has_changed = true;
                }
            }
        }
    }

    /// Pairs calls with the log's, the surest pairs first, and learns what each paired name means.
    /// Returns whether every logged call found its pair.
    fn match_log(&mut self, calls: &[ToolCall], log: &[LoggedCall]) -> bool {
        let mut left = log.iter().map(|it| (full_name(&it.server, &it.tool), it)).collect_vec();
        let mut unpaired = calls.iter().filter(|call| !call.rejected).collect_vec();
        for pairing in [Pairing::Settled, Pairing::Whole, Pairing::Partial, Pairing::Unknown] {
            unpaired.retain(|call| {
                let Some(tools) = self.0.get_mut(&call.name) else { return false };
                let is_pair = |(tool, logged): &(String, &LoggedCall)| {
                    pairing.holds(call, tools, tool, logged)
                };
                let Some(at) = left.iter().position(is_pair) else { return true };
                *tools = vec![left.remove(at).0];
                false
            });
        }
        left.is_empty()
    }
}

/// A reason to take a call for one that a mock logged.
#[derive(Clone, Copy)]
enum Pairing {
    /// Its name fits only that tool.
    Settled,
    /// Its name fits, and it has the same arguments and answer.
    Whole,
    /// Its name fits, and it has one of those. A hook can change either.
    Partial,
    /// Its name is in no form that we know, but it has a word of the tool's, and one of those.
    Unknown,
}

impl Pairing {
    fn holds(self, call: &ToolCall, tools: &[String], tool: &String, logged: &LoggedCall) -> bool {
        let has_arguments = || *call.rewritten.as_ref().unwrap_or(&call.input) == logged.arguments;
        let has_answer = || !logged.answer.is_empty() && call.output.contains(&logged.answer);
        match self {
            Self::Settled => tools == std::slice::from_ref(tool),
            Self::Whole => tools.contains(tool) && has_arguments() && has_answer(),
            Self::Partial => tools.contains(tool) && (has_arguments() || has_answer()),
            Self::Unknown => {
                let words = logged.tool.split(|one: char| !one.is_ascii_alphanumeric());
                let word = words.max_by_key(|word| word.len()).unwrap_or_default();
                tools.is_empty()
                    && call.neutral_names.is_empty()
                    && call.name.contains(word)
                    && (has_arguments() || has_answer())
            }
        }
    }
}

fn fitting_tools(own: &str, mocks: &Mocks) -> Vec<String> {
    let all = mocks.iter().flat_map(|(server, mock)| mock.keys().map(move |tool| (server, tool)));
    let fitting = all.filter(|(server, tool)| could_spell(own, server, tool));
    fitting.map(|(server, tool)| full_name(server, tool)).collect()
}

/// Whether a program may give the tool a name that a script cannot work out.
fn is_hard_to_spell(tool: &str, mocks: &Mocks) -> bool {
    let plainest = tool.replace(|one: char| !one.is_ascii_alphanumeric(), "_");
    tool.len() > SHORT_NAME || !tool.is_ascii() || fitting_tools(&plainest, mocks).len() > 1
}

fn spelt_alike(tools: &[String]) -> TrialError {
    trial_error!(
        Harness,
        "this agent spells {} alike, and nothing shows which it meant; rename one in `mcp`",
        tools.join(" and ")
    )
}

fn out_of_reach(tool: &str) -> TrialError {
    trial_error!(
        Script,
        "this agent turned down the script's call of {tool}; check its `input`, or give the tool \
         a short, plain name that is unlike the others in `mcp`"
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `calls` are the agent's names, with `!` after one that was denied. `logged` are the tools
    /// that the mock `db` served.
    fn restored(tools: &str, offered: &str, calls: &str, logged: &str) -> Transcript {
        let mock = tools.split(' ').map(|tool| (tool.into(), Default::default())).collect();
        let offer = |name: &str| OfferedTool { name: name.into(), ..Default::default() };
        let call = |name: &str| ToolCall {
            name: name.trim_end_matches('!').into(),
            rejected: name.ends_with('!'),
            input: json!({}),
            ..ToolCall::default()
        };
        let entry = |tool: &str| LoggedCall {
            server: "db".into(),
            tool: tool.into(),
            arguments: json!({}),
            answer: "done".into(),
        };
        let offered = offered.split(' ').map(offer).collect();
        let mut transcript = Transcript {
            tools: Some(Tools { offered, ..Tools::default() }),
            tool_calls: Some(calls.split_whitespace().map(call).collect()),
            ..Transcript::default()
        };
        let log = logged.split_whitespace().map(entry).collect_vec();
        let mocks = Mocks::from([("db".into(), mock)]);
        MockRecord { mocks, log, is_scripted: false }
            .restore_names(&mut transcript, &AgentProfile::UNKNOWN);
        transcript
    }

    #[test]
    fn calls_and_tools_get_the_scenarios_names() {
        let hashed = "mcp__db__a_b_7f7f623111dd mcp__db__a_b_abd697135333";
        for (tools, offered, calls, logged, named, listed) in [
            ("a.b", "bash db-a-b", "db-a-b bash db-a-b!", "a.b", "a.b bash a.b", "bash a.b"),
            ("a-b a_b", "db_a-b db_a_b", "db_a_b! db_a-b!", "", "a_b a-b", "a-b a_b"),
            ("a.b a_b", "db_a_b", "db_a_b! db_a_b", "a.b", "a.b a.b", "a.b"),
            ("a-b a.b", hashed, hashed, "a.b a-b", "a.b a-b", "a.b a-b"),
            ("a-b a.b", hashed, "", "", "", "a-b a.b"),
            ("größe", "db-xn--gre-6ka8i", "db-xn--gre-6ka8i", "größe", "größe", "größe"),
        ] {
            let it = restored(tools, offered, calls, logged);
            let called = it.calls().iter().map(|call| &call.name).join(" ");
            let had = it.tools.iter().flat_map(|it| &it.offered).map(|it| &it.name).join(" ");
            assert_eq!([called, had].map(|it| it.replace("mcp__db__", "")), [named, listed]);
            assert_eq!((it.error, it.hides_calls), (None, false), "{offered}");
        }
    }

    #[test]
    fn tools_that_nothing_tells_apart_are_an_error() {
        for calls in ["", "db_a_b!"] {
            let error = restored("a.b a_b", "db_a_b", calls, "").error.unwrap();
            assert!(error.message.contains("mcp__db__a.b and mcp__db__a_b"), "{error:?}");
        }
    }

    #[test]
    fn a_logged_call_that_the_agent_left_out_is_noted() {
        assert!(restored("ask", "db_ask", "db_ask", "ask ask").hides_calls);
        assert!(restored("ask", "db_ask", "db_ask!", "ask").hides_calls);
    }
}
