//! `tool-used` and `tool-not-used`.

use redfirst_oracle::documents::{CallStatus, ShellCommand, ToolCall};
use redfirst_oracle::select::{Counts, Pattern};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::{self, Call, Meaning, NEVER, Query, Status};
use crate::roles::Roles;
use crate::{inputs, tool_names};

impl Call for ToolCall {
    const KIND: &str = "tool";

    fn all(evidence: &dyn Evidence) -> Result<Vec<Self>> {
        evidence.tool_calls()
    }

    fn roles(evidence: &dyn Evidence) -> Result<Roles> {
        Roles::read(evidence)
    }

    fn replace_all(_: &dyn Evidence, calls: Vec<Self>) -> Result<Edit> {
        Ok(Edit::document("tool-calls", &calls))
    }

    fn meaning(evidence: &dyn Evidence, name: &str) -> Result<Meaning<Self>> {
        tool_names::meaning(evidence, name)
    }

    fn filled_in(mut self, input: &str, turn: u32, status: CallStatus) -> Self {
        self.input["input"] = input.into();
        Self { turn, status, ..self }
    }

    fn inputs(&self) -> Vec<String> {
        inputs::of(&self.input)
    }

    fn inputs_without_labels(&self, regex: &Pattern, roles: &Roles) -> Vec<String> {
        inputs::of(&inputs::unlabelled(self, regex, roles))
    }

    /// A tool that only reads or edits does all of its work or none.
    fn could_act(&self) -> bool {
        let is_atomic = !inputs::is_shell(self)
            && self.neutral_names.iter().any(|name| name == "read" || name == "write");
        match self.status {
            CallStatus::Ok | CallStatus::Unfinished => true,
            CallStatus::Failed => !self.rejected && !is_atomic,
            CallStatus::Denied => false,
        }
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

    fn by(&self) -> Option<&str> {
        self.by.as_deref()
    }

    fn commands(&self) -> Option<&[ShellCommand]> {
        self.commands.as_deref().or((!inputs::is_shell(self)).then_some(&[]))
    }

    fn with_author_and_command(self, by: Option<String>, command: Option<&str>) -> Self {
        let alone =
            |text: &str| ShellCommand { text: text.into(), decides: true, needs: Vec::new() };
        Self {
            subagent: by.is_some(),
            by,
            commands: Some(command.map(alone).into_iter().collect()),
            ..self
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Tools {
    /// Any agent's name for a tool (`*` stands for anything), or `shell`, `read` or `write`.
    name: Option<Vec<String>>,
    /// A regex, tried on each string in the call's input and on the whole input as JSON. Only a
    /// ban reads labels, such as a command's `description`.
    input: Option<String>,
    /// A regex, tried on each simple command of a shell call. Alone, it implies `name: shell`.
    command: Option<String>,
    /// Only those of `main`, or of the sub-agents with this name (`*` stands for anything).
    by: Option<String>,
    /// Only calls in this turn, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
    /// Only calls that ended in one of these ways.
    status: Option<Vec<Status>>,
}

impl Tools {
    fn query(&self) -> Result<Query, String> {
        Query::of_tools(
            self.name.as_deref(),
            self.input.as_ref(),
            self.command.as_ref(),
            self.turn,
        )?
        .by(self.by.as_ref())?
        .with_status(self.status.as_deref())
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
    const SUMMARY: &str = "The agent called each tool, and the call succeeded. Every attempt counts against `max` and `count`.";
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        Ok(self.tools.query()?.plan(calls::counting(self.tools.turn, self.counts)?))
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
        Ok(self.0.query()?.plan(calls::prohibition(self.0.turn)?))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.query()?.check::<ToolCall>(evidence, NEVER)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.query()?.damage::<ToolCall>(evidence, NEVER)
    }
}
