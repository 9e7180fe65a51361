//! Reading a settings file, and finding a value's line in it.

use serde_json::Value;

use super::report::Page;

/// A text, or the texts in a list.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

pub fn is_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bom {
    Accepted,
    Refused,
}

impl Page<'_> {
    /// `effect` says what the program does with a file that it cannot read.
    pub fn object(&mut self, bom: Bom, effect: &str) -> Option<Value> {
        if bom == Bom::Refused && self.has_bom() {
            self.fault(
                1,
                format!("it starts with a byte-order mark, so {effect}; save it without"),
            );
            return None;
        }
        match serde_json::from_str::<Value>(self.text.trim_start_matches('\u{feff}')) {
            Ok(value) if value.is_object() => return Some(value),
            Ok(_) => self.fault(1, format!("it is not a JSON object, so {effect}")),
            Err(error) => {
                let problem = error.to_string();
                let problem = problem.split(" at line ").next().unwrap_or_default();
                self.fault(error.line().max(1), format!("it is not JSON ({problem}), so {effect}"));
            }
        }
        None
    }

    /// The first line that has this key or text.
    pub fn line_of(&self, text: &str) -> usize {
        self.line_at(self.text.find(&Value::from(text).to_string()).unwrap_or_default())
    }

    pub fn fault_at(&mut self, text: &str, message: impl Into<String>) {
        self.fault(self.line_of(text), message);
    }
}
