//! Merges two lists of calls. The gateway has every call that the model made, with its real name
//! and input. The agent reports how calls ended, but may leave some out.

use agent_client_protocol_schema::v1::{ToolCallStatus, ToolKind};
use itertools::Itertools;
use redfirst_core::documents::{CallStatus, ModelCall, ToolCall, ToolRole};
use redfirst_core::model::LenientJson;
use redfirst_sandbox::net::gateway::{
    CallResult, Exchange, ExchangeOutcome, Requester, is_same_tool,
};
use regex::regex;
use serde_json::{Value, json};

use super::stream::ReportedCall;
use super::transcript::TranscriptBuilder;
use crate::tools::{self, READ, SHELL, WRITE};

/// Where the programs put a command's exit code. They report any call that ran as completed.
const EXIT_CODES: [&str; 4] = ["/metadata/exit", "/contents/0/exitCode", "/exit_code", "/exitCode"];
/// This tool's exit code appears only in the result that is sent to the model.
const GEMINI_SHELL: &str = "run_shell_command";
const SUBAGENT_NAMES: [&str; 3] = ["subagent_type", "agent_type", "agent_name"];

pub struct MergedCall {
    pub call: ToolCall,
    /// Its index in the stream, if the agent reported it.
    pub reported_at: Option<usize>,
    /// That index, or else the index of the last reported call before it.
    pub place: Option<usize>,
    /// Whether its status is unknown until the next request reaches the gateway.
    pub awaits_result: bool,
}

/// A call as the gateway saw it.
struct GatewayCall<'a> {
    turn: u32,
    exchange: &'a Exchange,
    call: &'a ModelCall,
    result: Option<&'a CallResult>,
    place: Option<usize>,
}

