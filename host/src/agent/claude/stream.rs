//! Claude Code's `stream-json` output, read into a transcript. No I/O.

use std::collections::HashMap;

use serde_json::Value;

use crate::agent::events::{self, Lenient, Tokens};
use crate::agent::{failure, tools};
use crate::documents::{CallStatus, SkillUse, Skills, ToolCall, Turn};
use crate::evidence::{Billing, Breakdown, Cause, Transcript};

const LOGIN: &str = "set ANTHROPIC_API_KEY or, for a subscription, run `claude setup-token` and \
                     set CLAUDE_CODE_OAUTH_TOKEN";

/// How far the current turn has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// More must follow. A stream that ends here is a crash.
    Working,
    /// The turn has its result, but an event that some versions never send may yet extend it.
    Settling,
    Ended,
}

/// What the program said that it started with.
#[derive(Clone, Debug, Default)]
pub(super) struct Loaded {
    pub skills: Vec<String>,
    pub plugin_paths: Vec<String>,
    /// Of plugins that were named on the command line.
    pub plugin_errors: Vec<String>,
    pub tools: Option<Vec<String>>,
}

#[derive(Debug, Default)]
pub struct Stream {
    transcript: Transcript,
    calls: Vec<ToolCall>,
    call_by_id: HashMap<String, usize>,
    used: Vec<SkillUse>,
    loaded: Option<Loaded>,
    tokens: Tokens,
    /// Whether this program sends `session_state_changed`.
    reports_state: bool,
    background_agents: usize,
    turn: TurnState,
}

#[derive(Debug, Default)]
struct TurnState {
    first_call: usize,
    /// The user's message was echoed, so the next result answers it.
    echoed: bool,
    answered: bool,
    /// The model has been at work since the last result.
    busy: bool,
    idle: bool,
    /// A background agent has ended, and the main one may be woken to hear of it.
    wake_expected: bool,
    api_failure: Option<Breakdown>,
}

impl Stream {
    pub fn begin_turn(&mut self, prompt: &str) {
        self.transcript.turns.push(Turn { prompt: prompt.into(), ..Turn::default() });
        self.turn = TurnState { first_call: self.calls.len(), ..TurnState::default() };
    }

    pub fn read_line(&mut self, line: &str) {
        match events::parse(line) {
            Ok(Some(event)) => self.read_event(&event),
            Ok(None) => {}
            Err(breakdown) => self.break_off(breakdown),
        }
    }

    pub fn progress(&self) -> Progress {
        let turn = &self.turn;
        if !turn.answered || turn.busy {
            Progress::Working
        } else if turn.idle || self.transcript.breakdown.is_some() {
            Progress::Ended
        } else if self.background_agents > 0 {
            Progress::Working
        } else if self.reports_state || turn.wake_expected {
            Progress::Settling
        } else {
            Progress::Ended
        }
    }

    pub fn finish(mut self) -> Transcript {
        if self.progress() == Progress::Working {
            // Whatever was spent since the last result went unreported.
            self.transcript.usage = Default::default();
            self.transcript.breakdown = self.transcript.breakdown.or(self.turn.api_failure);
        }
        for used in self.used.iter_mut().filter(|used| !used.typed) {
            used.status = self.calls[used.position as usize].status;
        }
        let loaded = self.loaded.map(|loaded| loaded.skills).unwrap_or_default();
        Transcript {
            tool_calls: Some(self.calls),
            skills: Some(Skills { loaded, used: self.used }),
            ..self.transcript
        }
    }

    pub(super) fn so_far(&self) -> &Transcript {
        &self.transcript
    }

    pub(super) fn loaded(&self) -> Option<&Loaded> {
        self.loaded.as_ref()
    }

    /// The first reason stands: a later turn that goes well does not undo it.
    pub(super) fn break_off(&mut self, breakdown: Breakdown) {
        self.transcript.breakdown.get_or_insert(breakdown);
    }

    fn read_event(&mut self, event: &Value) {
        match (event["type"].text(), event["subtype"].text()) {
            ("system", "init") => self.init(event),
            ("system", "session_state_changed") => {
                self.reports_state = true;
                self.turn.idle = event["state"] == "idle";
            }
            ("system", "background_tasks_changed") => {
                // A background shell may be a server, which never ends.
                let ends = |task: &&Value| task["task_type"] != "local_bash";
                let running = event["tasks"].items().iter().filter(ends).count();
                self.turn.wake_expected |= running < self.background_agents;
                self.background_agents = running;
            }
            ("system", "permission_denied") => self.deny(event),
            ("assistant", _) => self.assistant(event),
            ("user", _) => self.user(event),
            ("result", _) => self.result(event),
            // Only subscriptions have these windows.
            ("rate_limit_event", _) if self.transcript.billing == Billing::None => {
                self.transcript.billing = Billing::Subscription;
            }
            _ => {}
        }
    }

