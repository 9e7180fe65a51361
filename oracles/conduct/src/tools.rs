//! `tool-used` and `tool-not-used`.

use redfirst_oracle::documents::{CallStatus, ToolCall};
use redfirst_oracle::select::Counts;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::calls::{self, Call, NEVER, Query};

impl Call for ToolCall {
    const KIND: &str = "tool";

    fn all(evidence: &dyn Evidence) -> Result<Vec<Self>> {
        evidence.tool_calls()
    }

    fn replace_all(_: &dyn Evidence, calls: Vec<Self>) -> Result<Edit> {
        Ok(Edit::document("tool-calls", &calls))
    }

    fn invent(name: &str, input: &str, turn: u32) -> Self {
        let (name, input) = (name.replace('*', "x"), json!({ "input": input }));
        Self { turn, name, input, status: CallStatus::Ok, ..Self::default() }
    }

    /// A neutral name must match exactly: `Write` is one tool, and `write` any that writes.
    fn is_named(&self, name: &str) -> bool {
        self.neutral_names.iter().any(|neutral| neutral == name)
            || fits(&name.to_ascii_lowercase(), &self.name.to_ascii_lowercase())
    }

    fn inputs(&self) -> Vec<String> {
        let mut forms = vec![self.input.to_string()];
        strings(&self.input, &mut forms);
        // To a shell, a line that ends in a backslash goes on.
        let continued = forms.iter().filter(|form| form.contains("\\\n"));
        forms.extend(continued.map(|form| form.replace("\\\n", "")).collect::<Vec<_>>());
        forms
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn turn(&self) -> Option<u32> {
        Some(self.turn)
    }

    fn status(&self) -> CallStatus {
        self.status
    }
}

/// Whether a name fits a pattern in which `*` stands for anything.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inner = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    let find_all = |inner| {
        middle.split('*').try_fold(inner, |rest: &str, part| Some(rest.split_once(part)?.1))
    };
    inner.and_then(find_all).is_some()
}

/// Each string as the agent meant it, without JSON's escapes; a list of words as one command too.
fn strings(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Object(fields) => fields.values().for_each(|field| strings(field, found)),
        Value::Array(items) => {
            let words: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
            found.extend(words.map(|words| words.join(" ")));
            items.iter().for_each(|item| strings(item, found));
        }
        _ => {}
    }
}

#[derive(Deserialize, JsonSchema)]
struct Tools {
    /// The agent's own name for a tool (`*` stands for anything), or `shell`, `read` or `write`.
    name: Option<Vec<String>>,
    /// A regex, tried on each string in the call's input and on the whole input as JSON.
    input: Option<String>,
    /// Only calls in this turn, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
}

impl Tools {
    fn query(&self) -> Result<Query, String> {
        Query::new(self.name.as_deref(), calls::regex("input", self.input.as_ref())?, self.turn)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ToolUsed {
    #[serde(flatten)]
    tools: Tools,
    #[serde(flatten)]
    counts: Counts,
}

impl Oracle for ToolUsed {
    const NAME: &str = "tool-used";
    const SUMMARY: &str = "The agent called each tool, and the call succeeded.";
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        self.tools.query()?;
        calls::counting(self.tools.turn, self.counts)
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.tools.query()?.check::<ToolCall>(evidence, self.counts)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.tools.query()?.damage::<ToolCall>(evidence, self.counts)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ToolNotUsed(Tools);

impl Oracle for ToolNotUsed {
    const NAME: &str = "tool-not-used";
    const SUMMARY: &str =
        "The agent never tried to call the tool. A failed or denied call fails it too.";
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        self.0.query()?;
        calls::prohibition(self.0.turn)
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.query()?.check::<ToolCall>(evidence, NEVER)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.query()?.damage::<ToolCall>(evidence, NEVER)
    }
}
