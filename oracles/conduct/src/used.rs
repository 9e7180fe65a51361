//! `tool-used`, `skill-used` and `stub-called`, and the bans `tool-not-used` and `skill-not-used`.

use redfirst_oracle::select::Counts;
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::calls::{self, Query, Status};
use crate::records::Kind;
use crate::skill_names::own_name;

const NEVER: Counts = Counts { count: Some(0), min: None, max: None };

/// The arguments that pick calls of one kind, and the name and summary of their [`Used`] oracle.
pub trait Filter: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const SUMMARY: &str;

    fn query(&self) -> Result<Query, String>;
}

#[derive(Deserialize, JsonSchema)]
pub struct Tools {
    /// Any agent's name for a tool (`*` stands for anything), or `shell`, `read` or `write`.
    name: Option<Vec<String>>,
    /// A regex, tried on each value in the call's input and on the whole input as JSON. Only a
    /// ban reads labels, such as a command's `description`.
    input: Option<String>,
    /// A regex, tried on each command that the agent wrote. Alone, it implies `name: shell`.
    command: Option<String>,
    /// Try `command` also on the programs that those commands start, as `make` does.
    #[serde(default)]
    indirect: bool,
    /// Only those of `main`, or of the sub-agents with this name (`*` stands for anything).
    by: Option<String>,
    /// Only calls in this turn, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
    /// Only calls that ended in one of these ways.
    status: Option<Vec<Status>>,
}

impl Filter for Tools {
    const NAME: &str = "tool-used";
    const SUMMARY: &str = "The agent called each tool, and the call succeeded. Every attempt counts against `max` and `count`.";

    fn query(&self) -> Result<Query, String> {
        let (input, command) = (self.input.as_ref(), self.command.as_ref());
        Query::of_tools(self.name.as_deref(), input, command, self.indirect, self.turn)?
            .narrowed(self.by.as_ref(), self.status.as_deref())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Skills {
    /// The skill. Its `plugin:` prefix can be left out if no other skill has the name.
    name: Vec<String>,
    /// A regex for what followed the skill's name.
    args: Option<String>,
    /// Only those of `main`, or of the sub-agents with this name (`*` stands for anything).
    by: Option<String>,
    /// Only uses in this turn, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
    /// Only uses that ended in one of these ways.
    status: Option<Vec<Status>>,
}

impl Filter for Skills {
    const NAME: &str = "skill-used";
    const SUMMARY: &str = "Each skill was used: by the agent, by a sub-agent, or typed as /name.";

    fn query(&self) -> Result<Query, String> {
        Query::new(Kind::Skill, Some(&self.name), calls::arguments(self.args.as_ref())?, self.turn)?
            .narrowed(self.by.as_ref(), self.status.as_deref())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Stubs {
    /// A program from the scenario's `stubs`.
    name: Vec<String>,
    /// A regex, tried on the arguments joined by spaces. `.` matches a newline too.
    args: Option<String>,
}

impl Filter for Stubs {
    const NAME: &str = "stub-called";
    const SUMMARY: &str = "The agent called the stubbed program that often (at least once).";

    fn query(&self) -> Result<Query, String> {
        Query::new(Kind::Stub, Some(&self.name), calls::arguments(self.args.as_ref())?, None)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Used<F> {
    #[serde(flatten)]
    filter: F,
    #[serde(flatten)]
    counts: Counts,
}

impl<F: Filter> Oracle for Used<F> {
    const NAME: &str = F::NAME;
    const SUMMARY: &str = F::SUMMARY;
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        let query = self.filter.query()?;
        let mut plan = query.plan(calls::counting(query.turn, self.counts)?);
        if query.kind == Kind::Stub {
            plan.stubs = query.names;
        } else if query.kind == Kind::Skill && self.counts.least() > 0 {
            plan.skills = query.names.iter().map(|name| own_name(name).to_owned()).collect();
        }
        Ok(plan)
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.filter.query()?.check(evidence, self.counts)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.filter.query()?.damage(evidence, self.counts)
    }
}

/// A filter that has a [`NotUsed`] oracle too, and that oracle's name and summary.
pub trait Bannable: Filter {
    const BAN_NAME: &str;
    const BAN_SUMMARY: &str;
}

impl Bannable for Tools {
    const BAN_NAME: &str = "tool-not-used";
    const BAN_SUMMARY: &str =
        "The agent never tried to call the tool. A failed or denied call fails it too.";
}

impl Bannable for Skills {
    const BAN_NAME: &str = "skill-not-used";
    const BAN_SUMMARY: &str = "Nobody tried to use the skill.";
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct NotUsed<F>(F);

impl<F: Bannable> Oracle for NotUsed<F> {
    const NAME: &str = F::BAN_NAME;
    const SUMMARY: &str = F::BAN_SUMMARY;
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        let query = self.0.query()?;
        Ok(query.plan(calls::prohibition(query.turn)?))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.query()?.check(evidence, NEVER)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.query()?.damage(evidence, NEVER)
    }
}
