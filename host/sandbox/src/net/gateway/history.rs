//! The conversation that a request holds, in any of the protocols.

use redfirst_core::model::Lenient;
use serde_json::Value;

pub struct History<'a>(pub &'a [Value]);

impl<'a> History<'a> {
    pub fn of(request: &'a Value) -> Self {
        let history = ["messages", "input", "contents"].iter().find_map(|key| request.get(key));
        Self(history.unwrap_or(&Value::Null).one_or_many())
    }

    /// What the user said before the model first spoke. It tells conversations apart.
    pub fn opening(&self) -> String {
        let mut opening = String::new();
        for message in self.0 {
            let content = message.get("content").or(message.get("parts")).unwrap_or(message);
            match message["role"].as_str() {
                Some("system" | "developer") => {}
                Some("assistant" | "model") => break,
                None if message["type"].is_string() => break,
                _ => {
                    let blocks = content.one_or_many().iter();
                    opening.extend(blocks.filter_map(|it| it.as_str().or(it["text"].as_str())));
                }
            }
        }
        opening
    }
}
