//! Adds derived details to tool calls and skill uses for oracles. They are computed on demand, so
//! old runs get them too.

use serde_json::Value;

use super::Transcript;
use crate::documents::{Skills, ToolCall};
use crate::shell::{command_sequence, quoted};

impl Transcript {
    pub(super) fn enriched_calls(&self) -> Option<Vec<ToolCall>> {
        let enrich = |call: &ToolCall| {
            let is_shell = call.neutral_names.iter().any(|name| name == "shell");
            let mut commands =
                is_shell.then(|| command_sequence(&script_of(&call.input))).flatten();
            // A background call succeeds as soon as its script starts, so its status says nothing
            // about the commands.
            if call.input["run_in_background"] == true
                || call.input["is_background"] == true
                || call.input["mode"] == "async"
                || call.name == "bash" && call.output.contains("still running")
                || call.name == "Monitor"
                || call.output.contains("Process running")
            {
                commands.iter_mut().flatten().for_each(|command| command.decides = false);
            }
            ToolCall { by: author_of(call), commands, ..call.clone() }
        };
        Some(self.tool_calls.as_ref()?.iter().map(enrich).collect())
    }

    pub(super) fn enriched_skills(&self) -> Option<Skills> {
        let mut skills = self.skills.clone()?;
        for used in skills.used.iter_mut().filter(|used| !used.typed) {
            used.by = self.calls().get(used.position as usize).and_then(author_of);
        }
        Some(skills)
    }
}

fn author_of(call: &ToolCall) -> Option<String> {
    call.subagent.then(|| call.by.clone().unwrap_or_default())
}

/// `chars` is what Codex types into a shell that it left running.
fn script_of(input: &Value) -> String {
    match ["command", "cmd", "chars"].iter().find_map(|key| input.get(key)) {
        Some(Value::Array(words)) => {
            words.iter().filter_map(Value::as_str).map(|word| quoted(word) + " ").collect()
        }
        text => text.and_then(Value::as_str).unwrap_or_default().into(),
    }
}
