//! The transcript, from the agent's stream and the gateway's record.

use std::collections::BTreeSet;

use redfirst_core::diagnostic::nearest;
use redfirst_core::documents::{CallStatus, OfferedTool, ToolCall, Tools, Turn, Usage};
use redfirst_core::evidence::{
    PartKind, SessionHealth, Transcript, UnansweredReason, UnansweredTurn,
};
use redfirst_sandbox::net::gateway::{Record, Requester};

use super::calls::MergedCall;
use super::dialect::Dialect;
use super::stream::{ReplyChunk, Stream};
use super::subject::{SubjectEvidence, command};
use super::toolset::Toolset;
use crate::setup::Setup;
use crate::tools;

pub struct TranscriptBuilder<'a> {
    pub setup: &'a Setup<'a>,
    pub dialect: &'a Dialect,
    pub toolset: Option<&'a Toolset>,
    pub stream: &'a Stream,
    /// Empty with no gateway.
    pub record: Record,
}

/// A reply, with its turn and the number of reported calls before it.
type Reply = (u32, usize, String);

impl TranscriptBuilder<'_> {
    pub fn transcript(&self) -> Transcript {
        let (replies, is_preset) = (self.replies(), self.setup.is_preset());
        let placed = |MergedCall { call, place, .. }| {
            let is_earlier = |reply: &&Reply| reply.0 == call.turn && Some(reply.1) <= place;
            ToolCall { after_replies: replies.iter().filter(is_earlier).count() as u32, ..call }
        };
        let calls: Vec<_> = self.calls().into_iter().map(placed).collect();
        let mut vitals = SessionHealth { hides_hooks: true, ..SessionHealth::default() };
        let mut turns = Vec::new();
        for (message, number) in self.stream.messages.iter().zip(1..) {
            let own = replies.iter().filter(|reply| reply.0 == number).map(|reply| reply.2.clone());
            let mut turn =
                Turn { prompt: message.prompt.clone(), replies: own.collect(), ..Turn::default() };
            vitals.silences.extend(self.silence(&mut turn, number));
            turns.push(turn);
        }
        let tools = self.tools(&calls);
        for (server, _) in self.setup.conversation.mcp.iter().filter(|it| !it.1.is_empty()) {
            let is_its = |name: &String| name.starts_with(&tools::server_prefix(server));
            let is_alive =
                tools.as_ref().is_none_or(|it| it.offered.iter().any(|it| is_its(&it.name)))
                    || calls.iter().any(|it| is_its(&it.name) && it.status == CallStatus::Ok);
            if !is_alive {
                let why = "the model was offered none of its tools";
                vitals.record_failure(PartKind::Server, server, why);
            }
        }
        let requests = &self.record.requests;
        // A call's input is left out when it is very long.
        let is_unread = requests.iter().any(|it| it.calls.is_none())
            || calls.iter().any(|it| it.input.is_null());
        let first = requests.iter().find(|it| it.tools.iter().flatten().count() > 0);
        let asked = first.and_then(|it| it.model_asked.clone());
        Transcript {
            turns,
            hides_calls: requests.is_empty() || is_unread,
            tools,
            skills: is_preset.then(|| self.subject().skills(&calls)),
            tool_calls: Some(calls),
            vitals: Some(vitals),
            model: asked.or_else(|| self.setup.agent.model.clone()),
            // OpenCode's own figure is only that of the main conversation.
            usage: Usage {
                cost_usd: if is_preset { None } else { self.stream.cost_usd },
                ..Usage::default()
            },
            ..Transcript::default()
        }
    }

    pub fn subject(&self) -> SubjectEvidence<'_> {
        let briefing = self.record.contents.first_request_text.as_deref();
        SubjectEvidence { setup: self.setup, stream: self.stream, briefing }
    }

    fn replies(&self) -> Vec<Reply> {
        let (mut replies, mut last) = (Vec::<Reply>::new(), None::<&ReplyChunk>);
        for chunk in self.chunks_from_model() {
            let goes_on = last.is_some_and(|last| {
                let mut between = self.stream.calls[last.calls_before..chunk.calls_before].iter();
                (last.turn, &last.message) == (chunk.turn, &chunk.message)
                    && between.all(|it| it.is_subagent)
            });
            match replies.last_mut() {
                Some(reply) if goes_on => reply.2 += &chunk.text,
                _ => replies.push((chunk.turn, chunk.calls_before, chunk.text.clone())),
            }
            last = Some(chunk);
        }
        replies.retain(|reply| !reply.2.trim().is_empty());
        replies
    }

    /// Leaves out the program's notices and its sub-agents' words, where it mixes those in.
    fn chunks_from_model(&self) -> Vec<&ReplyChunk> {
        let notices = self.dialect.notices;
        // The part of each answer's text that no chunk has matched yet.
        let mut rests: Vec<_> =
            self.record.requests.iter().map(|it| (it.requester, &*it.text)).collect();
        let mut is_next = |speaker, text: &str| {
            let rest = rests.iter_mut().find(|it| it.0 == speaker && it.1.starts_with(text));
            rest.map(|rest| rest.1 = &rest.1[text.len()..]).is_some()
        };
        let is_models = |chunk: &&ReplyChunk| {
            notices.is_empty()
                || is_next(Requester::Unmarked, &chunk.text)
                || !(is_next(Requester::Subagent, &chunk.text)
                    || chunk.is_during_call
                    || notices.iter().any(|start| chunk.text.starts_with(start)))
        };
        self.stream.chunks.iter().filter(is_models).collect()
    }

    /// Explains a slash command that the model never answered. A built-in command's output is not a
    /// reply.
    fn silence(&self, turn: &mut Turn, number: u32) -> Option<UnansweredTurn> {
        let (name, known) = (command(&turn.prompt)?, self.stream.commands.as_ref()?);
        let names = || known.iter().map(|it| it.trim_start_matches('/'));
        let start = |at: u32| self.stream.messages.get(at as usize).map(|it| it.requests_before);
        let has_requests = start(number - 1) < start(number).or(Some(self.record.requests.len()));
        let (why, said) = if names().all(|it| it != name) {
            let meant = nearest(name, names()).map(|it| format!("/{it}"));
            (UnansweredReason::UnknownCommand, meant.unwrap_or_default())
        } else if self.setup.gateway.is_some() && !has_requests {
            (UnansweredReason::OwnCommand, std::mem::take(&mut turn.replies).join("\n"))
        } else {
            return None;
        };
        Some(UnansweredTurn { turn: number, why, said })
    }

    /// None if the gateway saw no list of tools.
    fn tools(&self, calls: &[ToolCall]) -> Option<Tools> {
        let mut lists = self.record.requests.iter().filter_map(|it| it.tools.as_ref()).peekable();
        lists.peek()?;
        let names: BTreeSet<_> = lists.flatten().map(|own| self.canonical_name(own)).collect();
        let offered = |name: String| {
            let neutral_names = match calls.iter().find(|call| call.name == name) {
                Some(call) => call.neutral_names.clone(),
                None => tools::neutral_names(tools::role(&name, &self.setup.profiles)),
            };
            OfferedTool { name, neutral_names }
        };
        // An unknown agent still offers the tools that we would refuse it.
        let is_usable = |tool: &OfferedTool| {
            self.setup.is_preset()
                || self.toolset.is_none_or(|it| it.allows(&tool.name, &tool.neutral_names))
        };
        Some(Tools {
            offered: names.into_iter().map(offered).filter(is_usable).collect(),
            unlisted: Vec::new(),
        })
    }
}
