//! What `codex exec --json` leaves after each turn, read into a transcript. No I/O.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::calls;
use super::rollout::{self, Activity, Rollouts};
use super::skills::{self, Listed};
use crate::agent::events::{self, Lenient, Tokens};
use crate::agent::failure;
use crate::documents::{CallStatus, SkillUse, Skills, ToolCall, Turn, Usage};
use crate::evidence::{Breakdown, Cause, Transcript};

const LOGIN: &str = "set CODEX_API_KEY or, for a subscription, run `codex login` and set \
                     CODEX_HOME to the folder that holds its auth.json";

#[derive(Clone, Copy, Debug, Default)]
pub struct TurnOutput<'a> {
    pub stdout: &'a str,
    pub stderr: &'a str,
    /// Each rollout file's name, and the lines that it gained in this turn.
    pub rollouts: &'a [(String, String)],
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEnd {
    Completed,
    Failed(Breakdown),
    /// The stream stops short.
    Missing,
}

#[derive(Debug, Default)]
pub struct Stream {
    turns: Vec<Turn>,
    calls: Vec<ToolCall>,
    used: Vec<SkillUse>,
    thread: Option<String>,
    rollouts: Rollouts,
    /// The skills to assume when there is no rollout to list them.
    assumed: Vec<Listed>,
    /// A running total across resumes, without sub-agents.
    tokens: Tokens,
    cut_short: bool,
}

impl Stream {
    pub(super) fn assuming(assumed: Vec<Listed>) -> Self {
        Self { assumed, ..Self::default() }
    }

