//! Counting calls, whether to tools, skills or stubs.

use redfirst_oracle::documents::{CallStatus, ShellCommand, StubCall};
use redfirst_oracle::select::wording::{list, plural};
use redfirst_oracle::select::{Case, Counts, Dialect, Moment, Pattern};
use redfirst_oracle::{Damage, Evidence, Finding, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::records::{Call, Kind, Meaning};
use crate::roles::Roles;
use crate::skill_names;
use crate::tool_names::{self, fits};

/// What `by` calls the agent itself.
const MAIN: &str = "main";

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

fn meaning(kind: Kind, evidence: &dyn Evidence, name: &str) -> Result<Meaning> {
    match kind {
        Kind::Tool => tool_names::meaning(evidence, name),
        Kind::Skill => skill_names::meaning(evidence, name),
        Kind::Stub => {
            let example = Ok(Call::Stub(StubCall { name: name.into(), args: Vec::new() }));
            let meant = name.to_owned();
            let covers = Box::new(move |call: &Call| call.name() == meant);
            Ok(Meaning { name: name.into(), covers, example, remark: None })
        }
    }
}

/// The calls that a check is about.
pub struct Query {
    pub kind: Kind,
    /// Empty means any.
    pub names: Vec<String>,
    input: Option<Pattern>,
    pub turn: Option<u32>,
    /// Empty means that a success meets a floor, and any attempt counts against a ceiling.
    statuses: Vec<Status>,
    pub command: Option<Pattern>,
    by: Option<String>,
}

/// A query, with its names read as one trial's agent would.
pub struct Search<'a> {
    pub query: &'a Query,
    meanings: Vec<Meaning>,
    roles: Roles,
    pub all: Vec<Call>,
}

impl Query {
    pub fn new(
        kind: Kind,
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
        let names = match names {
            None if input.is_none() => return Err("`name` is missing".into()),
            Some(names) if names.is_empty() || names.iter().any(|it| it.trim().is_empty()) => {
                return Err("`name`: it is empty".into());
            }
            _ => names.unwrap_or_default().to_vec(),
        };
        Ok(Self { kind, names, input, turn, statuses: Vec::new(), command: None, by: None })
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
        let query = Self::new(Kind::Tool, names, regex("input", input)?, turn)?;
        Ok(Self { command: regex("command", command)?, ..query })
    }

    /// Applies the arguments `by` and `status`.
    pub fn narrowed(self, by: Option<&String>, status: Option<&[Status]>) -> Result<Self, String> {
        match (by.map(|by| by.trim().to_lowercase()), status) {
            (Some(by), _) if by.is_empty() => Err("`by`: it is empty".into()),
            (_, Some([])) => Err("`status`: it is empty".into()),
            (by, _) => Ok(Self { by, statuses: status.unwrap_or_default().to_vec(), ..self }),
        }
    }

