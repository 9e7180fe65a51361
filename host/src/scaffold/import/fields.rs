//! The fields of another tool's test, as an importer consumes them.

use redfirst_core::model::LenientJson;
use redfirst_core::suite::{Node, Value};
use serde_json::{Map, Value as Json};

/// A map whose keys are taken one by one, so that the rest can be listed.
#[derive(Clone, Default)]
pub struct Fields(pub Map<String, Json>);

impl Fields {
    pub fn of(value: Json) -> Self {
        match value {
            Json::Object(map) => Self(map),
            Json::Null => Self::default(),
            other => Self([("value".into(), other)].into_iter().collect()),
        }
    }

    /// Removes the key and converts its value. If `read` returns None, the key stays.
    pub fn take<T>(&mut self, key: &str, read: impl FnOnce(&Json) -> Option<T>) -> Option<T> {
        let value = read(self.0.get(key)?)?;
        self.0.shift_remove(key);
        Some(value)
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.0.shift_remove(key)
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.take(key, text)
    }

    /// The text of the first of these keys that has any.
    pub fn first_text(&mut self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.text(key))
    }

    pub fn number(&mut self, key: &str) -> Option<u32> {
        self.take(key, |value| text(value)?.parse().ok())
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.take(key, |value| text(value)?.to_lowercase().parse().ok())
    }

    pub fn list(&mut self, key: &str) -> Vec<Json> {
        let value = self.remove(key).filter(|value| !value.is_null());
        value.map(|value| value.one_or_many().to_vec()).unwrap_or_default()
    }

    pub fn texts(&mut self, key: &str) -> Vec<String> {
        self.take(key, |value| value.one_or_many().iter().map(text).collect()).unwrap_or_default()
    }

    pub fn table(&mut self, key: &str) -> Self {
        Self(self.take(key, |it| it.as_object().cloned()).unwrap_or_default())
    }

    /// Moves the keys of an inner table up to this one.
    pub fn flatten(&mut self, key: &str) {
        let inner = self.table(key);
        self.0.extend(inner.0);
    }

    /// Removes keys that mean nothing in a scenario.
    pub fn drop(&mut self, keys: &[&str]) {
        self.0.retain(|key, _| !keys.contains(&&**key));
    }

    /// A grader with a key that was not understood may ask for more than its checks would.
    pub fn require_none(&self) -> Result<(), String> {
        self.rest().next().map_or(Ok(()), |rest| Err(format!("no check takes {rest}")))
    }

    pub fn rest(&self) -> impl Iterator<Item = String> {
        self.named_rest().map(|it| it.1)
    }

    /// Each key that has a value, and the two in words.
    pub fn named_rest(&self) -> impl Iterator<Item = (&str, String)> {
        let is_empty =
            |it: &Json| it.is_null() || *it == "" || it.as_array().is_some_and(Vec::is_empty);
        let given = self.0.iter().filter(move |(_, value)| !is_empty(value));
        given.map(|(key, value)| {
            (&**key, format!("`{key}`: {}", text(value).unwrap_or_else(|| value.to_string())))
        })
    }
}

/// A scalar that is not blank.
pub fn text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Converts YAML to JSON. Every scalar becomes a string, exactly as it was written.
pub fn from_yaml(node: &Node) -> Json {
    match &node.value {
        _ if node.is_blank() || node.is_null() => Json::Null,
        Value::Plain(text) | Value::Quoted(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(from_yaml).collect(),
        Value::Map(entries) => {
            entries.iter().map(|(key, value)| (key.text.clone(), from_yaml(value))).collect()
        }
    }
}
