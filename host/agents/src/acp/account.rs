//! The transcript, from the agent's stream and the gateway's record.

use std::collections::BTreeSet;

use redfirst_core::diagnostic::nearest;
use redfirst_core::documents::{CallStatus, OfferedTool, ToolCall, Tools, Turn, Usage};
use redfirst_core::evidence::{Part, Silence, Transcript, Unheard, Vitals};
use redfirst_sandbox::net::gateway::{Exchange, Record, Speaker};

use super::calls::{Merged, Sources};
use super::dialect::Dialect;
use super::stream::{Piece, Stream};
use super::subject::{Loading, command};
use super::toolset::Toolset;
use crate::setup::Setup;
use crate::tools;

pub struct Account<'a> {
    pub setup: &'a Setup<'a>,
    pub dialect: &'a Dialect,
    pub toolset: Option<&'a Toolset>,
    pub stream: &'a Stream,
    /// Empty with no gateway.
    pub record: Record,
}

/// A reply, with its turn and the number of reported calls before it.
type Reply = (u32, usize, String);

impl Account<'_> {
    /// As `mcp__SERVER__TOOL`.
    fn mocks(&self) -> Vec<String> {
        let servers = self.setup.conversation.mcp.iter();
        servers
            .flat_map(|(server, mock)| {
                mock.keys().map(move |tool| tools::server_prefix(server) + tool)
            })
            .collect()
    }

    pub fn with_sources<T>(&self, read: impl FnOnce(Sources<'_>) -> T) -> T {
        let recorded = self.dialect.recorded_results.filter(|_| self.setup.gateway.is_none());
        let recorded = recorded.map(|read| read(&self.setup.config));
        read(Sources {
            stream: self.stream,
            record: &self.record,
            results: recorded.as_ref().unwrap_or(&self.record.overheard.results),
            mocks: &self.mocks(),
            profiles: &self.setup.profiles,
            is_preset: self.setup.agent.kind.profile().is_preset,
        })
    }

    pub fn loading(&self) -> Loading<'_> {
        let briefing = self.record.overheard.briefing.as_deref();
        Loading { staged: &self.setup.staged, stream: self.stream, briefing }
    }

    pub fn transcript(&self) -> Transcript {
        let (replies, is_preset) = (self.replies(), self.setup.agent.kind.profile().is_preset);
        let placed = |Merged { call, place, .. }| {
            let is_earlier = |reply: &&Reply| reply.0 == call.turn && Some(reply.1) <= place;
            ToolCall { after_replies: replies.iter().filter(is_earlier).count() as u32, ..call }
        };
        let calls: Vec<_> = self.with_sources(|it| it.merged()).into_iter().map(placed).collect();
        let mut vitals = Vitals { hides_hooks: true, ..Vitals::default() };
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
            let is_offered =
                tools.as_ref().is_none_or(|it| it.offered.iter().any(|it| is_its(&it.name)));
            if !is_offered
                && calls.iter().all(|it| !is_its(&it.name) || it.status != CallStatus::Ok)
            {
                vitals.note_dead(Part::Server, server, "the model was offered none of its tools");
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
            skills: is_preset.then(|| self.loading().skills(&calls, &self.setup.profiles)),
            tool_calls: Some(calls),
            vitals: Some(vitals),
            model: asked.or_else(|| self.setup.agent.model.clone()),
            // OpenCode's own figure is only that of the main conversation.
            usage: Usage {
                cost_usd: self.stream.cost_usd.filter(|_| !is_preset),
                ..Usage::default()
            },
            ..Transcript::default()
        }
    }

    fn requests_of(&self, turn: u32) -> &[Exchange] {
        let start =
            |turn: u32| self.stream.messages.get(turn as usize - 1).map(|it| it.requests_before);
        let all = &self.record.requests;
        all.get(start(turn).unwrap_or(0)..start(turn + 1).unwrap_or(all.len())).unwrap_or_default()
    }

    fn replies(&self) -> Vec<Reply> {
        let (mut replies, mut last) = (Vec::<Reply>::new(), None::<&Piece>);
        for piece in self.models_pieces() {
            let goes_on = last.is_some_and(|last| {
                let mut between = self.stream.calls[last.calls_before..piece.calls_before].iter();
                (last.turn, &last.message) == (piece.turn, &piece.message)
                    && between.all(|it| it.is_subagent)
            });
            match replies.last_mut().filter(|_| goes_on) {
                Some(reply) => reply.2 += &piece.text,
                None => replies.push((piece.turn, piece.calls_before, piece.text.clone())),
            }
            last = Some(piece);
        }
        replies.retain(|reply| !reply.2.trim().is_empty());
        replies
    }

    /// Leaves out the program's notices and its sub-agents' words, where it mixes those in.
    fn models_pieces(&self) -> Vec<&Piece> {
        let notices = self.dialect.notices;
        // What is still to be heard of each answer.
        let mut rests: Vec<_> =
            self.record.requests.iter().map(|it| (it.speaker, &*it.text)).collect();
        let mut is_next = |speaker, text: &str| {
            let rest = rests.iter_mut().find(|it| it.0 == speaker && it.1.starts_with(text));
            rest.map(|rest| rest.1 = &rest.1[text.len()..]).is_some()
        };
        let is_models = |piece: &&Piece| {
            notices.is_empty()
                || is_next(Speaker::Unmarked, &piece.text)
                || !(is_next(Speaker::Subagent, &piece.text)
                    || piece.is_amid_call
                    || notices.iter().any(|start| piece.text.starts_with(start)))
        };
        self.stream.pieces.iter().filter(is_models).collect()
    }

    /// What a command of the program's own prints is no reply.
    fn silence(&self, turn: &mut Turn, number: u32) -> Option<Silence> {
        let (name, known) = (command(&turn.prompt)?, self.stream.commands.as_ref()?);
        let names = || known.iter().map(|it| it.trim_start_matches('/'));
        let (why, said) = if names().all(|it| it != name) {
            (
                Unheard::UnknownCommand,
                nearest(name, names()).map(|it| format!("/{it}")).unwrap_or_default(),
            )
        } else if self.setup.gateway.is_some() && self.requests_of(number).is_empty() {
            (Unheard::OwnCommand, std::mem::take(&mut turn.replies).join("\n"))
        } else {
            return None;
        };
        Some(Silence { turn: number, why, said })
    }

    /// None if no request says.
    fn tools(&self, calls: &[ToolCall]) -> Option<Tools> {
        let mut lists = self.record.requests.iter().filter_map(|it| it.tools.as_ref()).peekable();
        lists.peek()?;
        let names: BTreeSet<_> =
            self.with_sources(|it| lists.flatten().map(|own| it.common_name(own)).collect());
        let offered = |name: String| {
            let made =
                calls.iter().find(|call| call.name == name).map(|it| it.neutral_names.clone());
            OfferedTool {
                neutral_names: made.unwrap_or_else(|| {
                    tools::neutral_names(tools::role(&name, &self.setup.profiles))
                }),
                name,
            }
        };
        // An agent that we do not know still offers what it would be refused.
        let toolset = self.toolset.filter(|_| !self.setup.agent.kind.profile().is_preset);
        let is_usable = |tool: &OfferedTool| {
            toolset.is_none_or(|it| it.allows(&tool.name, &tool.neutral_names))
        };
        Some(Tools {
            offered: names.into_iter().map(offered).filter(is_usable).collect(),
            unlisted: Vec::new(),
        })
    }
}
