//! The forms of a tool call's input that a regex is tried on.

use redfirst_oracle::documents::{ToolCall, ToolRole};
use redfirst_oracle::select::Pattern;
use serde_json::Value;

use crate::roles::Roles;

/// What the model writes about a command or a sub-agent's task, for a person to read. In another
/// tool's input, such as that of a new ticket, a `description` is the work itself.
const LABELS: [&str; 4] = ["description", "justification", "prefix_rule", "task_name"];
const SCRIPTS: [&str; 2] = ["command", "cmd"];

/// The whole as JSON, and then each value in it.
pub fn of(input: &Value) -> Vec<String> {
    let mut forms = vec![input.to_string()];
    strings(input, &mut forms);
    // To a shell, a line that ends in a backslash goes on.
    let continued = forms.iter().filter(|form| form.contains("\\\n"));
    forms.extend(continued.map(|form| form.replace("\\\n", "")).collect::<Vec<_>>());
    forms
}

/// What a hook made of the input, and the files that a shell call was seen to change.
pub fn besides(call: &ToolCall) -> Vec<String> {
    let changed = call.changed.iter().filter(|_| call.watched).map(|it| it.path.clone());
    call.rewritten.iter().flat_map(of).chain(changed).collect()
}

/// The input without its labels, but for one whose key the regex spells out in quotes.
pub fn unlabelled(call: &ToolCall, regex: &Pattern, roles: &Roles) -> Value {
    let mut input = call.input.clone();
    let is_labelled = is_shell(call) || roles.of(&call.name) == Some(ToolRole::Subagent);
    let Some(fields) = input.as_object_mut().filter(|_| is_labelled) else { return input };
    let is_asked_for = |key: &str| regex.written().contains(&format!("\"{key}\""));
    fields.retain(|key, _| !LABELS.contains(&key.as_str()) || is_asked_for(key));
    for key in SCRIPTS.iter().filter(|_| !regex.written().contains('#')) {
        if let Some(Value::String(script)) = fields.get_mut(*key) {
            let lines = script.split_inclusive('\n');
            *script = lines.skip_while(|line| line.trim_start().starts_with('#')).collect();
        }
    }
    input
}

pub fn is_shell(call: &ToolCall) -> bool {
    call.neutral_names.iter().any(|name| name == "shell")
}

/// Each string as the agent meant it, without JSON's escapes; a list of words as one command too.
fn strings(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Object(fields) => fields.values().for_each(|field| strings(field, found)),
        Value::Array(items) => {
            let words: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
            found.extend(words.map(|words| words.join(" ")));
            items.iter().for_each(|item| strings(item, found));
        }
        Value::Number(_) | Value::Bool(_) => found.push(value.to_string()),
        Value::Null => {}
    }
}