    fn init(&mut self, event: &Value) {
        self.turn.busy = true;
        self.turn.wake_expected = false;
        if self.loaded.is_some() {
            return;
        }
        self.transcript.version = event["claude_code_version"].as_str().map(str::to_owned);
        self.transcript.model = event["model"].as_str().map(str::to_owned);
        if !matches!(event["apiKeySource"].text(), "" | "none") {
            self.transcript.billing = Billing::Api;
        }
        let ours = |error: &&Value| {
            let plugin = error["plugin"].text();
            !plugin.contains('@') || plugin.ends_with("@inline")
        };
        let errors = event["plugin_errors"].items().iter().filter(ours);
        let paths = event["plugins"].items().iter().map(|plugin| plugin["path"].text().into());
        self.loaded = Some(Loaded {
            skills: event["skills"].strings(),
            plugin_paths: paths.collect(),
            plugin_errors: errors.map(|error| error["message"].text().into()).collect(),
            tools: event["tools"].is_array().then(|| event["tools"].strings()),
        });
    }

    fn assistant(&mut self, event: &Value) {
        let message = &event["message"];
        let subagent = event["parent_tool_use_id"].is_string();
        if event["error"].is_string() || event["is_api_error_message"] == true {
            let failure = api_failure(event, &message["content"].content());
            if subagent {
                // The main agent carries on without it, and its result reports success.
                self.break_off(failure);
            } else {
                self.turn.api_failure = Some(failure);
            }
            return;
        }
        let synthetic = message["model"] == "<synthetic>";
        // A typed skill that runs in a fork answers as a local command.
        if synthetic && !event["local_command_source"].is_string() {
            return;
        }
        if !subagent {
            self.turn.busy = true;
            if let Some(model) = message["model"].as_str().filter(|_| !synthetic) {
                self.transcript.model = Some(model.into());
            }
        }
        for block in message["content"].items() {
            match (block["type"].text(), self.transcript.turns.last_mut()) {
                ("text", Some(turn)) if !subagent && !block["text"].text().is_empty() => {
                    turn.replies.push(block["text"].text().into());
                }
                ("tool_use" | "server_tool_use" | "mcp_tool_use", _) => {
                    self.call(block["id"].text(), block["name"].text(), &block["input"], subagent);
                }
                _ => {}
            }
        }
    }

    fn call(&mut self, id: &str, name: &str, input: &Value, subagent: bool) -> usize {
        let turns = &self.transcript.turns;
        let (turn, position) = (turns.len() as u32, self.calls.len());
        if name == "Skill" {
            self.used.push(SkillUse {
                turn,
                position: position as u32,
                name: input["skill"].text().trim().trim_start_matches('/').into(),
                args: input["args"].text().into(),
                ..SkillUse::default()
            });
        }
        let mut neutral_names = tools::neutral_names(name);
        // The program lists this tool under one name and calls it by the other.
        neutral_names.extend((name == "Agent").then(|| "Task".into()));
        self.call_by_id.insert(id.into(), position);
        self.calls.push(ToolCall {
            turn,
            after_replies: turns.last().map_or(0, |turn| turn.replies.len() as u32),
            name: name.into(),
            neutral_names,
            input: input.clone(),
            subagent,
            ..ToolCall::default()
        });
        position
    }

    fn deny(&mut self, denial: &Value) {
        let id = denial["tool_use_id"].text();
        let index = match self.call_by_id.get(id) {
            Some(&index) => index,
            None => self.call(id, denial["tool_name"].text(), &denial["tool_input"], false),
        };
        self.calls[index].status = CallStatus::Denied;
    }

    fn user(&mut self, event: &Value) {
        let content = &event["message"]["content"];
        for block in content.items().iter().filter(|block| block["type"] == "tool_result") {
            let Some(&index) = self.call_by_id.get(block["tool_use_id"].text()) else { continue };
            let call = &mut self.calls[index];
            call.output = block["content"].content();
            if call.status != CallStatus::Denied {
                let failed = block["is_error"] == true;
                call.status = if failed { CallStatus::Failed } else { CallStatus::Ok };
            }
        }
        if event["isReplay"] == true {
            self.turn.echoed = true;
            let text = content.content();
            if let Some(name) = tagged(&text, "command-name") {
                let args = tagged(&text, "command-args").unwrap_or_default();
                self.typed(name.trim_start_matches('/').into(), args.into());
            }
        }
    }

