//! Merging our settings with those that a step left in the agent's home.

use std::io;

use serde_json::Value;

/// Reads a JSON object. Blank text is an empty one.
pub fn parse(text: &str) -> io::Result<Value> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    Ok(Value::Object(serde_json::from_str(text)?))
}

/// Merges objects key by key. Anything else in `top` replaces what `base` has.
pub fn merge(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (key, value) in top {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, top) => *base = top,
    }
}
