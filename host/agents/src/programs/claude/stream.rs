//! Claude Code's `stream-json` output, read into a transcript. No I/O.

use std::collections::{HashMap, VecDeque};

use redfirst_core::diagnostic::nearest;
use redfirst_core::documents::{
    CallStatus, HookOutcome, HookRun, SkillUse, Skills, ToolCall, Turn,
};
use redfirst_core::evidence::{
    Billing, PartKind, SessionHealth, Transcript, UnansweredReason, UnansweredTurn, is_silent,
};
use redfirst_core::files::between_tags;
use redfirst_core::model::{Cause, LenientJson, TrialError};
use redfirst_core::suite::Price;
use serde_json::Value;

use super::inventory::{self, Inventory};
use super::permissions::PermissionRequest;
use super::usage::UsageTotals;
use crate::conversation::slash_command;
use crate::failure;
use crate::reading::events;
use crate::reading::hooks::{self, HookExit};
use crate::reading::models::ModelTracker;

const LOGIN: &str = "set ANTHROPIC_API_KEY or, for a subscription, run `claude setup-token` and \
                     set CLAUDE_CODE_OAUTH_TOKEN";

/// The id of our requests for the state of the MCP servers.
pub(super) const SERVERS: &str = "servers";
/// What Claude Code prints when a skill that ran in a fork gave no reply.
const FORK_WAS_SILENT: &str = "NOTE: this skill ended without a final reply";
/// Its messages for a skill that did not load because an inline `!` command failed.
const INLINE_FAILURES: [&str; 2] =
    ["Shell command failed for pattern", "Shell command permission check failed for pattern"];

/// How far the current turn has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnProgress {
    /// More must follow. A stream that ends here is a crash.
    Working,
    /// The turn has its result, but an event that some versions never send may yet extend it.
    MaybeEnded,
    Ended,
}

#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub(super) transcript: Transcript,
    calls: Vec<ToolCall>,
    call_by_id: HashMap<String, usize>,
    used: Vec<SkillUse>,
    /// The first `init` event, which lists what the program started with.
    pub(super) start: Option<Value>,
    pub(super) inventory: Inventory,
    models: ModelTracker,
    vitals: SessionHealth,
    price: Option<Price>,
    totals: UsageTotals,
    /// The output of local commands, which may quote a failed hook.
    pub(super) printed: String,
    /// How many answers to `mcp_status` have come.
    pub(super) server_listings: usize,
    /// Whether this program sends `session_state_changed`.
    reports_state: bool,
    background_agents: usize,
    turn: TurnState,
    /// Requests that await our answer, each with the index of its call.
    pub(super) permissions: VecDeque<(usize, PermissionRequest)>,
    /// The calls that the user answered. The program counts feedback on a plan as a denial.
    pub(super) answered: Vec<usize>,
    /// How many calls have ended.
    pub(super) results: usize,
}

#[derive(Clone, Debug, Default)]
struct TurnState {
    /// The user's message was echoed, so the next result answers it.
    echoed: bool,
    answered: bool,
    /// The model has been at work since the last result.
    busy: bool,
    idle: bool,
    /// A background agent has ended, which may wake the main one.
    wake_expected: bool,
    api_failure: Option<TrialError>,
    /// The prompt's `/name` was taken for a command.
    ran_command: bool,
    /// A sub-agent was started, as for a skill that runs in a fork.
    forked: bool,
    blocked: bool,
}

impl Stream {
    pub(super) fn with_price(price: Option<Price>) -> Self {
        Self { price, ..Self::default() }
    }

    pub fn begin_turn(&mut self, prompt: &str) {
        self.transcript.turns.push(Turn { prompt: prompt.into(), ..Turn::default() });
        self.turn = TurnState::default();
    }

    pub fn progress(&self) -> TurnProgress {
        let turn = &self.turn;
        if !turn.answered || turn.busy {
            TurnProgress::Working
        } else if turn.idle || self.transcript.error.is_some() {
            TurnProgress::Ended
        } else if self.background_agents > 0 {
            TurnProgress::Working
        } else if self.reports_state || turn.wake_expected {
            TurnProgress::MaybeEnded
        } else {
            TurnProgress::Ended
        }
    }

    pub fn finish(mut self) -> Transcript {
        if self.progress() == TurnProgress::Working {
            // Whatever was spent since the last result went unreported.
            self.transcript.usage = Default::default();
            self.transcript.error = self.transcript.error.or(self.turn.api_failure);
        }
        for used in self.used.iter_mut().filter(|used| !used.typed) {
            used.status = self.calls[used.position as usize].status;
        }
        let loaded = self.start.unwrap_or_default()["skills"].strings();
        self.inventory.note_dead(&mut self.vitals);
        self.vitals.asked_model = self.models.unused_choice();
        Transcript {
            tool_calls: Some(self.calls),
            tools: self.inventory.tools(),
            vitals: Some(self.vitals),
            skills: Some(Skills { loaded, used: self.used, ..Skills::default() }),
            ..self.transcript
        }
    }

