//! An ACP agent's own account of the conversation.

use std::collections::HashMap;

use itertools::Itertools;
use redfirst_core::diagnostic::nearest;
use redfirst_core::documents::{ToolCall, Turn, Usage};
use redfirst_core::evidence::{SessionHealth, Transcript, UnansweredReason, UnansweredTurn};

use super::calls;
use super::dialect::Dialect;
use super::stream::{ReportedCall, Stream};
use super::subject::{SubjectEvidence, command};
use super::toolset::Toolset;
use crate::join::{Sketch, apply_result, bare_id};
use crate::setup::Setup;

pub struct Account<'a> {
    pub setup: &'a Setup<'a>,
    pub dialect: &'a Dialect,
    pub stream: &'a Stream,
}

impl Account<'_> {
    /// It has no replies, since those are made from the sketch. `briefing` is the text of the first
    /// request, if a gateway saw one.
    pub fn transcript(&self, briefing: Option<&str>) -> Transcript {
        let Self { setup, stream, .. } = *self;
        let turn = |prompt: &String| Turn { prompt: prompt.clone(), ..Turn::default() };
        let subject = SubjectEvidence { setup, stream, briefing };
        let silences = self.unknown_commands();
        Transcript {
            turns: stream.prompts.iter().map(turn).collect(),
            tool_calls: Some(self.calls()),
            call_ids: stream.calls.iter().map(|it| it.call.tool_call_id.0.to_string()).collect(),
            // The protocol does not oblige an agent to report a call.
            hides_calls: true,
            skills: setup.is_preset().then(|| subject.skills()),
            vitals: Some(SessionHealth { hides_hooks: true, silences, ..SessionHealth::default() }),
            model: setup.agent.model.clone(),
            usage: self.usage(),
            ..Transcript::default()
        }
    }

    pub fn usage(&self) -> Usage {
        // OpenCode's own figure is only that of the main conversation.
        let cost_usd = if self.setup.is_preset() { None } else { self.stream.cost_usd };
        Usage { cost_usd, ..Usage::default() }
    }

    pub fn sketch(&self, toolset: Option<&Toolset>) -> Sketch {
        let Self { setup, dialect, stream } = *self;
        let chunks = stream.chunks.iter();
        let chunks = chunks.filter(|it| it.message.iter().all(|id| !stream.summaries.contains(id)));
        let known = self.commands().filter(|(name, _)| self.own_commands().contains(name));
        // An unknown agent may run a call without saying so.
        let is_unstarted = |it: &ReportedCall| setup.is_preset() && !it.has_run && !it.is_denied;
        Sketch {
            chunks: chunks.cloned().collect(),
            notices: dialect.notices,
            commands: known.map(|(_, turn)| turn).collect(),
            open_calls: stream.calls.iter().positions(|it| !it.has_ended()).collect(),
            unstarted_calls: stream.calls.iter().positions(is_unstarted).collect(),
            awaits_result: stream.calls.last().is_some_and(|it| calls::awaits_result(it, setup)),
            toolset: toolset.cloned(),
            unusable: dialect.unusable,
        }
    }

    fn calls(&self) -> Vec<ToolCall> {
        let read = self.dialect.recorded_results.filter(|_| self.setup.gateway.is_none());
        let recorded = read.map(|read| read(&self.setup.config)).unwrap_or_default();
        let recorded: HashMap<_, _> = recorded.iter().map(|it| (bare_id(&it.id), it)).collect();
        let mut all = Vec::new();
        for reported in &self.stream.calls {
            let mut call = calls::read(reported, self.setup);
            if let Some(result) = recorded.get(bare_id(&reported.call.tool_call_id.0)) {
                call.input = result.input.clone();
                apply_result(&mut call, result);
            }
            all.push(call);
        }
        all
    }

    /// The slash command of each prompt that has one, with its turn.
    fn commands(&self) -> impl Iterator<Item = (&str, u32)> {
        self.stream.prompts.iter().zip(1..).filter_map(|(it, turn)| Some((command(it)?, turn)))
    }

    fn own_commands(&self) -> impl Iterator<Item = &str> {
        self.stream.commands.iter().flatten().map(|it| it.trim_start_matches('/'))
    }

    fn unknown_commands(&self) -> Vec<UnansweredTurn> {
        let is_unknown = |(name, _): &(&str, u32)| {
            self.stream.commands.is_some() && !self.own_commands().contains(name)
        };
        let silence = |(name, turn)| {
            let meant = nearest(name, self.own_commands()).map(|it| format!("/{it}"));
            let said = meant.unwrap_or_default();
            UnansweredTurn { turn, why: UnansweredReason::UnknownCommand, said }
        };
        self.commands().filter(is_unknown).map(silence).collect()
    }
}
