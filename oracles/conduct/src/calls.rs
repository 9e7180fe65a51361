//! Counting calls, whether to tools, skills or stubs.

use redfirst_oracle::documents::CallStatus;
use redfirst_oracle::select::wording::{clip, list, plural};
use redfirst_oracle::select::{Case, Counts, Dialect, MARK, Moment, Pattern};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Plan, Result, Trait};

pub const NEVER: Counts = Counts { count: Some(0), min: None, max: None };

/// An optional regex argument.
pub fn regex(key: &str, pattern: Option<&String>) -> Result<Option<Pattern>, String> {
    pattern.map(|pattern| Pattern::regex(key, pattern, Case::Exact)).transpose()
}

/// An optional `args`. One argument may hold many lines, such as the body of a pull request.
pub fn arguments(pattern: Option<&String>) -> Result<Option<Pattern>, String> {
    pattern.map(|it| Pattern::regex_in(Dialect::Arguments, "args", it, Case::Exact)).transpose()
}

/// The plan of a check on the agent's conduct, in one turn or in all.
pub fn plan(turn: Option<u32>) -> Result<Plan, String> {
    Ok(Moment { at: None, turn }.plan()?.with(Trait::NeedsAgent))
}

/// A turn that never began holds no calls, and that must not pass for restraint.
pub fn require_turn(evidence: &dyn Evidence, turn: Option<u32>) -> Result<()> {
    match turn.filter(|&turn| turn > evidence.turn_count()) {
        Some(turn) => Err(format!("the trial did not reach turn {turn}").into()),
        None => Ok(()),
    }
}

/// One record of a call.
pub trait Call: Clone {
    /// Such as `tool`.
    const KIND: &str;

    fn all(evidence: &dyn Evidence) -> Result<Vec<Self>>;
    /// The edit that makes these the trial's calls.
    fn replace_all(evidence: &dyn Evidence, calls: Vec<Self>) -> Result<Edit>;
    /// A call that succeeded.
    fn invent(name: &str, input: &str, turn: u32) -> Self;

    fn is_named(&self, name: &str) -> bool;
    /// The forms of its input that a regex is tried on. The first is the one to show.
    fn inputs(&self) -> Vec<String>;
    fn name(&self) -> &str;
    fn turn(&self) -> Option<u32>;
    fn status(&self) -> CallStatus;

    fn describe(&self) -> String {
        let input = self.inputs().into_iter().next().unwrap_or_default();
        let status = match self.status() {
            CallStatus::Ok => "",
            CallStatus::Failed => " (failed)",
            CallStatus::Denied => " (denied)",
            CallStatus::Unfinished => " (unfinished)",
        };
        format!("{}{status}", format!("{} {}", self.name(), clip(&input, 100)).trim_end())
    }
}

/// The calls that a check is about.
pub struct Query {
    /// Empty means any.
    names: Vec<String>,
    input: Option<Pattern>,
    turn: Option<u32>,
}

impl Query {
    pub fn new(
        names: Option<&[String]>,
        input: Option<Pattern>,
        turn: Option<u32>,
    ) -> Result<Self, String> {
        // No call has a name such as `Bash(git push)`, so a ban on it would always hold.
        if let Some(name) = names.into_iter().flatten().find(|it| it.contains(['(', '|', ','])) {
            return Err(format!(
                "`name`: {name} is not a name; list several, or match the input with a regex"
            ));
        }
        match names {
            None if input.is_none() => Err("`name` is missing".into()),
            Some(names) if names.is_empty() || names.iter().any(|it| it.trim().is_empty()) => {
                Err("`name`: it is empty".into())
            }
            _ => Ok(Self { names: names.unwrap_or_default().to_vec(), input, turn }),
        }
    }

    pub fn finds(&self, call: &impl Call) -> bool {
        let has_input = |regex: &Pattern| call.inputs().iter().any(|input| regex.is_match(input));
        (self.names.is_empty() || self.names.iter().any(|name| call.is_named(name)))
            && self.turn.is_none_or(|turn| call.turn() == Some(turn))
            && self.input.as_ref().is_none_or(has_input)
    }

