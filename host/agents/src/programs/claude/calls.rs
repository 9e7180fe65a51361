//! The tool calls in Claude Code's stream, and what became of each.

use std::collections::HashMap;

use redfirst_core::documents::{CallStatus, ToolCall, Turn};
use redfirst_core::model::LenientJson;
use serde_json::{Value, json};

use super::{exit_code, inventory};

/// A typed skill that runs in a fork has no call. This and its name stand in for the id of one.
const TYPED_FORK: &str = "forked-command-";
/// The calls of the agents that this tool starts are not in the stream.
const WORKFLOW: &str = "Workflow";

#[derive(Clone, Debug, Default)]
pub struct Calls {
    pub list: Vec<ToolCall>,
    /// One for each of `list`.
    pub states: Vec<CallState>,
    /// A model may give several calls the same id.
    by_id: HashMap<String, Vec<usize>>,
    /// How many have ended.
    pub results: usize,
}

#[derive(Clone, Debug, Default)]
pub struct CallState {
    pub id: String,
    /// The id of the message that holds it. None while only a notice has named it.
    message: Option<String>,
    /// How many results came before its own.
    pub result: Option<usize>,
    /// Whether its result said who decided on it and if its input changed, as newer versions do.
    pub has_details: bool,
    pub input_changed: bool,
    pub is_refused_by_hook: bool,
    /// Whether the program asked us about it.
    pub was_asked: bool,
    /// The program calls it denied, but the user answered or interrupted it.
    pub is_excused: bool,
    pub is_background: bool,
    /// Whether it ran alongside another call with its id, so that their results may be swapped.
    is_ambiguous: bool,
}

impl Calls {
    /// Records a `tool_use` block of an `assistant` event.
    pub fn begin(&mut self, block: &Value, event: &Value, turns: &[Turn]) {
        let (id, message) = (block["id"].text(), event["message"]["id"].text());
        let by = event["parent_tool_use_id"].as_str().map(|parent| self.subagent(parent, event));
        let noticed = self.with_id(id).find(|&index| self.states[index].message.is_none());
        let index = noticed.unwrap_or_else(|| self.add(id, block["name"].text(), turns));
        let before = index.checked_sub(1).and_then(|it| self.states[it].message.as_deref());
        let call = &mut self.list[index];
        call.parallel = !message.is_empty() && before == Some(message);
        (call.input, call.subagent, call.by) = (block["input"].clone(), by.is_some(), by);
        self.states[index].message = Some(message.into());
    }

    /// The call that a notice is about. A notice may come before the message that holds its call.
    pub fn named_by(&mut self, notice: &Value, input: &Value, turns: &[Turn]) -> usize {
        let id = notice["tool_use_id"].text();
        let fit = |&index: &usize| {
            let call = &self.list[index];
            (
                call.status != CallStatus::Ok,
                call.input == *input,
                self.states[index].result.is_none(),
            )
        };
        let index = self.with_id(id).max_by_key(fit).unwrap_or_else(|| {
            let index = self.add(id, notice["tool_name"].text(), turns);
            self.list[index].input = input.clone();
            index
        });
        self.states[index].is_refused_by_hook |= notice["decision_reason_type"] == "hook";
        index
    }

    pub fn deny(&mut self, denial: &Value, turns: &[Turn]) {
        let index = self.named_by(denial, &denial["tool_input"], turns);
        let (call, state) = (&mut self.list[index], &mut self.states[index]);
        if !state.is_excused {
            (call.status, call.rejected) = (CallStatus::Denied, true);
            // An older version does not say who refused a call.
            state.is_refused_by_hook |= state.result.is_some() && !state.has_details;
        }
    }

    /// Records a `tool_result` block of a `user` event, and returns the index of its call.
    pub fn end(&mut self, block: &Value, event: &Value) -> Option<usize> {
        let id = block["tool_use_id"].text();
        let open: Vec<_> =
            self.with_id(id).filter(|&it| self.states[it].result.is_none()).collect();
        open.iter().for_each(|&index| self.states[index].is_ambiguous |= open.len() > 1);
        let index = *open.first()?;
        let (call, state) = (&mut self.list[index], &mut self.states[index]);
        let details = event["tool_result_meta"].items().iter().find(|it| it["id"] == id);
        let failed = block["is_error"] == true;
        state.result = Some(self.results);
        self.results += 1;
        state.is_refused_by_hook &= failed;
        if let Some(details) = details {
            state.has_details = true;
            state.input_changed = details["input_changed"] == true;
            if details["refused_by"] == "hook" {
                (state.is_refused_by_hook, call.rejected) = (true, true);
                call.status = CallStatus::Denied;
            }
        }
        call.output = block["content"].content();
        if call.status != CallStatus::Denied {
            call.status = if failed { CallStatus::Failed } else { CallStatus::Ok };
        }
        let complaint = call.output.strip_prefix("<tool_use_error>");
        call.rejected |=
            failed && complaint.is_some_and(|said| !said.starts_with("Error calling tool"));
        Some(index)
    }

    /// Call this once any change to the call's input is known.
    pub fn read_exit_code(&mut self, index: usize, event: &Value) {
        let (call, state) = (&mut self.list[index], &self.states[index]);
        if call.name == "Bash" && !state.is_background && !state.is_ambiguous {
            call.exit_code = exit_code::of(call, &event["tool_use_result"]);
        }
    }

    /// The latest call with this id.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.with_id(id).next_back()
    }

    /// Claude Code reports the calls that we interrupt as denied, but they are only unfinished.
    pub fn excuse_open_calls(&mut self) {
        for (call, state) in self.list.iter().zip(&mut self.states) {
            state.is_excused |= call.status == CallStatus::Unfinished;
        }
    }

    /// Whether something may have run that the stream does not show.
    pub fn are_incomplete(&self) -> bool {
        let is_unknown = |call: &ToolCall| call.rewritten == Some(json!({}));
        self.list.iter().any(|call| call.name == WORKFLOW && !call.rejected || is_unknown(call))
    }

    fn with_id(&self, id: &str) -> impl DoubleEndedIterator<Item = usize> + use<'_> {
        self.by_id.get(id).into_iter().flatten().copied()
    }

    fn add(&mut self, id: &str, name: &str, turns: &[Turn]) -> usize {
        let index = self.list.len();
        self.by_id.entry(id.into()).or_default().push(index);
        self.states.push(CallState { id: id.into(), ..CallState::default() });
        self.list.push(ToolCall {
            turn: turns.len() as u32,
            after_replies: turns.last().map_or(0, |turn| turn.replies.len() as u32),
            name: name.into(),
            neutral_names: inventory::neutral_names(name),
            ..ToolCall::default()
        });
        index
    }

    /// A sub-agent is named by its type, and a skill that runs in a fork by the skill's name.
    fn subagent(&self, parent: &str, event: &Value) -> String {
        let starts_agents =
            |&index: &usize| ["Agent", "Task", "Skill"].contains(&&*self.list[index].name);
        let input = self.with_id(parent).rfind(starts_agents).map(|index| &self.list[index].input);
        let skill = input.and_then(|it| it["skill"].as_str()).or(parent.strip_prefix(TYPED_FORK));
        let asked_for = input.map(|it| it["subagent_type"].as_str().unwrap_or("general-purpose"));
        skill.or(event["subagent_type"].as_str()).or(asked_for).unwrap_or_default().into()
    }
}
