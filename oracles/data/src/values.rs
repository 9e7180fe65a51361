//! JSON values as users think of them.

use redfirst_oracle::select::Case;
use redfirst_oracle::select::wording::clip;
use serde_json::Value;

/// Equality in which `1` and `1.0` are one number.
pub fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|it| same(one, it)))
        }
        _ => one == other,
    }
}

/// What the user wrote, read in the way that comes closest to what was found.
///
/// An unquoted `1.10` arrives as both a `$number` and a `$text`, since only the data can tell which
/// was meant.
pub fn fitted(wanted: &Value, found: &Value, case: Case) -> Value {
    match (wanted, found) {
        (Value::Object(both), _) if both.contains_key("$number") && both.contains_key("$text") => {
            fitted(&both[if found.is_string() { "$text" } else { "$number" }], found, case)
        }
        (Value::Object(fields), _) => {
            fields.iter().map(|(key, it)| (key.as_str(), fitted(it, &found[key], case))).collect()
        }
        (Value::Array(items), _) => {
            items.iter().enumerate().map(|(index, it)| fitted(it, &found[index], case)).collect()
        }
        (Value::String(one), Value::String(other)) if case.fold(one) == case.fold(other) => {
            found.clone()
        }
        _ => wanted.clone(),
    }
}

pub fn show(value: &Value) -> String {
    clip(&value.to_string(), 200)
}

/// What a regex is tried on: a string's own text, and JSON for anything else.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
