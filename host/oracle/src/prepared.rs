//! An oracle with validated arguments, ready to check any number of trials.

use std::path::{Component, Path};
use std::sync::Arc;

use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::evidence::Evidence;
use redfirst_core::model::BUILT_INS;
use redfirst_core::protocol::{Damage, Details, Plan};
use redfirst_core::suite::Node;
use serde_json::Value;

use super::args;
use super::plugin::{Call, Oracle, PLUGIN_FAULT, Plugin};
use super::source::Origin;

/// Findings are stored for every trial and shown to people, so longer texts are cut.
const MESSAGE_BYTES: usize = 16 << 10;
const DETAIL_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct PreparedOracle {
    /// Its `args` is always set, to the arguments that `check` and `damage` receive.
    pub plan: Plan,
    plugin: Arc<Plugin>,
    name: Arc<str>,
    args: Arc<str>,
}

/// An error means that the check could not be made.
pub type CheckResult = Call<Finding>;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub passed: bool,
    pub message: String,
    pub details: Details,
}

impl PreparedOracle {
    /// `called` is the oracle's name in errors.
    pub(super) fn new(
        plugin: &Arc<Plugin>,
        oracle: &Oracle,
        called: &str,
        written: &Node,
    ) -> Result<Self, Diagnostic> {
        let name = oracle.description.name.as_str();
        let with_name = |mistake: Diagnostic| Diagnostic {
            message: format!("{called}: {}", mistake.message),
            ..mistake
        };
        let given = plugin.schema(oracle)?.read(written).map_err(with_name)?;
        let faulty = |why| Diagnostic::new(why).remedy(PLUGIN_FAULT);
        let refused = |why| with_name(args::prepare_error(written, truncate(why, MESSAGE_BYTES)));

        let answer = plugin.prepare(name, &given.to_string()).map_err(faulty)?;
        let mut plan = read_plan(&answer.map_err(refused)?, plugin).map_err(faulty)?;
        if let Some(path) = plan.project_files.iter().find(|path| !stays_inside(path)) {
            let message = format!("it asks for `{path}`, which is outside the project");
            let remedy = "use a path relative to the project root, without `..`";
            return Err(with_name(Diagnostic::new(message).remedy(remedy)));
        }
        let args = plan.args.get_or_insert(given).to_string().into();
        Ok(Self { plan, plugin: Arc::clone(plugin), name: name.into(), args })
    }

    pub fn check(&self, evidence: Arc<dyn Evidence>) -> CheckResult {
        let Call { result, reads } = self.call(evidence);
        let attribute = |why| match self.plugin.origin {
            Origin::BuiltIn => why,
            Origin::ThirdParty => format!("{}: {why}", self.plugin.label),
        };
        CheckResult { result: result.and_then(|answer| answer.map_err(attribute)), reads }
    }

    /// The outer error is a fault in the plugin; the inner one is its own answer.
    pub(super) fn call(&self, evidence: Arc<dyn Evidence>) -> Call<Result<Finding, String>> {
        let Call { result, reads } = self.plugin.check(&self.name, &self.args, evidence);
        // The selector's finding carries text for the judge, which must see all of it.
        let is_selector = self.plugin.origin == Origin::BuiltIn && *self.name == BUILT_INS.selector;
        let cut = |text, bytes| if is_selector { text } else { truncate(text, bytes) };
        let result = result.map(|answer| {
            let found = answer.map_err(|why| truncate(why, MESSAGE_BYTES))?;
            let details = read_details(&found.details, |text| cut(text, DETAIL_BYTES));
            let message = cut(found.message, MESSAGE_BYTES);
            Ok(Finding { passed: found.passed, message, details })
        });
        Call { result, reads }
    }

    /// Changes to passing evidence, each of which ought to fail the check. None if a third-party
    /// plugin proposes nothing, because an SDK exports `proof` for every oracle, whether it has
    /// damage or not.
    pub fn damage(&self, evidence: Arc<dyn Evidence>) -> Result<Option<Vec<Damage>>, String> {
        let call = self.plugin.damage(&self.name, &self.args, evidence);
        let malformed = |error| format!("{} returned malformed damage: {error}", self.plugin.label);
        let read = |json: &String| serde_json::from_str::<Damage>(json).map_err(malformed);
        let mut all = call.result?.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        // Damage with no edits cannot show anything about a check.
        all.retain(|damage| !damage.edits.is_empty());
        Ok(Some(all).filter(|all| !all.is_empty() || self.plugin.origin == Origin::BuiltIn))
    }
}

fn read_plan(json: &str, plugin: &Plugin) -> Result<Plan, String> {
    let plan: Plan = match json.trim() {
        "" => Plan::default(),
        json => serde_json::from_str(json)
            .map_err(|error| format!("{} returned a malformed plan: {error}", plugin.label))?,
    };
    if plan.command.is_some() && plugin.origin != Origin::BuiltIn {
        let label = &plugin.label;
        return Err(format!("{label} asks to run a command, which only a built-in may do"));
    }
    Ok(plan)
}

fn stays_inside(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Details only illustrate a finding, so malformed ones are dropped and the finding still counts.
fn read_details(json: &str, cut: impl Fn(String) -> String) -> Details {
    let mut details: serde_json::Map<_, _> = serde_json::from_str(json).unwrap_or_default();
    let line = details.get("line").and_then(Value::as_u64).and_then(|line| line.try_into().ok());
    let [moot, warning] = ["moot", "warning"].map(|key| {
        details.get(key).and_then(Value::as_str).map(|text| truncate(text.into(), MESSAGE_BYTES))
    });
    let call = details.get("call").and_then(Value::as_u64).and_then(|it| it.try_into().ok());
    let lasting = details.get("lasting") == Some(&Value::Bool(true));
    let text = |key: &str| match details.remove(key)? {
        Value::Null => None,
        Value::String(text) => Some(cut(text)),
        other => Some(cut(other.to_string())),
    };
    let [path, expected, actual] = ["path", "expected", "actual"].map(text);
    Details { path, line, call, expected, actual, moot, warning, lasting }
}

fn truncate(text: String, bytes: usize) -> String {
    if text.len() <= bytes {
        return text;
    }
    let end = text.floor_char_boundary(bytes);
    format!("{}… ({} more bytes)", &text[..end], text.len() - end)
}
