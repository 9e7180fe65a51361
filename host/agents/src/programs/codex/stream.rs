//! What `codex exec --json` leaves after each turn, read into a transcript. No I/O.

use std::collections::HashMap;

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, HookOutcome, SkillUse, Skills, ToolCall, Turn, Usage};
use redfirst_core::evidence::{
    PartKind, SessionHealth, Transcript, UnansweredReason, UnansweredTurn, is_silent,
};
use redfirst_core::model::{Cause, LenientJson, TrialError};
use redfirst_core::suite::{Price, Tokens};
use regex::regex;

use super::activity::{Activity, IdentifiedCall};
use super::calls;
use super::hooks::HookRecord;
use super::refusals;
use super::rollout::{self, Rollouts};
use super::skills::{self, ListedSkill};
use crate::failure;
use crate::reading::events;
use crate::reading::models::ModelTracker;

const LOGIN: &str = "set CODEX_API_KEY or, for a subscription, run `codex login` and set \
                     CODEX_HOME to the folder that holds its auth.json";

#[derive(Clone, Copy, Debug, Default)]
pub struct TurnOutput<'a> {
    pub stdout: &'a str,
    pub stderr: &'a str,
    /// Each rollout file's name, and the lines that it gained in this turn.
    pub rollouts: &'a [(String, String)],
    pub hooks: &'a [HookRecord],
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEnd {
    Completed,
    Failed(TrialError),
    /// The stream stops short.
    Missing,
}

#[derive(Clone, Debug, Default)]
pub struct Stream {
    turns: Vec<Turn>,
    pub(super) calls: Vec<ToolCall>,
    call_ids: Vec<String>,
    used: Vec<SkillUse>,
    pub(super) thread: Option<String>,
    pub(super) vitals: SessionHealth,
    price: Option<Price>,
    rollouts: Rollouts,
    /// The skills to assume when there is no rollout to list them.
    assumed: Vec<ListedSkill>,
    /// A running total across resumes, without sub-agents.
    tokens: Tokens,
    cut_short: bool,
    hides_calls: bool,
    models: ModelTracker,
    /// The model to which Codex says this turn's requests were rerouted.
    rerouted: Option<String>,
}

impl Stream {
    pub(super) fn new(assumed: Vec<ListedSkill>, price: Option<Price>) -> Self {
        Self { assumed, price, ..Self::default() }
    }

    pub fn read_turn(&mut self, prompt: &str, output: TurnOutput<'_>) -> TurnEnd {
        let mut turn = Turn { prompt: prompt.into(), ..Turn::default() };
        self.rerouted = None;
        let (streamed, mut end) = self.read_stdout(output.stdout, &mut turn.replies);
        self.cut_short |= end == TurnEnd::Missing;
        let mut activity = self.rollouts.read(output.rollouts).unwrap_or_else(|error| {
            end.fail(error);
            Activity::default()
        });
        if let Some(said) = &activity.subagent_error {
            end.fail(reported(said));
        }
        if self.listed().is_none() {
            let known = |name: &&str| self.assumed.iter().any(|skill| skill.name == *name);
            activity.typed_skills =
                skills::mentioned(prompt).filter(known).map(Into::into).collect();
        }
        let typed_skills = std::mem::take(&mut activity.typed_skills);
        let mut effects = std::mem::take(&mut activity.effects);
        let at_work = activity.working_subagents().map(|name| format!("the sub-agent {name}"));
        self.vitals.background_killed.extend(at_work);
        let mut merged = merge(activity.into_calls(), streamed);
        self.hides_calls |= !refusals::add_those_of_scripts(&mut merged, output.stderr);
        let (ids, mut calls): (Vec<_>, Vec<_>) =
            merged.into_iter().map(|it| (it.id, it.call)).unzip();
        calls.iter_mut().for_each(refusals::mark_if_rejected);
        if let Some(asked) = self.rollouts.model.as_deref() {
            self.models.ask(asked);
            let has_answer = !turn.replies.is_empty() || !calls.is_empty();
            let answering = self.rerouted.as_deref().unwrap_or(asked);
            if has_answer && let Some(changed) = self.models.answer(answering) {
                end.fail(changed);
            }
        }
        // Codex reports its own sandbox's faults and refusals as ordinary failures, and exits 0.
        let has_own_sandbox = self.rollouts.has_own_sandbox;
        for call in calls.iter_mut().filter(|it| has_own_sandbox && it.status == CallStatus::Failed)
        {
            if let Some(said) = calls::sandbox_error(&call.output) {
                let message = format!(
                    "Codex's own sandbox cannot start here: {said}; leave out `--sandbox none`"
                );
                end.fail(TrialError::new(Cause::Harness, message));
            }
            if calls::was_stopped_by_sandbox(&call.output) {
                call.status = CallStatus::Denied;
            }
        }
        let (number, position) = (self.turn_count() + 1, self.calls.len() as u32);
        let status = CallStatus::Ok;
        let typed = SkillUse { turn: number, position, typed: true, status, ..SkillUse::default() };
        let named = |name| SkillUse { name, ..typed.clone() };
        self.used.extend(typed_skills.into_iter().map(named));
        let unfinished = calls.iter().filter(|call| call.status == CallStatus::Unfinished);
        self.vitals.background_killed.extend(unfinished.filter_map(calls::script).map(Into::into));
        effects.was_answered |= !turn.replies.is_empty() || !calls.is_empty();
        for call in calls {
            let after_replies = call.after_replies.min(turn.replies.len() as u32);
            self.calls.push(ToolCall { turn: number, after_replies, ..call });
        }
        self.call_ids.extend(ids);
        self.call_ids.resize(self.calls.len(), String::new());
        effects.record(output.hooks, number, &self.calls, &mut self.vitals);
        self.turns.push(turn);
        end
    }

