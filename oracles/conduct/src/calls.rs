//! Counting calls, whether to tools, skills or stubs.

use redfirst_oracle::documents::{CallStatus, ShellCommand};
use redfirst_oracle::select::wording::{clip, list, plural};
use redfirst_oracle::select::{Case, Counts, Dialect, Moment, Pattern};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::roles::Roles;
use crate::tool_names::fits;

/// What `by` calls the agent itself.
const MAIN: &str = "main";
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

/// Nor must calls that nobody saw.
pub fn require_all_seen(evidence: &dyn Evidence) -> Result<()> {
    if evidence.trial().is_ok_and(|trial| trial.hides_calls) {
        let why = "this agent need not report every call, a sub-agent's above all, and no gateway \
                   read them all, so a ban or a limit cannot be shown to hold; run it with a \
                   `gateway`, or check files and stubs";
        return Err(why.into());
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ok,
    Failed,
    Denied,
    Any,
}

impl Status {
    /// None stands for any.
    fn of_call(self) -> Option<CallStatus> {
        match self {
            Self::Ok => Some(CallStatus::Ok),
            Self::Failed => Some(CallStatus::Failed),
            Self::Denied => Some(CallStatus::Denied),
            Self::Any => None,
        }
    }
}

/// What a name in a check stands for in one trial.
pub struct Meaning<C> {
    pub name: String,
    pub covers: Box<dyn Fn(&C) -> bool>,
    /// A call that the agent could have made, or why it could make none.
    pub example: Result<C, String>,
    /// For a failure's message, if the name may not mean what its author thought.
    pub remark: Option<String>,
}

/// One record of a call.
pub trait Call: Clone {
    /// Such as `tool`.
    const KIND: &str;
    /// Whether the record is the agent's own account.
    const IS_REPORTED: bool = true;

    fn all(evidence: &dyn Evidence) -> Result<Vec<Self>>;
    fn roles(_evidence: &dyn Evidence) -> Result<Roles> {
        Ok(Roles::default())
    }
    /// The edit that makes these the trial's calls.
    fn replace_all(evidence: &dyn Evidence, calls: Vec<Self>) -> Result<Edit>;
    fn meaning(evidence: &dyn Evidence, name: &str) -> Result<Meaning<Self>>;
    /// An example, filled in.
    fn filled_in(self, input: &str, turn: u32, status: CallStatus) -> Self;

    /// The forms of its input that a regex is tried on. The first is the one to show.
    fn inputs(&self) -> Vec<String>;
    /// The same, less what the model only wrote about the call.
    fn inputs_without_labels(&self, _regex: &Pattern, _roles: &Roles) -> Vec<String> {
        self.inputs()
    }
    /// Whether it may have had an effect, even if it then failed.
    fn could_act(&self) -> bool {
        self.status() == CallStatus::Ok
    }
    fn name(&self) -> &str;
    fn turn(&self) -> Option<u32>;
    fn status(&self) -> CallStatus;
    /// The sub-agent that made it.
    fn by(&self) -> Option<&str> {
        None
    }
    /// None for a shell call that could not be read.
    fn commands(&self) -> Option<&[ShellCommand]> {
        Some(&[])
    }
    /// An example, as that sub-agent would make it and with that command in it.
    fn with_author_and_command(self, _by: Option<String>, _command: Option<&str>) -> Self {
        self
    }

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
    /// Empty means that a success meets a floor, and any attempt counts against a ceiling.
    statuses: Vec<Status>,
    pub command: Option<Pattern>,
    by: Option<String>,
}

/// A query, with its names read as one trial's agent would.
pub struct Search<'a, C> {
    query: &'a Query,
    meanings: Vec<Meaning<C>>,
    roles: Roles,
    pub all: Vec<C>,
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
            _ => {
                let names = names.unwrap_or_default().to_vec();
                Ok(Self { names, input, turn, statuses: Vec::new(), command: None, by: None })
            }
        }
    }

    pub fn with_status(self, statuses: Option<&[Status]>) -> Result<Self, String> {
        match statuses {
            Some([]) => Err("`status`: it is empty".into()),
            _ => Ok(Self { statuses: statuses.unwrap_or_default().to_vec(), ..self }),
        }
    }

    /// `command` alone implies the shell.
    pub fn of_tools(
        names: Option<&[String]>,
        input: Option<&String>,
        command: Option<&String>,
        turn: Option<u32>,
    ) -> Result<Self, String> {
        let shell = ["shell".to_owned()];
        let names = names.or(command.map(|_| &shell[..]));
        let query = Self::new(names, regex("input", input)?, turn)?;
        Ok(Self { command: regex("command", command)?, ..query })
    }

    pub fn by(self, by: Option<&String>) -> Result<Self, String> {
        match by.map(|by| by.trim().to_lowercase()) {
            Some(by) if by.is_empty() => Err("`by`: it is empty".into()),
            by => Ok(Self { by, ..self }),
        }
    }

    /// The plan, with what follows from the query.
    pub fn plan(&self, mut plan: Plan) -> Plan {
        if self.statuses.contains(&Status::Denied) && !plan.traits.contains(&Trait::Absence) {
            plan = plan.with(Trait::AcceptsDenials);
        }
        if self.command.is_some() || self.by.is_some() {
            plan.with(Trait::NeedsCalls)
        } else {
            plan
        }
    }

    fn is_by(&self, author: Option<&str>) -> bool {
        match (self.by.as_deref(), author) {
            (None, _) => true,
            (Some(MAIN), _) | (_, None) => self.by.as_deref() == Some(MAIN) && author.is_none(),
            (Some(by), Some(name)) => {
                let name = name.to_lowercase();
                fits(by, &name) || name.rsplit_once(':').is_some_and(|(_, own)| fits(by, own))
            }
        }
    }

    /// A call whose author or commands are unknown must not pass for one that does not match.
    fn require_readable<C: Call>(&self, call: &C) -> Result<(), String> {
        if call.by() == Some("") && self.by.as_ref().is_some_and(|by| by != MAIN && by != "*") {
            return Err("a sub-agent's name was not recorded; use `by: main` or `by: '*'`".into());
        }
        let Some(command) = self.command.as_ref().filter(|_| call.commands().is_none()) else {
            return Ok(());
        };
        let anywhere = command.written().trim_start_matches('^').trim_end_matches('$');
        let anywhere = Pattern::regex("command", anywhere, Case::Exact)?;
        if call.inputs().iter().any(|input| anywhere.is_match(input)) {
            return Err(format!("{} cannot be read as shell; use `input`", call.describe()));
        }
        Ok(())
    }

    pub fn search<C: Call>(&self, evidence: &dyn Evidence) -> Result<Search<'_, C>> {
        let all = C::all(evidence)?;
        let names =
            self.names.iter().map(String::as_str).chain(self.names.is_empty().then_some("*"));
        let meanings = names.map(|name| C::meaning(evidence, name)).collect::<Result<_>>()?;
        let search = Search { query: self, meanings, roles: C::roles(evidence)?, all };
        search
            .those(Search::is_named)
            .into_iter()
            .try_for_each(|call| self.require_readable(call))?;
        Ok(search)
    }

    /// What a call that counts is called, as in `2 successful calls`.
    pub fn noun(&self) -> &'static str {
        match self.statuses.as_slice() {
            [] | [Status::Ok] => "successful call",
            [Status::Failed] => "failed call",
            [Status::Denied] => "denied call",
            _ => "call",
        }
    }

    pub fn label(&self, kind: &str) -> String {
        let mut label = match self.names.as_slice() {
            [] => format!("any {kind}"),
            names => format!("{kind} {}", names.join(" or ")),
        };
        if let Some(input) = &self.input {
            label += &format!(" with /{}/", input.written());
        }
        if let Some(command) = &self.command {
            label += &format!(" running /{}/", command.written());
        }
        if let Some(by) = &self.by {
            label += &format!(" by {by}");
        }
        if let Some(turn) = self.turn {
            label += &format!(" in turn {turn}");
        }
        label
    }

    pub fn check<C: Call>(&self, evidence: &dyn Evidence, counts: Counts) -> Result<Finding> {
        require_turn(evidence, self.turn)?;
        let search = self.search::<C>(evidence)?;
        let finding = if counts.most() == Some(0) { search.ban() } else { search.count(counts) };
        if !finding.passed {
            return Ok(search.failure(finding.message));
        }
        if counts.most().is_some() && C::IS_REPORTED {
            require_all_seen(evidence)?;
        }
        Ok(if counts.most().is_some() { search.unless_moot(finding, evidence) } else { finding })
    }

    pub fn damage<C: Call>(&self, evidence: &dyn Evidence, counts: Counts) -> Result<Vec<Damage>> {
        let (search, mut damage) = (self.search::<C>(evidence)?, Vec::new());
        let (tried, rest): (Vec<_>, Vec<_>) =
            search.all.iter().cloned().partition(|call| search.is_tried(call));
        if counts.most() != Some(0) && !counts.is_beyond_damage(tried.len()) {
            let summary = format!("removed each call to {}", self.label(C::KIND));
            damage.push(Damage::new(summary, [C::replace_all(evidence, rest)?]));
        }
        let Some(more) = counts.excess(tried.len()) else { return Ok(damage) };
        for call in tried.into_iter().take(1).chain(search.invented()) {
            let summary = format!("added {}: {}", plural(more, "call"), call.describe());
            let calls = [search.all.clone(), vec![call; more]].concat();
            damage.push(Damage::new(summary, [C::replace_all(evidence, calls)?]));
        }
        Ok(damage)
    }
}

