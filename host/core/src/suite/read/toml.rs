//! TOML to nodes, so that the config is read by the same rules as a scenario.

use toml::de::{DeTable, DeValue};

use super::text::{FENCE_REMEDY, Lines};
use crate::diagnostic::{Diagnostic, Place, mistake};
use crate::suite::{Key, Node, Value};

pub fn parse_toml(text: &str, file: &str) -> Result<Node, Diagnostic> {
    let lines = Lines::new(text, file);
    let table = DeTable::parse(text).map_err(|error| {
        let place = error.span().map_or(Place::file(file), |span| lines.place(span.start));
        let line = text.lines().nth(place.line.saturating_sub(1) as usize).unwrap_or_default();
        let remedy = if line.contains(['“', '”', '‘', '’']) {
            "replace the curly quotes with straight ones"
        } else if line.starts_with("```") {
            FENCE_REMEDY
        } else if line.contains('\u{a0}') {
            "replace the no-break spaces with ordinary ones"
        } else if line.contains('\\') {
            "put text that holds a backslash in 'single quotes'"
        } else {
            "write each setting once, as `key = \"text\"`, `key = 3` or `key = true`"
        };
        mistake!("not valid TOML: {}", error.message()).at(&place).remedy(remedy)
    })?;
    Ok(node(&DeValue::Table(table.into_inner()), Place::file(file), &lines))
}

fn node(value: &DeValue, place: Place, lines: &Lines) -> Node {
    let child = |value: &toml::Spanned<DeValue>| {
        node(value.get_ref(), lines.place(value.span().start), lines)
    };
    let value = match value {
        DeValue::String(text) => Value::Quoted(text.to_string()),
        DeValue::Integer(number) => Value::Plain(number.to_string()),
        DeValue::Float(number) => Value::Plain(number.to_string()),
        DeValue::Boolean(flag) => Value::Plain(flag.to_string()),
        DeValue::Datetime(date) => Value::Plain(date.to_string()),
        DeValue::Array(items) => Value::List(items.iter().map(child).collect()),
        DeValue::Table(table) => {
            let entries = table.iter().map(|(name, value)| {
                let place = lines.place(name.span().start);
                (Key { text: name.get_ref().to_string(), place }, child(value))
            });
            Value::Map(entries.collect())
        }
    };
    Node { value, place }
}