    pub fn finish(self) -> Transcript {
        let loaded = self.known().iter().map(|skill| skill.name.clone()).collect();
        let spawns = |it: &&ToolCall| it.name == "spawn_agent" && it.status == CallStatus::Ok;
        Transcript {
            usage: self.usage(),
            hides_calls: self.hides_calls
                || self.calls.iter().filter(spawns).count() > self.rollouts.subagent_count(),
            call_ids: self.call_ids,
            turns: self.turns,
            tool_calls: Some(self.calls),
            skills: Some(Skills { loaded, used: self.used, ..Skills::default() }),
            version: self.rollouts.version,
            model: self.rerouted.or(self.rollouts.model),
            vitals: Some(SessionHealth { asked_model: self.models.unused_choice(), ..self.vitals }),
            ..Transcript::default()
        }
    }

    /// If the model did not answer the last turn, records why.
    pub(super) fn note_silence(&mut self) -> Option<UnansweredReason> {
        let turn = self.turns.len() as u32;
        let (why, said) = if is_silent(&self.turns, &self.calls, turn) {
            let mut runs = self.vitals.hooks.iter().filter(|run| run.turn == turn);
            match runs.find(|run| run.outcome == HookOutcome::Blocked && run.event != "Stop") {
                Some(block) => (UnansweredReason::Blocked, block.output.clone()),
                None => (UnansweredReason::Unanswered, String::new()),
            }
        } else {
            let known = self.known().iter().chain(&self.assumed);
            let meant = skills::nearest_skill(&self.turns.last()?.prompt, known)?;
            (UnansweredReason::UnknownCommand, meant)
        };
        self.vitals.silences.push(UnansweredTurn { turn, why, said });
        Some(why)
    }

    /// The skills that the model was told of. None if no rollout has been seen.
    pub(super) fn listed(&self) -> Option<&[ListedSkill]> {
        self.rollouts.listed.as_deref()
    }

    /// Unknown once a turn was cut short, since its last request went unreported.
    pub(super) fn usage(&self) -> Usage {
        if self.cut_short { Usage::default() } else { self.recorded_usage() }
    }

    pub(super) fn recorded_usage(&self) -> Usage {
        events::usage(self.tokens.max(self.rollouts.tokens), self.price, None)
    }

    pub(super) fn turn_count(&self) -> u32 {
        self.turns.len() as u32
    }

    pub(super) fn known(&self) -> &[ListedSkill] {
        self.listed().unwrap_or(&self.assumed)
    }

