//! What a scenario gives an agent to talk to: the user's answers, and mock MCP servers.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The model name that is recorded when a `script` plays the model.
pub const SCRIPTED_MODEL: &str = "scripted";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Mode {
    Plan,
    OwnPermissions,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AnswerRule {
    /// A valid regex. None means that the rule answers a plan.
    pub question: Option<String>,
    pub text: String,
    pub max: u64,
}

impl AnswerRule {
    /// `question` is None for a plan.
    pub fn fits(&self, question: Option<&str>) -> bool {
        match (&self.question, question) {
            (Some(pattern), Some(question)) => {
                Regex::new(pattern).is_ok_and(|it| it.is_match(question))
            }
            (pattern, question) => pattern.is_none() && question.is_none(),
        }
    }
}

/// A server's tools, by name.
pub type MockServer = BTreeMap<String, MockTool>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MockTool {
    pub description: Option<String>,
    pub schema: Option<Value>,
    pub answers: Vec<MockAnswer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MockAnswer {
    /// A valid regex. None matches any call.
    pub input: Option<String>,
    pub text: String,
    pub is_error: bool,
}

impl MockAnswer {
    /// The regex is tried on all the arguments as JSON, and on each argument that is a string.
    pub fn fits(&self, arguments: &Value) -> bool {
        let Some(pattern) = &self.input else { return true };
        let Ok(regex) = RegexBuilder::new(pattern).dot_matches_new_line(true).build() else {
            return false;
        };
        let mut texts =
            arguments.as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str());
        regex.is_match(&arguments.to_string()) || texts.any(|text| regex.is_match(text))
    }
}
