//! The sub-agents and background commands that Claude Code tracks.

use std::collections::HashMap;

use redfirst_core::documents::CallStatus;
use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::calls::Calls;

const SHELL: &str = "local_bash";
const AGENT: &str = "local_agent";

#[derive(Clone, Debug, Default)]
pub struct Tasks {
    /// As the program last listed them.
    in_background: Vec<Value>,
    by_id: HashMap<String, Task>,
    pub subagents: Vec<SubagentStart>,
}

#[derive(Clone, Debug, Default)]
struct Task {
    /// The index of the call that started it.
    call: Option<usize>,
    is_agent: bool,
    is_background: bool,
    /// Its last `task_notification`.
    ending: Option<Value>,
}

#[derive(Clone, Debug)]
pub struct SubagentStart {
    pub name: String,
    pub turn: u32,
    /// The index of the call that started it or, if none did, of the next call.
    pub position: usize,
}

impl Tasks {
    pub fn start(&mut self, event: &Value, turn: u32, calls: &mut Calls) {
        let task = self.by_id.entry(event["task_id"].text().into()).or_default();
        task.call = event["tool_use_id"].as_str().and_then(|id| calls.find(id));
        task.is_agent = event["task_type"] == AGENT;
        task.is_background |= event["is_backgrounded"] == true;
        task.mark_call(calls);
        if let Some(name) = event["subagent_type"].as_str() {
            let position = task.call.unwrap_or(calls.list.len());
            self.subagents.push(SubagentStart { name: name.into(), turn, position });
        }
    }

    /// Takes a new list of the background tasks, and returns whether any has ended.
    pub fn list(&mut self, tasks: &[Value], calls: &mut Calls) -> bool {
        for listed in tasks {
            let task = self.by_id.entry(listed["task_id"].text().into()).or_default();
            task.is_background = true;
            task.mark_call(calls);
        }
        let before = std::mem::replace(&mut self.in_background, tasks.into());
        before.iter().any(|old| tasks.iter().all(|new| new["task_id"] != old["task_id"]))
    }

    pub fn end(&mut self, event: &Value) {
        if let Some(task) = self.by_id.get_mut(event["task_id"].text())
            && task.is_agent
            && event["status"] != "stopped"
        {
            task.ending = Some(event.clone());
        }
    }

    /// Whether any task holds the turn open. A shell does not, since it may be a server.
    pub fn hold_turn(&self) -> bool {
        self.in_background.iter().any(|task| task["task_type"] != SHELL)
    }

    pub fn any_running(&self) -> bool {
        !self.in_background.is_empty()
    }

    pub fn any_were_background(&self) -> bool {
        self.by_id.values().any(|task| task.is_background)
    }

    /// The command or description of each task in the background.
    pub fn running(&self, calls: &Calls) -> Vec<String> {
        let describe = |listed: &Value| {
            let call = self.by_id.get(listed["task_id"].text()).and_then(|task| task.call);
            let command = call.and_then(|index| calls.list[index].input["command"].as_str());
            command.unwrap_or(listed["description"].text()).to_owned()
        };
        self.in_background.iter().map(describe).collect()
    }

    /// The call that starts a background sub-agent returns at once, and the report comes later.
    pub fn add_reports(&self, calls: &mut Calls) {
        for task in self.by_id.values().filter(|task| task.is_background) {
            let Some((index, ending)) = task.call.zip(task.ending.as_ref()) else { continue };
            let call = &mut calls.list[index];
            call.output = ending["summary"].text().into();
            if ending["status"] == "failed" {
                call.status = CallStatus::Failed;
            }
        }
    }
}

impl Task {
    fn mark_call(&self, calls: &mut Calls) {
        if let Some(index) = self.call {
            calls.states[index].is_background |= self.is_background;
        }
    }
}
