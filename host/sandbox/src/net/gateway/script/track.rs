//! The steps of one conversation, the main one or a sub-agent's, and how far they have been played.

use memchr::memmem;
use redfirst_core::suite::ScriptStep;
use serde_json::Value;

/// Identifies a request's conversation, and how far that has got.
#[derive(PartialEq)]
pub struct Position {
    pub prompt_hash: blake3::Hash,
    pub message_count: usize,
    pub has_tools: bool,
}

#[derive(Default)]
pub struct Track {
    pub steps: Vec<ScriptStep>,
    pub played: usize,
    /// The request that got the last step, if that was in this turn.
    pub last: Option<Position>,
    /// The id of the call that started its sub-agent. Empty for the main conversation.
    pub started_by: String,
    /// The longest text in that call's input, which is the sub-agent's task.
    pub task: String,
    /// The sub-agent that plays it, once one has asked.
    pub player: Option<String>,
}

impl Track {
    pub fn of_subagent(steps: &[ScriptStep], call: String, input: &Value) -> Self {
        let texts = input.as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str());
        let task = texts.max_by_key(|it| it.len()).unwrap_or_default().into();
        Self { steps: steps.into(), started_by: call, task, ..Self::default() }
    }

    /// None if the request belongs to another conversation.
    pub fn step_for(&self, position: &Position, request: &[u8]) -> Option<usize> {
        let Some(last) = &self.last else { return Some(self.played) };
        // A client that has the provider store the history sends only the call's result.
        if memmem::find(request, self.call_id(self.played - 1).as_bytes()).is_some() {
            Some(self.played)
        } else if position == last {
            Some(self.played - 1)
        } else {
            (position.prompt_hash == last.prompt_hash).then_some(self.played)
        }
    }

    pub fn call_id(&self, step: usize) -> String {
        let path = self.started_by.trim_start_matches("call_").replace("scripted_", "");
        let prefix = if path.is_empty() { path } else { path + "_" };
        format!("call_{prefix}scripted_{}", step + 1)
    }
}
