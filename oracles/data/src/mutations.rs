//! Ways to change a document, for `damage` to choose from.

use redfirst_oracle::select::MARK;
use serde_json::{Value, json};

/// `document` with each of these values changed.
pub fn changed(document: &Value, pointers: &[String], change: &dyn Fn(&Value) -> Value) -> Value {
    let mut document = document.clone();
    for pointer in pointers {
        if let Some(value) = document.pointer_mut(pointer) {
            *value = change(value);
        }
    }
    document
}

pub fn without(document: &Value, pointers: &[String]) -> Value {
    let mut document = document.clone();
    // From the last, so that the indexes of the others stay true.
    for (parent, key) in pointers.iter().rev().filter_map(|pointer| pointer.rsplit_once('/')) {
        match (document.pointer_mut(parent), key.parse::<usize>()) {
            (Some(Value::Array(items)), Ok(index)) if index < items.len() => {
                drop(items.remove(index))
            }
            (Some(Value::Object(fields)), _) => {
                drop(fields.remove(&key.replace("~1", "/").replace("~0", "~")))
            }
            _ => {}
        }
    }
    document
}

/// `document` with more copies of one value beside it.
pub fn multiplied(document: &Value, pointer: &str, more: usize) -> Vec<Value> {
    let copy = |(end, _)| {
        let (parent, rest) = pointer.split_at(end);
        let child = rest[1..].find('/').map_or(pointer, |length| &pointer[..=end + length]);
        let (mut document, item) = (document.clone(), document.pointer(child)?);
        match document.pointer_mut(parent)? {
            Value::Array(items) => items.extend(vec![item.clone(); more]),
            Value::Object(fields) => {
                fields.extend((0..more).map(|it| (format!("{MARK}{it}"), item.clone())))
            }
            _ => {}
        }
        Some(document)
    };
    pointer.rmatch_indices('/').filter_map(copy).collect()
}

/// `document` with `leaf` put where a query of plain names would find it. A wildcard or an index
/// becomes an array of one.
pub fn planted(document: &Value, query: &str, leaf: &Value) -> Value {
    let steps = query.split(['$', '.', '[', ']']).map(|step| step.trim_matches(['\'', '"']));
    let mut document = document.clone();
    let mut place = &mut document;
    for step in steps.filter(|step| !step.is_empty()) {
        let is_item = step == "*" || step.parse::<usize>().is_ok();
        if is_item && place.get(0).is_none() {
            *place = json!([{}]);
        } else if !is_item && !place.is_object() {
            *place = json!({});
        }
        place = if is_item { &mut place[0] } else { &mut place[step] };
    }
    *place = leaf.clone();
    document
}

/// A value of another type.
pub fn mistyped(value: &Value) -> Value {
    if value.is_string() { 0.into() } else { MARK.into() }
}

/// The same shape with every scalar mistyped, and one more field or item at each level.
pub fn scrambled(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(scrambled).chain([MARK.into()]).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(key, field)| (key.as_str(), scrambled(field)))
            .chain([(MARK, MARK.into())])
            .collect(),
        scalar => mistyped(scalar),
    }
}
