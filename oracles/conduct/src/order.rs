//! `tool-order` and `not-before`.

use redfirst_oracle::documents::{ShellCommand, SkillUse, ToolCall};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::{self, Call, Query, Status};
use crate::skills;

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
struct Attempt {
    time: Time,
    /// Whether it could have acted.
    is_begun: bool,
    is_done: bool,
    /// The command that matched, if the step names one.
    command: Option<ShellCommand>,
    description: String,
}

impl Attempt {
    fn is_known_to_precede(&self, later: &Self) -> bool {
        match (self.time, &later.command) {
            ((call, Rank::Command(index)), Some(command)) if call == later.time.0 => {
                self.command.is_some() && command.needs.contains(&index)
            }
            _ => {
                self.time < later.time
                    && self.is_done
                    && self.command.as_ref().is_none_or(|it| it.decides)
            }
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
        Query::of_tools(name, self.input.as_ref(), self.command.as_ref(), None)?
            .by(self.by.as_ref())?
            .with_status(self.status.as_deref())
    }

    fn label(&self) -> Result<String> {
        Ok(self.query()?.label(if self.skill.is_some() { SkillUse::KIND } else { ToolCall::KIND }))
    }

    /// In order, and the finding to give if a successful one is wanted and missing.
    fn attempts(&self, evidence: &dyn Evidence) -> Result<(Vec<Attempt>, Finding)> {
        match self.skill {
            Some(_) => self.attempts_at(evidence, |index, used: &SkillUse| {
                (
                    used.position as usize,
                    if used.typed { Rank::Typed(index) } else { Rank::Command(0) },
                )
            }),
            None => self.attempts_at(evidence, |index, _: &ToolCall| (index, Rank::Command(0))),
        }
    }

    fn attempts_at<C: Call>(
        &self,
        evidence: &dyn Evidence,
        time: fn(usize, &C) -> Time,
    ) -> Result<(Vec<Attempt>, Finding)> {
        let (query, mut attempts) = (self.query()?, Vec::new());
        let search = query.search::<C>(evidence)?;
        for (index, call) in search.all.iter().enumerate().filter(|(_, call)| search.is_tried(call))
        {
            let (is_begun, is_done, whole) =
                (search.is_begun(call), search.is_done(call), time(index, call));
            let mut add = |time, command| {
                attempts.push(Attempt {
                    time,
                    is_begun,
                    is_done,
                    command,
                    description: call.describe(),
                })
            };
            let Some(regex) = &query.command else {
                add(whole, None);
                continue;
            };
            for (rank, command) in (0..).zip(call.commands().unwrap_or_default()) {
                if regex.is_match(&command.text) {
                    add((whole.0, Rank::Command(rank)), Some(command.clone()));
                }
            }
        }
        Ok((
            attempts,
            search.failure(format!("there was no {} to {}", query.noun(), self.label()?)),
        ))
    }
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
        let skills = skills.map(|name| skills::own_name(name).to_owned()).collect();
        let plan = Plan { skills, ..calls::plan(None)? };
        self.calls.iter().try_fold(plan, |plan, step| Ok(step.query()?.plan(plan)))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (mut labels, mut previous) = (Vec::new(), None);
        for step in &self.calls {
            let label = step.label()?;
            let (attempts, missing) = step.attempts(evidence)?;
            let first =
                |wanted: fn(&&Attempt) -> bool| attempts.iter().find(wanted).map(|it| it.time);
            let Some((begun, done)) = first(|it| it.is_begun).zip(first(|it| it.is_done)) else {
                return Ok(missing);
            };
            if let Some(earlier) = labels.last().filter(|_| previous >= Some(begun)) {
                let mut message = format!("the first call to {label} did not come after {earlier}");
                if previous < Some(done) {
                    message += " (it did not succeed, but it may have acted; with `status: ok`, \
                                only successes count)";
                }
                return Ok(Finding::fail(message));
            }
            previous = Some(done);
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
        let (calls, untils) = (self.call.attempts(evidence)?.0, self.until.attempts(evidence)?.0);
        let (call, until) = (self.call.label()?, self.until.label()?);
        let is_early = |it: &&Attempt| !untils.iter().any(|until| until.is_known_to_precede(it));
        if let Some(early) = calls.iter().find(is_early) {
            let is_unclear = untils.iter().any(|it| it.time < early.time && it.is_done);
            let hint = if is_unclear {
                "; it ran, but a pipe or a later command hid its status"
            } else {
                ""
            };
            return Ok(Finding::fail(format!(
                "{} came before any success of {until}{hint}",
                early.description
            )));
        }
        calls::require_all_seen(evidence)?;
        if !calls.is_empty() {
            return Ok(Finding::pass(format!("{call} came only after {until}")));
        }
        let (finding, query) = (Finding::pass(format!("no call to {call}")), self.call.query()?);
        Ok(match self.call.skill {
            Some(_) => query.search::<SkillUse>(evidence)?.unless_moot(finding, evidence),
            None => query.search::<ToolCall>(evidence)?.unless_moot(finding, evidence),
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let query = self.call.query()?;
        let (calls, skills) = match self.call.skill {
            Some(_) => (Vec::new(), query.search::<SkillUse>(evidence)?.invented()),
            None => (query.search::<ToolCall>(evidence)?.invented(), Vec::new()),
        };
        if calls.is_empty() && skills.is_empty() {
            return Ok(Vec::new());
        }
        let edits = [ToolCall::replace_all(evidence, calls)?]
            .into_iter()
            .chain(SkillUse::replace_all(evidence, skills).ok());
        Ok(vec![Damage::new(format!("left only a call to {}", self.call.label()?), edits)])
    }
}