impl TranscriptBuilder<'_> {
    pub fn calls(&self) -> Vec<MergedCall> {
        let (mut gateway_calls, mut merged) = (self.gateway_calls(), Vec::new());
        self.pair(&mut gateway_calls);
        // The agent retries a failed request, so calls in a failed answer never ran.
        gateway_calls.retain(|it| {
            it.place.is_some() || !matches!(it.exchange.outcome, ExchangeOutcome::Failed(_))
        });
        let mut last = None;
        for one in &gateway_calls {
            let reported = one.place.map(|place| &self.stream.calls[place]);
            let mut call = reported.map(|it| self.read_reported(it)).unwrap_or_default();
            let is_offered =
                one.exchange.tools.as_ref().is_none_or(|it| it.contains(&one.call.name));
            (call.turn, call.name) = (one.turn, self.canonical_name(&one.call.name));
            let input = one.call.input.as_ref().or(one.result.map(|it| &it.input));
            call.input = input.cloned().unwrap_or(call.input);
            if self.setup.is_preset() || call.neutral_names.is_empty() {
                let runs = !self.setup.is_preset()
                    && !call.name.starts_with("mcp__")
                    && ["command", "cmd"].iter().any(|key| call.input[key].is_string());
                let own = tools::neutral(&one.call.name, &self.setup.profiles);
                call.neutral_names = Vec::from_iter(own.or(runs.then_some(SHELL)).map(Into::into));
            }
            call.subagent |= self.is_of_subagent(one, &gateway_calls);
            call.by =
                call.subagent.then(|| self.subagent_name(one.exchange, &gateway_calls)).flatten();
            let awaits_result = self.add_result(&mut call, one.result, reported.is_some());
            if reported.is_none() && !is_offered && self.setup.is_preset() {
                call.status = CallStatus::Failed;
            }
            call.rejected |= call.status == CallStatus::Failed && !is_offered;
            last = last.max(one.place);
            let (reported_at, place) = (one.place, one.place.or(last));
            merged.push(MergedCall { call, reported_at, place, awaits_result });
        }
        let recorded = match self.dialect.recorded_results {
            Some(read) if self.setup.gateway.is_none() => &read(&self.setup.config),
            _ => &self.record.contents.results,
        };
        for (place, reported) in self.stream.calls.iter().enumerate() {
            if gateway_calls.iter().all(|it| it.place != Some(place)) {
                let mut call = self.read_reported(reported);
                let result = recorded.iter().find(|it| is_same(&it.id, reported));
                call.input = result.map_or(call.input, |it| it.input.clone());
                let awaits_result = self.add_result(&mut call, result.map(|it| &**it), true);
                let place = Some(place);
                merged.push(MergedCall { call, reported_at: place, place, awaits_result });
            }
        }
        merged.sort_by_key(|it| (it.call.turn, it.place, it.reported_at.is_none()));
        merged
    }

    fn gateway_calls(&self) -> Vec<GatewayCall<'_>> {
        let mut results: Vec<_> = self.record.contents.results.iter().map(|it| &**it).collect();
        let mut gateway_calls = Vec::new();
        for (index, exchange) in self.record.requests.iter().enumerate() {
            let turn = self.stream.messages.iter().filter(|it| it.requests_before <= index).count();
            let turn = turn.max(1) as u32;
            for call in exchange.calls.iter().flatten() {
                let is_it = |it: &&CallResult| match &call.id {
                    Some(id) => id_without_prefix(id) == id_without_prefix(&it.id),
                    None => {
                        it.name == call.name
                            && call.input.as_ref().is_none_or(|input| *input == it.input)
                    }
                };
                let result = results.iter().position(is_it).map(|at| results.remove(at));
                gateway_calls.push(GatewayCall { turn, exchange, call, result, place: None });
            }
        }
        gateway_calls
    }

    /// Pairs the gateway's calls with the reported ones: by id, then by input, and for an unknown
    /// agent by order.
    fn pair(&self, gateway_calls: &mut [GatewayCall<'_>]) {
        let by_id = |one: &GatewayCall<'_>, reported: &ReportedCall| {
            let mut ids = one.call.id.iter().chain(one.result.map(|it| &it.id));
            ids.any(|id| is_same(id, reported))
        };
        let by_content = |one: &GatewayCall<'_>, reported: &ReportedCall| {
            let is_named =
                reported.call.tool_call_id.0.starts_with(&format!("{}__", one.call.name));
            one.turn == reported.turn
                && (one.exchange.requester == Requester::Subagent) == reported.is_subagent
                && (is_named && one.result.is_none()
                    || one.call.input.is_some() && one.call.input == reported.call.raw_input)
        };
        let mut free: Vec<_> = self.stream.calls.iter().enumerate().collect();
        free.retain(|(_, it)| it.first_title != "elicitation");
        for fits in [&by_id as &dyn Fn(&GatewayCall<'_>, &ReportedCall) -> bool, &by_content] {
            for one in gateway_calls.iter_mut().filter(|one| one.place.is_none()) {
                one.place =
                    free.iter().position(|(_, it)| fits(one, it)).map(|at| free.remove(at).0);
            }
        }
        if self.setup.is_preset() {
            return;
        }
        for turn in 1..=self.stream.messages.len() as u32 {
            let places: Vec<_> =
                free.iter().filter(|(_, it)| it.turn == turn).map(|it| it.0).collect();
            let left: Vec<_> = gateway_calls
                .iter_mut()
                .filter(|it| it.turn == turn && it.place.is_none())
                .collect();
            if left.len() == places.len() {
                left.into_iter().zip(places).for_each(|(one, place)| one.place = Some(place));
            }
        }
    }

    /// An unknown agent does not mark its sub-agents' requests, but each sub-agent starts a new
    /// conversation.
    fn is_of_subagent(&self, one: &GatewayCall<'_>, gateway_calls: &[GatewayCall<'_>]) -> bool {
        let mut main = gateway_calls.iter().filter(|it| it.place.is_some()).peekable();
        let is_apart = main.peek().is_some()
            && main.all(|it| it.exchange.conversation != one.exchange.conversation);
        one.exchange.requester == Requester::Subagent || !self.setup.is_preset() && is_apart
    }

    /// Finds the call that started a sub-agent, by the task that its conversation opens with.
    fn subagent_name(
        &self,
        exchange: &Exchange,
        gateway_calls: &[GatewayCall<'_>],
    ) -> Option<String> {
        let opening = &self.record.contents.first_prompts[exchange.conversation?];
        let tasks = gateway_calls.iter().filter(|it| {
            self.setup.profiles.role(&it.call.name).map(tools::group) == Some(ToolRole::Subagent)
        });
        let tasks = tasks.filter_map(|it| it.call.input.as_ref());
        let own = tasks.filter(|it| opening.contains(it["prompt"].text().trim()));
        let longest = own.max_set_by_key(|it| it["prompt"].text().len());
        let mut names =
            longest.iter().map(|it| SUBAGENT_NAMES.iter().find_map(|key| it[key].as_str()));
        names.all_equal_value().ok()?.map(Into::into)
    }

    /// Adds the result that the model received. Returns true if that is needed and has not arrived
    /// yet.
    fn add_result(
        &self,
        call: &mut ToolCall,
        result: Option<&CallResult>,
        is_reported: bool,
    ) -> bool {
        let Some(result) = result else {
            let awaits = self.setup.is_preset()
                && call.name == GEMINI_SHELL
                && call.status == CallStatus::Ok;
            if awaits {
                call.status = CallStatus::Unfinished;
            }
            return awaits;
        };
        let ending = regex!(r"^(Exit Code: -?[1-9]|Signal: )");
        let exited_badly = call.name == GEMINI_SHELL
            && (result.output.lines().rev().take(5).any(|line| ending.is_match(line))
                || result.output.contains("Command was automatically cancelled"));
        call.output.clone_from(&result.output);
        if result.is_error && is_denial(&result.output) {
            (call.status, call.rejected) = (CallStatus::Denied, true);
        } else if call.status != CallStatus::Denied {
            let has_failed = result.is_error || exited_badly || call.status == CallStatus::Failed;
            call.status = if has_failed { CallStatus::Failed } else { CallStatus::Ok };
            // Gemini CLI reports every call that it attempts, so an unreported error means that it
            // rejected the call.
            call.rejected |= result.is_error && !is_reported && !call.subagent;
        }
        false
    }

    /// A call as the agent reported it, without the gateway's record.
    fn read_reported(&self, reported: &ReportedCall) -> ToolCall {
        let call = &reported.call;
        let raw = call.raw_output.clone().unwrap_or_default();
        let content = json!(call.content);
        let texts =
            content.items().iter().filter_map(|it| it["content"]["text"].as_str()).join("\n");
        let others = [&raw, &raw["output"], &raw["content"], &raw["error"], &raw["message"]];
        let other = || others.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned();
        let output = if texts.is_empty() { other() } else { texts };
        let is_invalid = call.title == "Invalid Tool";
        let exit_code = EXIT_CODES.iter().find_map(|at| raw.pointer(at));
        let status = match call.status {
            _ if reported.is_denied && call.status != ToolCallStatus::Completed => {
                CallStatus::Denied
            }
            ToolCallStatus::Failed if raw["code"] == "denied" || is_denial(&output) => {
                CallStatus::Denied
            }
            ToolCallStatus::Failed => CallStatus::Failed,
            ToolCallStatus::Completed if is_invalid || exit_code.is_some_and(|it| it != 0) => {
                CallStatus::Failed
            }
            ToolCallStatus::Completed => CallStatus::Ok,
            _ => CallStatus::Unfinished,
        };
        let neutral = match call.kind {
            ToolKind::Execute => Some(SHELL),
            ToolKind::Read | ToolKind::Search => Some(READ),
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Some(WRITE),
            _ => None,
        };
        let paths: Vec<_> = call.locations.iter().map(|it| it.path.to_string_lossy()).collect();
        let input = call.raw_input.clone().unwrap_or_else(|| match neutral {
            Some(SHELL) => json!({ "command": call.title }),
            _ => json!({ "title": call.title, "paths": paths }),
        });
        let name = self.canonical_name(&own_name(reported));
        let neutral = tools::neutral(&name, &self.setup.profiles).or(neutral);
        let neutral = neutral.filter(|_| !name.starts_with("mcp__"));
        ToolCall {
            turn: reported.turn,
            name,
            neutral_names: neutral.map(Into::into).into_iter().collect(),
            input,
            output,
            status,
            subagent: reported.is_subagent,
            rejected: is_invalid || status == CallStatus::Denied,
            ..ToolCall::default()
        }
    }

    /// A mock's tool is named `mcp__SERVER__TOOL`, whatever the agent calls it.
    pub fn canonical_name(&self, own: &str) -> String {
        let mut mocks = self.setup.conversation.mcp.iter().flat_map(|(server, mock)| {
            mock.keys().map(move |tool| tools::server_prefix(server) + tool)
        });
        mocks.find(|mock| is_same_tool(own, mock)).unwrap_or_else(|| own.into())
    }
}

/// Few agents report a tool's name. Gemini CLI puts it in the call's id, and others in the first
/// title.
fn own_name(ReportedCall { call, first_title, .. }: &ReportedCall) -> String {
    let in_id = call.tool_call_id.0.rsplit_once("__").map(|(name, _)| name);
    let is_word = !first_title.is_empty() && !first_title.contains(char::is_whitespace);
    let skill = first_title.starts_with("Using skill: ").then_some("skill");
    let in_title = skill.or(is_word.then_some(first_title.as_str()));
    let kind = json!(call.kind);
    call.name.as_deref().or(in_id).or(in_title).unwrap_or(kind.as_str().unwrap_or("other")).into()
}

fn id_without_prefix(id: &str) -> &str {
    id.rsplit("__").next().unwrap_or(id)
}

fn is_same(id: &str, reported: &ReportedCall) -> bool {
    id_without_prefix(id) == id_without_prefix(&reported.call.tool_call_id.0)
}

fn is_denial(output: &str) -> bool {
    regex!(
        r"^(Tool execution .*(denied by policy|blocked)|The user (has specified a rule|rejected))"
    )
    .is_match(output)
}