    /// Records a `/name` that was sent to the model as plain text because no such command exists.
    pub(super) fn note_unknown_command(&mut self) {
        let command = self.transcript.turns.last().and_then(|turn| slash_command(&turn.prompt));
        let name = command.and_then(|word| word.strip_prefix('/'));
        let was_plain_text = self.turn.echoed && !self.turn.ran_command;
        let Some(name) = name.filter(|_| was_plain_text) else { return };
        let known = self.start.iter().flat_map(|start| start["slash_commands"].items());
        let meant = nearest(name, known.map(Value::text)).map(|name| format!("/{name}"));
        self.note_silence(UnansweredReason::UnknownCommand, meant.unwrap_or_default());
    }

    fn note_silence(&mut self, why: UnansweredReason, said: String) {
        let turn = self.turn_number();
        self.vitals.silences.push(UnansweredTurn { turn, why, said });
    }

    /// Whether this turn ended with no reply, no call and no known reason for that.
    pub(super) fn is_unanswered(&self) -> bool {
        let silence = self.vitals.unanswered_turn(self.turn_number());
        self.is_silent()
            && silence.is_some_and(|silence| silence.why == UnansweredReason::Unanswered)
    }

    fn turn_number(&self) -> u32 {
        self.transcript.turns.len() as u32
    }

    fn is_silent(&self) -> bool {
        is_silent(&self.transcript.turns, &self.calls, self.turn_number())
    }

    /// Keeps the first error. A later turn that goes well does not clear it.
    pub(super) fn set_error(&mut self, error: TrialError) {
        self.transcript.error.get_or_insert(error);
    }