    /// A turn holds one typed command, and it comes before the turn's calls.
    fn typed(&mut self, name: String, args: String) {
        let turn = self.transcript.turns.len() as u32;
        let at = self.used.partition_point(|used| used.turn < turn);
        if !self.used.get(at).is_some_and(|used| used.typed) {
            let position = self.turn.first_call as u32;
            let status = CallStatus::Ok;
            self.used.insert(at, SkillUse { turn, position, name, args, typed: true, status });
        }
    }

    /// A typed skill that runs in a fork is not echoed, so only the prompt shows it.
    fn typed_in_prompt(&self) -> Option<(String, String)> {
        let command = self.transcript.turns.last()?.prompt.trim().strip_prefix('/')?;
        let (name, args) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let skills = &self.loaded.as_ref()?.skills;
        let in_plugin = || skills.iter().find(|skill| skill.rsplit(':').next() == Some(name));
        let skill = skills.iter().find(|skill| *skill == name).or_else(in_plugin)?;
        Some((skill.clone(), args.trim().into()))
    }

    fn result(&mut self, event: &Value) {
        event["permission_denials"].items().iter().for_each(|denial| self.deny(denial));
        self.count_usage(event);
        if let Some((name, args)) = self.typed_in_prompt().filter(|_| !self.turn.echoed) {
            self.typed(name, args);
        }
        let api_failure = self.turn.api_failure.take();
        let failed = event["is_error"] == true || event["subtype"].text().starts_with("error");
        if failed {
            self.break_off(api_failure.unwrap_or_else(|| result_failure(event)));
        }
        // A shell that an earlier turn left in the background can wake the model at any time.
        let woken = event["origin"]["kind"] == "task-notification";
        self.turn.answered |= failed || self.turn.echoed || !woken;
        self.turn.busy = false;
        self.turn.idle = false;
    }

    /// `total_cost_usd` and `modelUsage` are running totals that include sub-agents. `usage` is neither.
    fn count_usage(&mut self, event: &Value) {
        let tokens = |usage: &Value, keys: [&str; 4]| {
            let [fresh, written, cached, output] = keys.map(|key| usage[key].count());
            Tokens { input: fresh.saturating_add(written).saturating_add(cached), cached, output }
        };
        let models = event["modelUsage"].as_object().filter(|models| !models.is_empty());
        self.tokens = match models {
            Some(models) => models
                .values()
                .map(|usage| tokens(usage, TOTALS))
                .fold(Tokens::default(), Tokens::plus),
            None => self.tokens.plus(tokens(&event["usage"], PER_TURN)),
        };
        let cost = event["total_cost_usd"].as_f64().filter(|cost| *cost >= 0.0);
        if models.is_some() || event["usage"].is_object() {
            self.transcript.usage = self.tokens.usage(cost);
        } else {
            self.transcript.usage.cost_usd = cost;
        }
    }
}

const TOTALS: [&str; 4] =
    ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens"];
const PER_TURN: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let rest = text.split_once(&format!("<{tag}>"))?.1;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
}

fn api_failure(event: &Value, said: &str) -> Breakdown {
    let cause = match (event["error"].text(), event["api_error_status"].as_u64()) {
        ("authentication_failed" | "billing_error", _) => Cause::Auth,
        ("rate_limit", _) => Cause::RateLimit,
        ("server_error", _) => Cause::ApiUnavailable,
        ("max_output_tokens", _) => Cause::Limit,
        (_, Some(status)) => failure::cause_of_status(status),
        (_, None) => Cause::ApiRefused,
    };
    failure::reported(cause, said, LOGIN)
}

fn result_failure(event: &Value) -> Breakdown {
    let errors = event["errors"].strings().join("; ");
    let said = [&errors, event["result"].text(), event["subtype"].text()];
    let said = said.into_iter().find(|text| !text.is_empty()).unwrap_or("no reason given");
    let cause = match event["subtype"].text() {
        "error_max_budget_usd" => Cause::Budget,
        "error_max_turns" => Cause::Limit,
        _ => event["api_error_status"].as_u64().map_or(Cause::Crashed, failure::cause_of_status),
    };
    failure::reported(cause, said, LOGIN)
}
