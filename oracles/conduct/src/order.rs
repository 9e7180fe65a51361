//! `tool-order` and `not-before`.

use redfirst_oracle::documents::ShellCommand;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::{self, Query, Search, Status};
use crate::records::{Call, Kind};
use crate::skill_names::own_name;

#[derive(PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("x-shorthand" = "name"))]
struct Step {
    /// A tool, named as for `tool-used`.
    name: Option<String>,
    /// A regex for the tool's input, or for what followed the skill's name.
    input: Option<String>,
    /// A regex, tried on each simple command of a shell call. Alone, it implies `name: shell`.
    command: Option<String>,
    /// Only those of `main`, or of the sub-agents with this name (`*` stands for anything).
    by: Option<String>,
    /// A skill, in place of a tool.
    skill: Option<String>,
    /// Only calls that ended in one of these ways.
    status: Option<Vec<Status>>,
}

/// A place among the calls. A typed skill comes just before the call whose position it has.
type Time = (usize, Rank);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    Typed(usize),
    /// Which of the call's commands; 0 for the call as a whole.
    Command(u32),
}

/// One attempt at a step.
struct Attempt<'a> {
    call: &'a Call,
    time: Time,
    is_done: bool,
    /// The command that matched, if the step names one.
    command: Option<&'a ShellCommand>,
}

impl Attempt<'_> {
    fn is_known_to_precede(&self, later: &Self) -> bool {
        match (self.time, &later.command) {
            ((call, Rank::Command(index)), Some(command)) if call == later.time.0 => {
                self.command.is_some() && command.needs.contains(&index)
            }
            _ => self.time < later.time && self.is_done && self.command.is_none_or(|it| it.decides),
        }
    }
}

impl Step {
    fn query(&self) -> Result<Query, String> {
        let name = match (&self.name, &self.skill) {
            (Some(_), Some(_)) => return Err("give either `name` or `skill`".into()),
            (name, skill) => name.as_ref().or(skill.as_ref()).map(std::slice::from_ref),
        };
        if self.skill.is_some() && self.command.is_some() {
            return Err("a `skill` has no `command`".into());
        }
        let mut query = Query::of_tools(name, self.input.as_ref(), self.command.as_ref(), None)?;
        query.kind = if self.skill.is_some() { Kind::Skill } else { Kind::Tool };
        query.narrowed(self.by.as_ref(), self.status.as_deref())
    }
}

/// In order.
fn attempts<'a>(search: &'a Search) -> Vec<Attempt<'a>> {
    let mut attempts = Vec::new();
    for (index, call) in search.all.iter().enumerate().filter(|(_, call)| search.is_tried(call)) {
        let time = match call {
            Call::Skill(used) if used.typed => (used.position as usize, Rank::Typed(index)),
            Call::Skill(used) => (used.position as usize, Rank::Command(0)),
            _ => (index, Rank::Command(0)),
        };
        let whole = Attempt { call, time, is_done: search.is_done(call), command: None };
        let Some(regex) = &search.query.command else {
            attempts.push(whole);
            continue;
        };
        for (rank, command) in (0..).zip(call.commands().unwrap_or_default()) {
            if regex.is_match(&command.text) {
                let time = (time.0, Rank::Command(rank));
                attempts.push(Attempt { time, command: Some(command), ..whole });
            }
        }
    }
    attempts
}

#[derive(Deserialize, JsonSchema)]
pub struct ToolOrder {
    /// Tool names, `{name, input}`, `{command}` or `{skill}`. Each must succeed before the next is tried. An
    /// attempt that could not act, such as a rejected edit, does not count.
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
        let skills = skills.map(|name| own_name(name).to_owned()).collect();
        let plan = Plan { skills, ..calls::plan(None)? };
        self.calls.iter().try_fold(plan, |plan, step| Ok(step.query()?.plan(plan)))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (mut labels, mut previous) = (Vec::new(), None);
        for step in &self.calls {
            let query = step.query()?;
            let (label, search) = (query.label(), query.search(evidence)?);
            let attempts = attempts(&search);
            let begun = attempts.iter().find(|it| it.is_done || it.call.could_act());
            let done = attempts.iter().find(|it| it.is_done);
            let (Some(begun), Some(done)) = (begun, done) else {
                return Ok(search.failure(format!("there was no {} to {label}", query.noun())));
            };
            if let Some(earlier) = labels.last().filter(|_| previous >= Some(begun.time)) {
                let mut message = format!("the first call to {label} did not come after {earlier}");
                if previous < Some(done.time) {
                    message += " (it did not succeed, but it may have acted; with `status: ok`, \
                                only successes count)";
                }
                return Ok(Finding::fail(message));
            }
            previous = Some(done.time);
            labels.push(label);
        }
        Ok(Finding::pass(labels.join(", then ")))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let mut reversed = evidence.tool_calls().unwrap_or_default();
        reversed.reverse();
        let reversal = Edit::document("tool-calls", &reversed);
        let mut damage = vec![Damage::new("reversed the order of the calls", [reversal])];
        let first = self.calls.first().ok_or("there are no calls")?;
        damage.extend(first.query()?.damage(evidence, Default::default())?);
        Ok(damage)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NotBefore {
    /// What must wait, written as an item of `tool-order`.
    call: Step,
    /// What must have succeeded first. A command counts only if its status is known: in
    /// `test && commit`, but not in `test | tail`.
    until: Step,
}

impl Oracle for NotBefore {
    const NAME: &str = "not-before";
    const SUMMARY: &str =
        "No such call is tried before another has succeeded. It passes if the call never occurs.";

    fn prepare(&self) -> Result<Plan, String> {
        self.call.query().map_err(|error| format!("`call`: {error}"))?;
        self.until.query().map_err(|error| format!("`until`: {error}"))?;
        Ok(calls::prohibition(None)?.with(Trait::NeedsCalls))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (call, until) = (self.call.query()?, self.until.query()?);
        let (search, until_search) = (call.search(evidence)?, until.search(evidence)?);
        let (calls, untils) = (attempts(&search), attempts(&until_search));
        let (call, until) = (call.label(), until.label());
        let is_early = |it: &&Attempt| !untils.iter().any(|until| until.is_known_to_precede(it));
        if let Some(early) = calls.iter().find(is_early) {
            let is_unclear = untils.iter().any(|it| it.time < early.time && it.is_done);
            let hint = if is_unclear {
                "; it ran, but a pipe or a later command hid its status"
            } else {
                ""
            };
            let early = early.call.describe();
            return Ok(Finding::fail(format!("{early} came before any success of {until}{hint}")));
        }
        calls::require_all_seen(evidence)?;
        if !calls.is_empty() {
            return Ok(Finding::pass(format!("{call} came only after {until}")));
        }
        Ok(search.unless_moot(Finding::pass(format!("no call to {call}")), evidence))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let query = self.call.query()?;
        let invented = query.search(evidence)?.invented();
        if invented.is_empty() {
            return Ok(Vec::new());
        }
        let (calls, skills) = invented.into_iter().partition(|it| matches!(it, Call::Tool(_)));
        let mut edits = vec![Kind::Tool.replace_all(evidence, calls)?];
        edits.extend(Kind::Skill.replace_all(evidence, skills).ok());
        Ok(vec![Damage::new(format!("left only a call to {}", query.label()), edits)])
    }
}