    pub fn read_line(&mut self, line: &str) {
        let event = match events::parse(line) {
            Ok(event) => &event.unwrap_or_default(),
            Err(error) => return self.set_error(error),
        };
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
            ("system", "task_started") => self.turn.forked = true,
            ("system", "hook_response") => self.hook(event),
            ("system", "informational") => self.notice(event),
            ("control_response", _) if event["response"]["request_id"] == SERVERS => {
                self.inventory.read_servers(&event["response"]["response"]["mcpServers"]);
                self.server_listings += 1;
            }
            ("control_request", _) if event["request"]["subtype"] == "can_use_tool" => {
                let (id, request) = (event["request_id"].clone(), event["request"].clone());
                let index = self.call_named_by(&request, &request["input"]);
                self.permissions.push_back((index, PermissionRequest { id, request }));
            }
            ("conversation_reset", _) => self.totals.carry_over(),
            ("assistant", _) => self.assistant(event),
            ("user", _) => self.user(event),
            ("result", _) => self.result(event),
            // Only a subscription gets these events.
            ("rate_limit_event", _) if self.transcript.billing == Billing::None => {
                self.transcript.billing = Billing::Subscription;
            }
            _ => {}
        }
    }

    fn hook(&mut self, response: &Value) {
        let (turn, event) = (self.turn_number(), response["hook_event"].text());
        let (stdout, stderr) = (response["stdout"].text(), response["stderr"].text());
        let code = match response["outcome"].text() {
            "success" => Some(0),
            // A background hook is cancelled when the session ends. A timeout is reported
            // separately.
            "cancelled" => {
                let (event, output) = (event.into(), [stdout, stderr].concat());
                let run = HookRun { turn, event, outcome: HookOutcome::Failed, output };
                return self.vitals.hooks.push(run);
            }
            _ => response["exit_code"].as_i64(),
        };
        hooks::record(&mut self.vitals, turn, event, &HookExit { code, stdout, stderr });
    }

    fn notice(&mut self, event: &Value) {
        self.turn.blocked |= event["prevent_continuation"] == true;
        let hook = &event["hook_no_verdict"];
        if hook["timed_out"] == true {
            let (name, said) = (hook["hook_event"].text(), event["content"].text());
            self.vitals.record_failure(PartKind::Hook, name, said);
        }
    }

    fn init(&mut self, event: &Value) {
        self.inventory.read_init(event);
        self.models.ask(event["model"].text());
        self.turn.busy = true;
        self.turn.wake_expected = false;
        if self.start.is_some() {
            return;
        }
        self.transcript.version = event["claude_code_version"].as_str().map(str::to_owned);
        self.transcript.model = event["model"].as_str().map(str::to_owned);
        if !matches!(event["apiKeySource"].text(), "" | "none") {
            self.transcript.billing = Billing::Api;
        }
        self.start = Some(event.clone());
    }

    fn assistant(&mut self, event: &Value) {
        let message = &event["message"];
        let subagent = event["parent_tool_use_id"].is_string();
        if event["error"].is_string() || event["is_api_error_message"] == true {
            let failure = api_failure(event, &message["content"].content());
            if subagent {
                // The main agent continues without the sub-agent, and would report success.
                self.set_error(failure);
            } else {
                self.turn.api_failure = Some(failure);
            }
            return;
        }
        let synthetic = message["model"] == "<synthetic>";
        // A typed skill that runs in a fork answers as a local command.
        let printed = event["local_command_source"].text().strip_prefix("<local-command-stdout>");
        let is_answer_of_fork = printed.is_some_and(|text| !text.starts_with(FORK_WAS_SILENT))
            && (self.turn.forked || self.typed_in_prompt().is_some());
        if synthetic && !is_answer_of_fork {
            return;
        }
        if !subagent {
            self.turn.busy = true;
            if !synthetic && let Some(model) = message["model"].as_str() {
                self.transcript.model = Some(model.into());
                if let Some(changed) = self.models.answer(model) {
                    self.set_error(changed);
                }
            }
        }
        for block in message["content"].items() {
            match (block["type"].text(), self.transcript.turns.last_mut()) {
                ("text", Some(turn)) if !subagent && !block["text"].text().is_empty() => {
                    turn.replies.push(block["text"].text().into());
                }
                ("tool_use" | "server_tool_use" | "mcp_tool_use", _) => {
                    let by =
                        event["parent_tool_use_id"].as_str().map(|parent| self.subagent_of(parent));
                    self.call(block["id"].text(), block["name"].text(), &block["input"], by);
                }
                _ => {}
            }
        }
    }

    fn call(&mut self, id: &str, name: &str, input: &Value, by: Option<String>) -> usize {
        if !id.is_empty()
            && let Some(&index) = self.call_by_id.get(id)
        {
            let call = &mut self.calls[index];
            if by.is_some() {
                (call.subagent, call.by) = (true, by);
            }
            return index;
        }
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
        self.call_by_id.insert(id.into(), position);
        self.calls.push(ToolCall {
            turn,
            after_replies: turns.last().map_or(0, |turn| turn.replies.len() as u32),
            name: name.into(),
            neutral_names: inventory::neutral_names(name),
            input: input.clone(),
            subagent: by.is_some(),
            by,
            ..ToolCall::default()
        });
        position
    }

    /// Claude Code reports the calls that we interrupt as denied, but they are only unfinished.
    pub(super) fn ignore_denials_of_open_calls(&mut self) {
        let open = (0..).zip(&self.calls).filter(|(_, call)| call.status == CallStatus::Unfinished);
        self.answered.extend(open.map(|(index, _)| index));
    }

    /// A notice may come before the message that holds its call.
    fn call_named_by(&mut self, notice: &Value, input: &Value) -> usize {
        self.call(notice["tool_use_id"].text(), notice["tool_name"].text(), input, None)
    }

    fn deny(&mut self, denial: &Value) {
        let index = self.call_named_by(denial, &denial["tool_input"]);
        if !self.answered.contains(&index) {
            self.calls[index].status = CallStatus::Denied;
            self.calls[index].rejected = true;
        }
    }

    /// A sub-agent is named by its type, and a skill that runs in a fork by the skill's name.
    fn subagent_of(&self, parent: &str) -> String {
        let Some(&index) = self.call_by_id.get(parent) else { return String::new() };
        let input = &self.calls[index].input;
        let named = input["subagent_type"].as_str().or(input["skill"].as_str());
        named.unwrap_or("general-purpose").into()
    }

    fn user(&mut self, event: &Value) {
        let content = &event["message"]["content"];
        for block in content.items().iter().filter(|block| block["type"] == "tool_result") {
            let Some(&index) = self.call_by_id.get(block["tool_use_id"].text()) else { continue };
            self.results += 1;
            let call = &mut self.calls[index];
            call.output = block["content"].content();
            let failed = block["is_error"] == true;
            if call.status != CallStatus::Denied {
                call.status = if failed { CallStatus::Failed } else { CallStatus::Ok };
            }
            let complaint = call.output.strip_prefix("<tool_use_error>");
            call.rejected |=
                failed && complaint.is_some_and(|said| !said.starts_with("Error calling tool"));
            if call.name != "Skill" {
                continue;
            }
            self.models.ask(event["tool_use_result"]["model"].text());
            if failed && INLINE_FAILURES.iter().any(|words| call.output.contains(words)) {
                let (name, said) = (call.input["skill"].text(), call.output.trim());
                let message = format!("the skill {name} did not load: {said}");
                self.set_error(TrialError::new(Cause::SubjectNotLoaded, message));
            }
        }
        if event["isReplay"] == true {
            self.turn.echoed = true;
            let text = content.content();
            self.printed += between_tags(&text, "local-command-stdout").unwrap_or_default();
            if let Some(name) = between_tags(&text, "command-name") {
                self.turn.ran_command = true;
                let args = between_tags(&text, "command-args").unwrap_or_default();
                self.typed(name.trim_start_matches('/').into(), args.into());
            }
        }
    }

    /// A turn holds one typed command, and it comes before the turn's calls.
    fn typed(&mut self, name: String, args: String) {
        let turn = self.turn_number();
        let at = self.used.partition_point(|used| used.turn < turn);
        if !self.used.get(at).is_some_and(|used| used.typed) {
            let position = self.calls.partition_point(|call| call.turn < turn) as u32;
            let status = CallStatus::Ok;
            self.used
                .insert(at, SkillUse { turn, position, name, args, typed: true, status, by: None });
        }
    }

    /// A typed skill that runs in a fork is not echoed, so only the prompt shows it.
    fn typed_in_prompt(&self) -> Option<(String, String)> {
        let command = self.transcript.turns.last()?.prompt.trim().strip_prefix('/')?;
        let (name, args) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let skills = self.start.as_ref()?["skills"].strings();
        let in_plugin = || skills.iter().find(|skill| skill.rsplit(':').next() == Some(name));
        let skill = skills.iter().find(|skill| *skill == name).or_else(in_plugin)?;
        Some((skill.clone(), args.trim().into()))
    }

    fn result(&mut self, event: &Value) {
        event["permission_denials"].items().iter().for_each(|denial| self.deny(denial));
        self.transcript.usage = self.totals.read_result(event, self.price);
        if !self.turn.echoed
            && let Some((name, args)) = self.typed_in_prompt()
            && !self.is_silent()
        {
            self.typed(name, args);
        }
        self.turn.ran_command |= event["local_command"].is_string();
        let api_failure = self.turn.api_failure.take();
        let failed = event["is_error"] == true || event["subtype"].text().starts_with("error");
        if failed {
            self.set_error(api_failure.unwrap_or_else(|| result_failure(event)));
        }
        // A shell that an earlier turn left in the background can wake the model at any time.
        let woken = event["origin"]["kind"] == "task-notification";
        self.turn.answered |= failed || self.turn.echoed || !woken;
        self.turn.busy = false;
        self.turn.idle = false;
        if !failed && !woken && self.is_silent() {
            self.explain_silence(event);
        }
    }

    fn explain_silence(&mut self, result: &Value) {
        let said = result["result"].text().trim();
        self.printed += said;
        // A skill that failed to load is reported as the local command `custom`.
        let is_own = !matches!(result["local_command"].text(), "" | "custom");
        let (why, said) = match said.split("\n\nOriginal prompt:").next() {
            Some(reason) if self.turn.blocked => (UnansweredReason::Blocked, reason),
            _ if is_own => (UnansweredReason::OwnCommand, said),
            _ => (UnansweredReason::Unanswered, said),
        };
        self.note_silence(why, said.into());
    }
}

fn api_failure(event: &Value, said: &str) -> TrialError {
    let cause = match (event["error"].text(), event["api_error_status"].as_u64()) {
        ("authentication_failed" | "billing_error", _) => Cause::Auth,
        ("rate_limit", _) => Cause::RateLimit,
        ("server_error", _) => Cause::ApiUnavailable,
        ("max_output_tokens", _) => Cause::Limit,
        (_, Some(status)) => failure::cause_of_status(status),
        (_, None) => Cause::ApiRefused,
    };
    failure::reported_error(cause, said, LOGIN)
}

fn result_failure(event: &Value) -> TrialError {
    let errors = event["errors"].strings().join("; ");
    let said = [&errors, event["result"].text(), event["subtype"].text()];
    let said = said.into_iter().find(|text| !text.is_empty()).unwrap_or("no reason given");
    let cause = match event["subtype"].text() {
        "error_max_budget_usd" => Cause::Budget,
        "error_max_turns" => Cause::Limit,
        _ => event["api_error_status"].as_u64().map_or(Cause::Crashed, failure::cause_of_status),
    };
    failure::reported_error(cause, said, LOGIN)
}
