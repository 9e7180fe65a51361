//! `tool-order`.

use redfirst_oracle::documents::{CallStatus, SkillUse, ToolCall};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::{self, Call, Query};
use crate::skills;

#[derive(PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-shorthand" = "name"))]
struct Step {
    /// A tool, named as for `tool-used`.
    name: Option<String>,
    /// A regex for the tool's input, or for what followed the skill's name.
    input: Option<String>,
    /// A skill, in place of a tool.
    skill: Option<String>,
}

impl Step {
    fn query(&self) -> Result<Query, String> {
        let name = match (&self.name, &self.skill) {
            (Some(_), Some(_)) => return Err("give either `name` or `skill`".into()),
            (name, skill) => name.as_ref().or(skill.as_ref()).map(std::slice::from_ref),
        };
        Query::new(name, calls::regex("input", self.input.as_ref())?, None)
    }

    fn label(&self) -> Result<String> {
        Ok(self.query()?.label(if self.skill.is_some() { SkillUse::KIND } else { ToolCall::KIND }))
    }

    /// When it first succeeded. A typed skill comes just before the call whose position it has.
    fn first(&self, evidence: &dyn Evidence) -> Result<Option<(usize, usize)>> {
        let query = self.query()?;
        Ok(if self.skill.is_some() {
            let uses = SkillUse::all(evidence)?;
            let found = uses.iter().position(|it| it.status == CallStatus::Ok && query.finds(it));
            found.map(|index| {
                (uses[index].position as usize, if uses[index].typed { index } else { usize::MAX })
            })
        } else {
            let calls = ToolCall::all(evidence)?;
            let found = calls.iter().position(|it| it.status == CallStatus::Ok && query.finds(it));
            found.map(|index| (index, usize::MAX))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ToolOrder {
    /// Tool names, `{name, input}` or `{skill}`. Only calls that succeeded count.
    calls: Vec<Step>,
}

impl Oracle for ToolOrder {
    const NAME: &str = "tool-order";
    const SUMMARY: &str = "Each call occurs, and their first occurrences are in this order.";
    const SHORTHAND: Option<&str> = Some("calls");

    fn prepare(&self) -> Result<Plan, String> {
        if self.calls.len() < 2 {
            return Err("`calls`: an order needs two or more; for one, use `tool-used`".into());
        }
        for (index, step) in self.calls.iter().enumerate() {
            let problem = |problem: &str| format!("`calls`: in item {}, {problem}", index + 1);
            step.query().map_err(|error| problem(&error))?;
            if self.calls[..index].contains(step) {
                return Err(problem(
                    "the call is a repeat, and only first occurrences are compared",
                ));
            }
        }
        let skills = self.calls.iter().filter_map(|step| step.skill.as_deref());
        let skills = skills.map(|name| skills::split(name).1.to_owned()).collect();
        Ok(Plan { skills, ..calls::plan(None)? })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (mut labels, mut previous) = (Vec::new(), None);
        for step in &self.calls {
            let label = step.label()?;
            let Some(time) = step.first(evidence)? else {
                return Ok(Finding::fail(format!("there was no successful call to {label}")));
            };
            if let Some(earlier) = labels.last().filter(|_| previous >= Some(time)) {
                let message = format!("the first call to {label} did not come after {earlier}");
                return Ok(Finding::fail(message));
            }
            previous = Some(time);
            labels.push(label);
        }
        Ok(Finding::pass(labels.join(", then ")))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let mut reversed = ToolCall::all(evidence).unwrap_or_default();
        reversed.reverse();
        let reversal = ToolCall::replace_all(evidence, reversed)?;
        let mut damage = vec![Damage::new("reversed the order of the calls", [reversal])];
        let first = self.calls.first().ok_or("there are no calls")?;
        damage.extend(match first.skill {
            Some(_) => first.query()?.damage::<SkillUse>(evidence, Default::default())?,
            None => first.query()?.damage::<ToolCall>(evidence, Default::default())?,
        });
        Ok(damage)
    }
}