    pub fn read_turn(&mut self, prompt: &str, output: TurnOutput<'_>) -> TurnEnd {
        let mut turn = Turn { prompt: prompt.into(), ..Turn::default() };
        let (streamed, mut end) = self.read_stdout(output.stdout, &mut turn.replies);
        self.cut_short |= end == TurnEnd::Missing;
        let mut activity = self.rollouts.read(output.rollouts).unwrap_or_else(|breakdown| {
            end.fail(breakdown);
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
        let mut calls = merge(activity.calls, streamed);
        add_logged_refusals(&mut calls, output.stderr);
        if self.rollouts.confines_itself {
            // Codex reports both as ordinary failures of the command, and exits 0.
            if let Some(said) = calls.iter().find_map(calls::sandbox_complaint) {
                let message = format!(
                    "Codex's own sandbox cannot start here: {said}; leave out `--sandbox none`"
                );
                end.fail(Breakdown::new(Cause::Harness, message));
            }
            for call in calls.iter_mut().filter(|call| calls::was_confined(call)) {
                call.status = CallStatus::Denied;
            }
        }
        self.record(turn, calls, activity.typed_skills);
        end
    }

    pub fn finish(self) -> Transcript {
        let loaded = self.known().iter().map(|skill| skill.name.clone()).collect();
        Transcript {
            usage: self.usage(),
            turns: self.turns,
            tool_calls: Some(self.calls),
            skills: Some(Skills { loaded, used: self.used }),
            version: self.rollouts.version,
            model: self.rollouts.model,
            ..Transcript::default()
        }
    }

    pub(super) fn thread(&self) -> Option<&str> {
        self.thread.as_deref()
    }

    pub(super) fn calls(&self) -> &[ToolCall] {
        &self.calls
    }

    /// The skills that the model was told of. None if no rollout has been seen.
    pub(super) fn listed(&self) -> Option<&[Listed]> {
        self.rollouts.listed.as_deref()
    }

    /// Unknown once a turn was cut short, since its last request went unreported.
    pub(super) fn usage(&self) -> Usage {
        let tokens = self.tokens.max(self.rollouts.tokens);
        if self.cut_short { Usage::default() } else { tokens.usage(None) }
    }

    fn known(&self) -> &[Listed] {
        self.listed().unwrap_or(&self.assumed)
    }

    fn read_stdout(&mut self, stdout: &str, replies: &mut Vec<String>) -> (Vec<ToolCall>, TurnEnd) {
        let (mut calls, mut by_id) = (Vec::<ToolCall>::new(), HashMap::new());
        let (mut end, mut damage) = (TurnEnd::Missing, None);
        for line in stdout.lines() {
            let event = events::parse(line).map_err(|found| damage = Some(found));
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
                "item.started" | "item.updated" | "item.completed" => {
                    let Some(call) = calls::of_item(item) else { continue };
                    let index = *by_id.entry(item["id"].text().to_owned()).or_insert(calls.len());
                    match calls.get_mut(index) {
                        Some(begun) => {
                            *begun = ToolCall { after_replies: begun.after_replies, ..call }
                        }
                        None => {
                            calls.push(ToolCall { after_replies: replies.len() as u32, ..call })
                        }
                    }
                }
                _ => {}
            }
        }
        if let Some(damage) = damage {
            end.fail(damage);
        }
        (calls, end)
    }

    fn record(&mut self, turn: Turn, calls: Vec<ToolCall>, typed: Vec<String>) {
        let number = self.turns.len() as u32 + 1;
        let used = |name, position: usize, typed, status| SkillUse {
            turn: number,
            position: position as u32,
            name,
            args: String::new(),
            typed,
            status,
        };
        let next = self.calls.len();
        self.used.extend(typed.into_iter().map(|name| used(name, next, true, CallStatus::Ok)));
        for call in calls {
            for name in skills::read_by(&call, self.known()) {
                self.used.push(used(name, self.calls.len(), false, call.status));
            }
            let after_replies = call.after_replies.min(turn.replies.len() as u32);
            self.calls.push(ToolCall { turn: number, after_replies, ..call });
        }
        self.turns.push(turn);
    }
}

impl TurnEnd {
    /// Spoils a turn that seemed to go well. One that did not already has a better reason.
    fn fail(&mut self, breakdown: Breakdown) {
        if *self == Self::Completed {
            *self = Self::Failed(breakdown);
        }
    }
}

/// The rollouts' calls, and any of the stream's that they lack: the agent can write to those
/// files, and a killed program has not finished them.
fn merge(mut calls: Vec<ToolCall>, streamed: Vec<ToolCall>) -> Vec<ToolCall> {
    let key = |call: &ToolCall| match calls::script(call) {
        _ if call.neutral_names.iter().any(|name| name == crate::agent::tools::WRITE) => {
            (calls::PATCH.to_owned(), String::new())
        }
        Some(script) => (calls::EXEC.to_owned(), script.to_owned()),
        None => (call.name.clone(), String::new()),
    };
    let mut unmatched = HashMap::<_, usize>::new();
    for call in calls.iter().filter(|call| !call.subagent) {
        *unmatched.entry(key(call)).or_default() += 1;
    }
    for call in streamed {
        match unmatched.get_mut(&key(&call)) {
            Some(count @ 1..) => *count -= 1,
            _ => calls.push(call),
        }
    }
    calls.sort_by_key(|call| call.after_replies);
    calls
}

/// A script can catch the refusal of a call that it made, and then only the log shows it.
fn add_logged_refusals(calls: &mut Vec<ToolCall>, stderr: &str) {
    let logged =
        stderr.lines().filter_map(|line| Some(line.split_once("tools::router: error=")?.1));
    let known = calls.iter().filter(|call| call.status == CallStatus::Denied).count();
    let refusals: Vec<_> = logged.filter(|said| calls::is_refusal(said)).collect();
    let is_new = |said: &&&str| !calls.iter().any(|call| call.output.contains(**said));
    let new = refusals.iter().filter(is_new).take(refusals.len().saturating_sub(known));
    let new: Vec<_> = new
        .map(|said| ToolCall {
            status: CallStatus::Denied,
            output: (*said).into(),
            after_replies: calls.last().map_or(0, |call| call.after_replies),
            ..calls::new(
                if said.starts_with("patch") { calls::PATCH } else { calls::EXEC },
                json!({}),
            )
        })
        .collect();
    calls.extend(new);
}

/// Codex gives a message and no status.
fn reported(said: &str) -> Breakdown {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"status:? ([0-9]{3})\b").expect("a valid regex"));
    const WORDS: [(Cause, &[&str]); 5] = [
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
    let by_status = STATUS.captures(said).and_then(|found| found[1].parse().ok());
    let by_words = WORDS.iter().find(|(_, words)| words.iter().any(|word| lower.contains(word)));
    let cause = by_status.map(failure::cause_of_status).or(by_words.map(|(cause, _)| *cause));
    failure::reported(cause.unwrap_or(Cause::ApiRefused), said, LOGIN)
}
