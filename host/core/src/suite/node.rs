//! A YAML tree whose scalars are still text. The code that knows the expected type interprets them,
//! so that `0007` stays `0007` where text is expected.

use serde::Serialize;

use super::plain_scalar_value;
use crate::diagnostic::Place;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    pub value: Value,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Value {
    /// Unquoted, so it may be a number, a boolean or null. An empty value is `Plain("")`.
    Plain(String),
    /// Quoted or a block: always text.
    Quoted(String),
    List(Vec<Node>),
    /// In the order written. No key occurs twice.
    Map(Vec<(Key, Node)>),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Key {
    pub text: String,
    #[serde(skip)]
    pub place: Place,
}

impl Node {
    pub fn text(text: impl Into<String>, place: &Place) -> Self {
        Self { value: Value::Quoted(text.into()), place: place.clone() }
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Plain(text) | Value::Quoted(text) => Some(text),
            Value::List(_) | Value::Map(_) => None,
        }
    }

    /// The value of a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name.text == key).map(|(_, node)| node)
    }

    /// A list's items, or else the node as the only item.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether the value was left empty.
    pub fn is_blank(&self) -> bool {
        matches!(&self.value, Value::Plain(text) if text.is_empty())
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Plain(text) if matches!(&**text, "null" | "Null" | "NULL" | "~"))
    }

    /// Converts to JSON, giving unquoted values the types that YAML gives them.
    pub fn json(&self) -> serde_json::Value {
        match &self.value {
            Value::Quoted(text) => text.as_str().into(),
            Value::Plain(text) => plain_scalar_value(text),
            Value::List(items) => items.iter().map(Self::json).collect(),
            Value::Map(entries) => entries.iter().map(|(key, it)| (&key.text, it.json())).collect(),
        }
    }
}
