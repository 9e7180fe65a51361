//! What a scenario gives an agent to talk to: the user's answers, mock MCP servers and stubs.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder, regex};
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
    /// Empty if the rule chooses.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choose: Option<Choice>,
    pub max: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Choice {
    First,
    Recommended,
}

impl AnswerRule {
    /// None if the rule chooses, and no option is the one that it wants.
    pub fn answer(&self, options: &[String]) -> Option<String> {
        let is_recommended = |label: &&String| {
            regex!(r"(?i)\brecommended").is_match(label)
                && !regex!(r"(?i)\bnot\W+recommended").is_match(label)
        };
        match self.choose {
            None => Some(self.text.clone()),
            Some(Choice::First) => options.first().cloned(),
            Some(Choice::Recommended) => options.iter().find(is_recommended).cloned(),
        }
    }

    /// `question` is None for a plan.
    pub fn matches(&self, question: Option<&str>) -> bool {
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
    /// The regex is tried on all the arguments as JSON, and on each argument by itself.
    pub fn matches(&self, arguments: &Value) -> bool {
        let each = arguments.as_object().into_iter().flatten().map(|(_, it)| it);
        let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
        let texts: Vec<_> = each.chain([arguments]).map(text).collect();
        matches_any(self.input.as_deref(), texts.iter().map(String::as_str))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StubAnswer {
    /// A valid regex, tried on the arguments joined by spaces. None matches any call.
    pub args: Option<String>,
    pub stdout: String,
    pub stderr: String,
    pub exit: u8,
}

impl StubAnswer {
    pub fn matches(&self, arguments: &str) -> bool {
        matches_any(self.args.as_deref(), [arguments])
    }
}

fn matches_any<'a>(pattern: Option<&str>, texts: impl IntoIterator<Item = &'a str>) -> bool {
    let Some(pattern) = pattern else { return true };
    let regex = RegexBuilder::new(pattern).dot_matches_new_line(true).build();
    regex.is_ok_and(|regex| texts.into_iter().any(|text| regex.is_match(text)))
}