    /// The plan, with what follows from the query.
    pub fn plan(&self, mut plan: Plan) -> Plan {
        if self.statuses.contains(&Status::Denied) && !plan.traits.contains(&Trait::Absence) {
            plan = plan.with(Trait::AcceptsDenials);
        }
        if self.command.is_some() || self.by.is_some() {
            plan = plan.with(Trait::NeedsCalls);
        }
        plan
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
    fn require_readable(&self, call: &Call) -> Result<(), String> {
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

    pub fn search(&self, evidence: &dyn Evidence) -> Result<Search<'_>> {
        let all = self.kind.all(evidence)?;
        let names =
            self.names.iter().map(String::as_str).chain(self.names.is_empty().then_some("*"));
        let meanings =
            names.map(|name| meaning(self.kind, evidence, name)).collect::<Result<_>>()?;
        let roles = if self.kind == Kind::Tool { Roles::read(evidence)? } else { Roles::default() };
        let search = Search { query: self, meanings, roles, all };
        for call in search.those(Search::is_named) {
            self.require_readable(call)?;
        }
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

    pub fn label(&self) -> String {
        let kind = self.kind.name();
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

    pub fn check(&self, evidence: &dyn Evidence, counts: Counts) -> Result<Finding> {
        require_turn(evidence, self.turn)?;
        if self.kind == Kind::Stub {
            let declared = evidence.stubs()?.declared;
            if let Some(name) = self.names.iter().find(|name| !declared.contains(name)) {
                return Err(
                    format!("{name} was not stubbed, so its calls were not recorded").into()
                );
            }
        }
        let search = self.search(evidence)?;
        let finding = if counts.most() == Some(0) { search.ban() } else { search.count(counts) };
        if !finding.passed {
            return Ok(search.failure(finding.message));
        }
        // Unlike the other records, a stub's is not the agent's own account.
        if counts.most().is_some() && self.kind != Kind::Stub {
            require_all_seen(evidence)?;
        }
        Ok(if counts.most().is_some() { search.unless_moot(finding, evidence) } else { finding })
    }

    pub fn damage(&self, evidence: &dyn Evidence, counts: Counts) -> Result<Vec<Damage>> {
        let (search, mut damage) = (self.search(evidence)?, Vec::new());
        let (tried, rest): (Vec<_>, Vec<_>) =
            search.all.iter().cloned().partition(|call| search.is_tried(call));
        if counts.most() != Some(0) && !counts.is_beyond_damage(tried.len()) {
            let summary = format!("removed each call to {}", self.label());
            damage.push(Damage::new(summary, [self.kind.replace_all(evidence, rest)?]));
        }
        let Some(more) = counts.excess(tried.len()) else { return Ok(damage) };
        for call in tried.into_iter().take(1).chain(search.invented()) {
            let summary = format!("added {}: {}", plural(more, "call"), call.describe());
            let calls = [search.all.clone(), vec![call; more]].concat();
            damage.push(Damage::new(summary, [self.kind.replace_all(evidence, calls)?]));
        }
        Ok(damage)
    }
}

impl Search<'_> {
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
    pub fn invented(&self) -> Vec<Call> {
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
        let alone = |text| ShellCommand { text, decides: true, ..ShellCommand::default() };
        let made = |input: &String| {
            let mut call = example.clone().filled_in(input, turn.unwrap_or(1), status, by.clone());
            if let Call::Tool(call) = &mut call {
                call.commands = Some(command.iter().cloned().map(alone).collect());
            }
            call
        };
        inputs.iter().map(made).collect()
    }

    fn is_named(&self, call: &Call) -> bool {
        self.meanings.iter().any(|meaning| (meaning.covers)(call))
    }

    fn finds(&self, call: &Call, forms: impl Fn(&Pattern) -> Vec<String>) -> bool {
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
    fn is_mentioned(&self, call: &Call) -> bool {
        self.finds(call, |_| call.inputs())
    }

    pub fn is_tried(&self, call: &Call) -> bool {
        self.finds(call, |regex| call.inputs_without_labels(regex, &self.roles))
    }

    pub fn is_done(&self, call: &Call) -> bool {
        self.is_tried(call) && (call.status() == CallStatus::Ok || !self.query.statuses.is_empty())
    }

    fn those(&self, wanted: fn(&Self, &Call) -> bool) -> Vec<&Call> {
        self.all.iter().filter(|call| wanted(self, call)).collect()
    }

    fn ban(&self) -> Finding {
        let (found, label) = (self.those(Self::is_mentioned), self.query.label());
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
        let is_unused = |it: &&Meaning| !done.iter().any(|call| (it.covers)(call));
        let unused = self.meanings.iter().find(is_unused).filter(|_| !counts.are_given());
        let label = self.query.label();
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
            None => format!("{problem}. No {} was called", self.query.kind.name()),
        })
    }

    /// With what may explain it.
    pub fn failure(&self, mut message: String) -> Finding {
        let remarks =
            self.meanings.iter().filter_map(|it| it.example.clone().err().or(it.remark.clone()));
        let is_talk = |call: &Call| self.is_mentioned(call) && !self.is_tried(call);
        let talk = self.all.iter().any(is_talk).then(|| {
            "the regex matches a label or an opening comment, which only a ban reads; to ask for one, \
             put `\"description\":` or `#` in the regex"
                .to_owned()
        });
        remarks.chain(talk).for_each(|remark| message += &format!(" ({remark})"));
        Finding::fail(message)
    }
}

fn describe(calls: &[&Call]) -> String {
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