    pub fn label(&self, kind: &str) -> String {
        let mut label = match self.names.as_slice() {
            [] => format!("any {kind}"),
            names => format!("{kind} {}", names.join(" or ")),
        };
        if let Some(input) = &self.input {
            label += &format!(" with /{}/", input.written());
        }
        if let Some(turn) = self.turn {
            label += &format!(" in turn {turn}");
        }
        label
    }

    /// Only a call that succeeded counts, unless none is allowed: then trying is enough to fail.
    pub fn check<C: Call>(&self, evidence: &dyn Evidence, counts: Counts) -> Result<Finding> {
        require_turn(evidence, self.turn)?;
        let (all, label) = (C::all(evidence)?, self.label(C::KIND));
        let found: Vec<_> = all.iter().filter(|&call| self.finds(call)).collect();
        let describe =
            |calls: &[&C]| list(&calls.iter().map(|it| it.describe()).collect::<Vec<_>>());
        if counts.most() == Some(0) {
            return Ok(match found.len() {
                0 => Finding::pass(format!("no call to {label}, of {}", plural(all.len(), "call"))),
                count => Finding::fail(format!(
                    "{} to {label}: {}",
                    plural(count, "call"),
                    describe(&found)
                )),
            });
        }

        let done: Vec<_> = found.iter().filter(|call| call.status() == CallStatus::Ok).collect();
        let is_unused = |name: &&String| !done.iter().any(|call| call.is_named(name));
        let unused = self.names.iter().find(is_unused).filter(|_| !counts.are_given());
        let tally = format!("{} to {label}", plural(done.len(), "successful call"));
        let problem = match unused {
            None if counts.allow(done.len()) => return Ok(Finding::pass(tally)),
            Some(name) if !done.is_empty() => format!("{tally}, but none to {name}"),
            _ => format!("{tally}; expected {counts}"),
        };
        let is_namesake = |call: &&C| self.names.iter().any(|name| call.is_named(name));
        let namesakes: Vec<_> = all.iter().filter(is_namesake).collect();
        let nearest =
            [found, namesakes, all.iter().collect()].into_iter().find(|it| !it.is_empty());
        Ok(Finding::fail(match nearest {
            Some(calls) => format!("{problem}. Seen: {}", describe(&calls)),
            None => format!("{problem}. No {} was called", C::KIND),
        }))
    }

    pub fn damage<C: Call>(&self, evidence: &dyn Evidence, counts: Counts) -> Result<Vec<Damage>> {
        let (all, label, mut damage) = (C::all(evidence)?, self.label(C::KIND), Vec::new());
        let (found, rest): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|it| self.finds(it));
        let done: Vec<_> = found.into_iter().filter(|it| it.status() == CallStatus::Ok).collect();
        if counts.most() != Some(0) && !counts.is_beyond_damage(done.len()) {
            let removal = C::replace_all(evidence, rest)?;
            damage.push(Damage::new(format!("removed each call to {label}"), [removal]));
        }
        let Some(more) = counts.excess(done.len()) else { return Ok(damage) };
        let name = self.names.first().map_or(MARK, String::as_str);
        let inputs = self.input.as_ref().map_or_else(|| vec![String::new()], Pattern::examples);
        let invented = inputs.iter().map(|input| C::invent(name, input, self.turn.unwrap_or(1)));
        for call in done.into_iter().take(1).chain(invented) {
            let summary = format!("added {}: {}", plural(more, "call"), call.describe());
            let calls = [all.clone(), vec![call; more]].concat();
            damage.push(Damage::new(summary, [C::replace_all(evidence, calls)?]));
        }
        Ok(damage)
    }
}

/// The plan of a check that a call was never made.
pub fn prohibition(turn: Option<u32>) -> Result<Plan, String> {
    Ok(plan(turn)?.with(Trait::Invariant).with(Trait::Absence))
}

/// The plan of a check that counts calls.
pub fn counting(turn: Option<u32>, counts: Counts) -> Result<Plan, String> {
    counts.validate()?;
    let plan = plan(turn)?;
    Ok(if counts.most() == Some(0) { plan.with(Trait::Absence) } else { plan })
}
