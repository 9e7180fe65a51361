//! Helpers for building and writing JSON documents.

use redfirst_core::evidence::FORMAT;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::text::is_unsafe;

/// Pretty JSON that is also safe in a terminal or a CI log. The characters that are escaped can
/// occur only inside strings, so the value is unchanged.
pub fn to_text(document: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(document).expect("reports have only text for keys");
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) || (c == '[' && (safe.ends_with("##") || safe.ends_with("##vso"))) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// One object with the fields of all the objects, in order. Any other value is skipped.
pub fn merge_objects(objects: impl IntoIterator<Item = Value>) -> Value {
    objects.into_iter().flat_map(serde_json::from_value::<Map<_, _>>).flatten().collect()
}

/// The fields after the `format` field that starts every document.
pub fn versioned(fields: impl Serialize) -> Value {
    merge_objects([json!({ "format": FORMAT }), json!(fields)])
}
