//! Reads JSON from other programs, whose shape may change at any time.

use serde_json::Value;

/// Accessors that return an empty value for anything that is missing or has another type.
pub trait LenientJson {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    /// The items of an array, or else the value itself as the only item.
    fn one_or_many(&self) -> &[Value];
    fn count(&self) -> u64;
    fn strings(&self) -> Vec<String>;
    /// Every string in it, at any depth.
    fn all_texts(&self) -> Vec<&str>;
    /// A string, or the text of a list of content blocks.
    fn content(&self) -> String;
}

impl LenientJson for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn one_or_many(&self) -> &[Value] {
        self.as_array().map_or(std::slice::from_ref(self), Vec::as_slice)
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }

    fn strings(&self) -> Vec<String> {
        self.items().iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    fn all_texts(&self) -> Vec<&str> {
        match self {
            Value::String(text) => vec![text],
            Value::Array(items) => items.iter().flat_map(Self::all_texts).collect(),
            Value::Object(fields) => fields.values().flat_map(Self::all_texts).collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
        }
    }

    fn content(&self) -> String {
        let blocks = self.items().iter().filter_map(|block| block["text"].as_str());
        self.as_str().map_or_else(|| blocks.collect::<Vec<_>>().join("\n"), str::to_owned)
    }
}