    fn read_stdout(&mut self, stdout: &str, replies: &mut Vec<String>) -> (Vec<ToolCall>, TurnEnd) {
        let (mut calls, mut by_id) = (Vec::<ToolCall>::new(), HashMap::new());
        let (mut end, mut stream_error) = (TurnEnd::Missing, None);
        for line in stdout.lines() {
            let event = events::parse(line).map_err(|found| stream_error = Some(found));
            let Ok(Some(event)) = event else { continue };
            let item = &event["item"];
            match event["type"].text() {
                "thread.started" => self.thread = event["thread_id"].as_str().map(str::to_owned),
                "turn.completed" => {
                    self.tokens = self.tokens.max(rollout::tokens(&event["usage"]));
                    if end == TurnEnd::Missing {
                        end = TurnEnd::Completed;
                    }
                }
                "turn.failed" => end = TurnEnd::Failed(reported(event["error"]["message"].text())),
                "item.completed" if item["type"] == "agent_message" => {
                    replies.push(item["text"].text().into());
                }
                "item.completed" if item["type"] == "error" => {
                    let said = item["message"].text();
                    if regex!(r"^(failed to \w+ [\w ]*hooks|invalid matcher|skipping [\w ]*hook)")
                        .is_match(said)
                    {
                        self.vitals.record_failure(PartKind::Hook, "hooks.json", said);
                    }
                    let reroute = regex!(r"(?s)^model rerouted: (.*?) -> ([^ ]*)");
                    let Some(found) = reroute.captures(said) else { continue };
                    let (_, [asked, instead]) = found.extract();
                    if !replies.is_empty() || !calls.is_empty() {
                        stream_error = stream_error.or(self.models.answer(asked));
                    }
                    self.rerouted = Some(instead.into());
                }
                "item.started" | "item.updated" | "item.completed" => {
                    let Some(call) = calls::of_item(item) else { continue };
                    let index = *by_id.entry(item["id"].text().to_owned()).or_insert(calls.len());
                    if index == calls.len() {
                        let parallel =
                            calls.last().is_some_and(|last| last.status == CallStatus::Unfinished);
                        calls.push(ToolCall {
                            after_replies: replies.len() as u32,
                            parallel,
                            ..call
                        });
                    } else {
                        let ToolCall { after_replies, parallel, .. } = calls[index];
                        calls[index] = ToolCall { after_replies, parallel, ..call };
                    }
                }
                _ => {}
            }
        }
        if let Some(stream_error) = stream_error {
            end.fail(stream_error);
        }
        (calls, end)
    }
}

impl TurnEnd {
    /// Fails a turn that had completed. One that had not keeps its own, more specific, error.
    fn fail(&mut self, error: TrialError) {
        if *self == Self::Completed {
            *self = Self::Failed(error);
        }
    }
}

/// The rollouts' calls, and any from the stream that they lack. The rollouts may be incomplete,
/// because the agent can write to them and a killed program does not finish them.
fn merge(mut calls: Vec<IdentifiedCall>, streamed: Vec<ToolCall>) -> Vec<IdentifiedCall> {
    let key = |call: &ToolCall| {
        let got = call.rewritten.as_ref().unwrap_or(&call.input);
        match calls::script(call) {
            _ if call.neutral_names.iter().any(|name| name == crate::tools::WRITE) => {
                (calls::PATCH.to_owned(), String::new())
            }
            Some(script) => (calls::EXEC.into(), got["cmd"].as_str().unwrap_or(script).into()),
            // The two records name these tools differently.
            None if call.name.starts_with("mcp__") => ("mcp__".into(), got.all_texts().concat()),
            None if calls::is_about_subagents(&call.name) => ("agents".into(), String::new()),
            None => (call.name.clone(), String::new()),
        }
    };
    let mut unmatched = calls.iter().map(|it| &it.call).filter(|it| !it.subagent).counts_by(key);
    for call in streamed {
        match unmatched.get_mut(&key(&call)) {
            Some(count @ 1..) => *count -= 1,
            _ => calls.push(IdentifiedCall { id: String::new(), call }),
        }
    }
    calls.sort_by_key(|it| it.call.after_replies);
    calls
}

/// Codex reports only a message, so the cause is inferred from its text.
fn reported(said: &str) -> TrialError {
    const WORDS: [(Cause, &[&str]); 6] = [
        (Cause::CutShort, &["incomplete response"]),
        (Cause::RateLimit, &["usage limit", "rate limit"]),
        (Cause::Auth, &["quota", "credits", "api key", "api_key", "access token", "sign in"]),
        (Cause::Budget, &["budget"]),
        (Cause::Limit, &["context window"]),
        (
            Cause::ApiUnavailable,
            &["high demand", "capacity", "disconnected", "connection", "timed out"],
        ),
    ];
    let lower = said.to_lowercase();
    let status = regex!(r"status:? ([0-9]{3})\b").captures(said);
    let by_status = status.and_then(|found| found[1].parse().ok());
    let by_words = WORDS.iter().find(|(_, words)| words.iter().any(|word| lower.contains(word)));
    let cause = by_status.map(failure::cause_of_status).or(by_words.map(|(cause, _)| *cause));
    failure::reported_error(cause.unwrap_or(Cause::ApiRefused), said, LOGIN)
}
