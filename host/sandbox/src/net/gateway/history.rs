//! Finding the calls and results in a request's conversation, in any of the protocols.

use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::request::full_name;

pub enum Entry<'a> {
    Call(PastCall<'a>),
    Result(PastResult<'a>),
}

pub struct PastCall<'a> {
    id: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
    input: &'a Value,
}

pub struct PastResult<'a> {
    pub id: &'a str,
    /// The `key` of its call.
    pub key: &'a str,
    pub is_error: Option<bool>,
    content: &'a Value,
}

impl<'a> PastCall<'a> {
    /// Its id or, since Gemini's protocol needs none, its name.
    pub fn key(&self) -> &'a str {
        if self.id.is_empty() { self.name } else { self.id }
    }

    pub fn name(&self) -> String {
        full_name(self.namespace, self.name)
    }

    pub fn input(&self) -> Value {
        let parsed = self.input.as_str().and_then(|text| serde_json::from_str(text).ok());
        parsed.unwrap_or_else(|| self.input.clone())
    }
}

impl PastResult<'_> {
    pub fn output(&self) -> String {
        match self.content {
            Value::Object(_) => self.content.all_texts().join("\n"),
            other => other.content(),
        }
    }
}

/// Responses has them as items of the conversation, and the other protocols inside its messages.
pub fn entries(history: &[Value]) -> impl Iterator<Item = Entry<'_>> {
    let items = history.iter().flat_map(|message| {
        let parts = ["content", "tool_calls", "parts"].map(|key| message[key].items());
        [message].into_iter().chain(parts.into_iter().flatten())
    });
    items.filter_map(|item| result(item).map(Entry::Result).or_else(|| call(item).map(Entry::Call)))
}

fn call(item: &Value) -> Option<PastCall<'_>> {
    let kind = item["type"].text();
    let (holder, tool) = if let Some(call) = item.get("functionCall") {
        (call, call)
    } else if let Some(tool) = first_of(item, &["function", "custom"]) {
        (item, tool)
    } else if kind.ends_with("tool_use") || kind.ends_with("_call") {
        (item, item)
    } else {
        return None;
    };
    let input = first_of(tool, &["args", "arguments", "input", "action", "operation"]);
    Some(PastCall {
        id: first_of(holder, &["call_id", "id"]).map_or("", Value::text),
        namespace: item["namespace"].as_str(),
        name: tool["name"].as_str().unwrap_or(kind.trim_end_matches("_call")),
        input: input.unwrap_or(&Value::Null),
    })
}

fn result(item: &Value) -> Option<PastResult<'_>> {
    let (id, content, is_error) = if let Some(answer) = item.get("functionResponse") {
        let (id, content) = (answer["id"].text(), &answer["response"]);
        let key = if id.is_empty() { answer["name"].text() } else { id };
        let is_error = Some(content.get("error").is_some());
        return Some(PastResult { id, key, is_error, content });
    } else if let Some(id) = item["tool_use_id"].as_str() {
        (id, &item["content"], Some(item["is_error"] == true))
    } else if let Some(id) = item["tool_call_id"].as_str() {
        (id, &item["content"], None)
    } else if item["type"].text().ends_with("_output") {
        (item["call_id"].as_str()?, &item["output"], None)
    } else {
        return None;
    };
    Some(PastResult { id, key: id, is_error, content })
}

fn first_of<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().map(|key| &object[key]).find(|value| !value.is_null())
}
