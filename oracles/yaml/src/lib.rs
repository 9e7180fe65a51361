//! YAML 1.2 as JSON.

use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Value, json};

const DEEPEST: usize = 128;
/// Aliases of aliases can make a few lines stand for billions of values.
const MOST_ALIASED: usize = 1_000_000;

pub struct Malformed {
    pub line: usize,
    pub problem: String,
}

impl Malformed {
    pub fn at(line: usize, problem: &str) -> Self {
        Self { line, problem: problem.to_owned() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum RepeatedKeys {
    Refused,
    LastWins,
}

/// A sequence or mapping that is still being read.
struct Open {
    anchor: usize,
    value: Value,
    key: Option<String>,
}

/// One document, or an array of them if there are several.
pub fn parse(text: &str, repeated: RepeatedKeys) -> Result<Value, Malformed> {
    let (mut documents, mut open) = (Vec::new(), Vec::<Open>::new());
    let (mut anchors, mut aliased) = (BTreeMap::<usize, Value>::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| Malformed::at(error.marker().line(), error.info()))?;
        let malformed = |problem: &str| Malformed::at(span.start.line(), problem);
        let is_key = open.last().is_some_and(|it| it.value.is_object() && it.key.is_none());
        let (anchor, value) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if open.len() == DEEPEST {
                    return Err(malformed("it is nested too deeply"));
                }
                let is_mapping = matches!(event, Event::MappingStart(..));
                let value = if is_mapping { json!({}) } else { json!([]) };
                open.push(Open { anchor, value, key: None });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { anchor, value, .. }) = open.pop() else { continue };
                (anchor, merged(value))
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_text =
                    style != ScalarStyle::Plain || tag.is_some_and(|it| it.suffix == "str");
                (anchor, if is_key || is_text { text.into() } else { typed(&text) })
            }
            Event::Alias(anchor) => {
                let value =
                    anchors.get(&anchor).ok_or_else(|| malformed("an alias holds itself"))?;
                aliased += size(value);
                if aliased > MOST_ALIASED {
                    return Err(malformed("its aliases expand to too much"));
                }
                (0, value.clone())
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        match open.last_mut() {
            Some(Open { value: Value::Array(items), .. }) => items.push(value),
            Some(Open { value: Value::Object(fields), key, .. }) => match key.take() {
                Some(key) => drop(fields.insert(key, value)),
                None => {
                    let name = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                    if repeated == RepeatedKeys::Refused && fields.contains_key(&name) {
                        return Err(malformed(&format!("the key {value} is there twice")));
                    }
                    *key = Some(name);
                }
            },
            _ => documents.push(value),
        }
    }
    Ok(if documents.len() > 1 { documents.into() } else { documents.pop().unwrap_or_default() })
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.iter().map(|(key, it)| key.len() / 16 + size(it)).sum(),
        Value::String(text) => text.len() / 16,
        _ => 0,
    }
}

/// Applies the merge key, `<<`.
fn merged(mut value: Value) -> Value {
    let Value::Object(fields) = &mut value else { return value };
    let sources = match fields.get("<<") {
        Some(Value::Array(sources)) => sources.clone(),
        Some(source @ Value::Object(_)) => vec![source.clone()],
        _ => return value,
    };
    fields.remove("<<");
    for (key, inherited) in sources.iter().filter_map(Value::as_object).flatten() {
        fields.entry(key).or_insert_with(|| inherited.clone());
    }
    value
}

fn typed(text: &str) -> Value {
    let in_radix = |prefix, radix| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let integer = in_radix("", 10).or_else(|| in_radix("0x", 16)).or_else(|| in_radix("0o", 8));
    let float = || text.parse::<f64>().ok().filter(|number| number.is_finite());
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => integer.map(Value::from).or_else(|| float().map(Value::from)).unwrap_or(text.into()),
    }
}