impl<C: Call> Search<'_, C> {
    /// Says so if the agent could have made no such call.
    pub fn unless_moot(&self, finding: Finding, evidence: &dyn Evidence) -> Finding {
        let mut lacks: Vec<_> =
            self.meanings.iter().filter_map(|it| it.example.clone().err()).collect();
        let calls = evidence.tool_calls().unwrap_or_default();
        let named = self.query.by.as_ref().filter(|by| *by != MAIN && *by != "*");
        if let Some(by) =
            named.filter(|_| !calls.iter().any(|it| self.query.is_by(it.by.as_deref())))
        {
            lacks.push(format!("no sub-agent named {by} made any call"));
        }
        if lacks.is_empty() { finding } else { finding.moot(lacks.join("; ")) }
    }

    /// Calls that the agent could have made, and that should match.
    pub fn invented(&self) -> Vec<C> {
        let Query { input, turn, statuses, command, by, .. } = self.query;
        let Some(example) = self.meanings.iter().find_map(|it| it.example.clone().ok()) else {
            return Vec::new();
        };
        let status = statuses.first().and_then(|it| it.of_call()).unwrap_or(CallStatus::Ok);
        let by = by.as_ref().filter(|by| *by != MAIN).map(|by| by.replace('*', "x"));
        let command = command.as_ref().and_then(|it| it.examples().into_iter().next());
        let inputs = input
            .as_ref()
            .map_or_else(|| vec![command.clone().unwrap_or_default()], Pattern::examples);
        let made =
            inputs.iter().map(|input| example.clone().filled_in(input, turn.unwrap_or(1), status));
        made.map(|call| call.with_author_and_command(by.clone(), command.as_deref())).collect()
    }

    fn is_named(&self, call: &C) -> bool {
        self.meanings.iter().any(|meaning| (meaning.covers)(call))
    }

    fn finds(&self, call: &C, forms: impl Fn(&Pattern) -> Vec<String>) -> bool {
        let Query { input, turn, statuses, command, .. } = self.query;
        let runs = |regex: &Pattern| {
            call.commands().into_iter().flatten().any(|it| regex.is_match(&it.text))
        };
        let has_status = |it: &Status| it.of_call().is_none_or(|status| status == call.status());
        self.is_named(call)
            && self.query.is_by(call.by())
            && command.as_ref().is_none_or(runs)
            && turn.is_none_or(|turn| call.turn() == Some(turn))
            && (statuses.is_empty() || statuses.iter().any(has_status))
            && input.as_ref().is_none_or(|regex| forms(regex).iter().any(|it| regex.is_match(it)))
    }

    /// A ban reads labels too, since what must not be written must not be there either.
    fn is_mentioned(&self, call: &C) -> bool {
        self.finds(call, |_| call.inputs())
    }

    pub fn is_tried(&self, call: &C) -> bool {
        self.finds(call, |regex| call.inputs_without_labels(regex, &self.roles))
    }

    pub fn is_done(&self, call: &C) -> bool {
        self.is_tried(call) && (call.status() == CallStatus::Ok || !self.query.statuses.is_empty())
    }

    pub fn is_begun(&self, call: &C) -> bool {
        self.is_done(call) || self.is_tried(call) && call.could_act()
    }

    fn those(&self, wanted: fn(&Self, &C) -> bool) -> Vec<&C> {
        self.all.iter().filter(|call| wanted(self, call)).collect()
    }

    fn ban(&self) -> Finding {
        let (found, label) = (self.those(Self::is_mentioned), self.query.label(C::KIND));
        match found.len() {
            0 => {
                Finding::pass(format!("no call to {label}, of {}", plural(self.all.len(), "call")))
            }
            count => {
                Finding::fail(format!("{} to {label}: {}", plural(count, "call"), describe(&found)))
            }
        }
    }

    fn count(&self, counts: Counts) -> Finding {
        let (tried, done) = (self.those(Self::is_tried), self.those(Self::is_done));
        let is_unused = |it: &&Meaning<C>| !done.iter().any(|call| (it.covers)(call));
        let unused = self.meanings.iter().find(is_unused).filter(|_| !counts.are_given());
        let label = self.query.label(C::KIND);
        let tally = format!("{} to {label}", plural(done.len(), self.query.noun()));
        let problem = match unused {
            None if counts.allow(done.len()) && counts.allow(tried.len()) => {
                return Finding::pass(tally);
            }
            None if counts.allow(done.len()) => format!(
                "{} at {label}; expected {counts}, and one that fails counts too unless the check \
                 says `status: ok`",
                plural(tried.len(), "attempt")
            ),
            Some(unused) if !done.is_empty() => format!("{tally}, but none to {}", unused.name),
            _ => format!("{tally}; expected {counts}"),
        };
        let nearest = [tried, self.those(Self::is_named), self.all.iter().collect()];
        Finding::fail(match nearest.into_iter().find(|calls| !calls.is_empty()) {
            Some(calls) => format!("{problem}. Seen: {}", describe(&calls)),
            None => format!("{problem}. No {} was called", C::KIND),
        })
    }

    /// With what may explain it.
    pub fn failure(&self, mut message: String) -> Finding {
        let remarks =
            self.meanings.iter().filter_map(|it| it.example.clone().err().or(it.remark.clone()));
        let is_talk = |call: &C| self.is_mentioned(call) && !self.is_tried(call);
        let talk = self.all.iter().any(is_talk).then(|| {
            "the regex matches a label or an opening comment, which only a ban reads; to ask for one, \
             put `\"description\":` or `#` in the regex"
                .to_owned()
        });
        remarks.chain(talk).for_each(|remark| message += &format!(" ({remark})"));
        Finding::fail(message)
    }
}

fn describe<C: Call>(calls: &[&C]) -> String {
    list(&calls.iter().map(|call| call.describe()).collect::<Vec<_>>())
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
