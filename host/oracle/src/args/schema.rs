//! An oracle's argument schema. Errors in arguments point at their line in the scenario.

use std::collections::BTreeSet;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use redfirst_core::diagnostic::{Diagnostic, Place, same_name};
use redfirst_core::suite::{Node, Value as Yaml};
use serde_json::Value;

use super::coerce::coerce;
use super::shape::Shapes;
use crate::source::Origin;

/// The host compiles a schema outside the plugin's own limits, so it needs limits of its own.
const MAX_SCHEMA_BYTES: usize = 1 << 20;
/// Validation recurses through every reference, so a deep schema could overflow the stack.
const MAX_SCHEMA_DEPTH: usize = 256;
const REFERENCE: &str = "`redfirst oracle describe NAME` shows an oracle's arguments";

pub struct ArgsSchema {
    pub json: Value,
    validator: Validator,
    pub(super) origin: Origin,
}

impl ArgsSchema {
    pub fn new(text: &str, origin: Origin) -> Result<Self, String> {
        if text.len() > MAX_SCHEMA_BYTES {
            return Err(format!("it is over {MAX_SCHEMA_BYTES} bytes"));
        }
        let text = if text.trim().is_empty() { "{}" } else { text };
        let json =
            serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        if depth_bound(&json) > MAX_SCHEMA_DEPTH {
            return Err("it has too many definitions that refer to one another".into());
        }
        if Shapes::new(&json).of(&[&json]).is_err() {
            return Err("it refers to itself without end, or has too many alternatives".into());
        }
        let validator =
            jsonschema::options().offline().build(&json).map_err(|error| error.to_string())?;
        Ok(Self { json, validator, origin })
    }

    pub fn read(&self, written: &Node) -> Result<Value, Diagnostic> {
        let args = coerce(written, &self.json, self.origin)?;
        self.validator.validate(&args).map_err(|error| invalid(written, cause(&error)))?;
        Ok(args)
    }
}

/// An upper bound on the depth of recursion, if each reference's target is entered once.
fn depth_bound(schema: &Value) -> usize {
    fn depth<'a>(value: &'a Value, targets: &mut BTreeSet<&'a str>) -> usize {
        let references = ["$ref", "$dynamicRef", "$recursiveRef"];
        targets.extend(references.iter().filter_map(|keyword| value[keyword].as_str()));
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        let children = value.as_array().into_iter().flatten().chain(fields);
        children.map(|child| 1 + depth(child, targets)).max().unwrap_or(0)
    }
    let mut targets = BTreeSet::new();
    let whole = depth(schema, &mut targets);
    let of_target = |target: &str| {
        let found = target.strip_prefix('#').and_then(|pointer| schema.pointer(pointer));
        found.map_or(whole, |found| depth(found, &mut BTreeSet::new()).max(1))
    };
    whole + targets.into_iter().take(MAX_SCHEMA_DEPTH).map(of_target).sum::<usize>()
}

/// Locates an error from the plugin's `prepare`. A message that starts with "`KEY`: " points at
/// that key.
pub fn prepare_error(written: &Node, message: String) -> Diagnostic {
    let key = message.strip_prefix('`').and_then(|rest| rest.split_once("`: ")).map(|(key, _)| key);
    let steps = key.into_iter().flat_map(|key| key.split(['.', '[', ']']));
    let place = locate(written, steps.map(str::to_owned)).cloned();
    Diagnostic { place, ..Diagnostic::new(message) }
}

/// When several alternatives failed, the error of one that at least had the right type.
fn cause<'e, 'v>(error: &'e ValidationError<'v>) -> &'e ValidationError<'v> {
    let (ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }) =
        error.kind()
    else {
        return error;
    };
    let mut causes = context.iter().filter_map(|errors| errors.first()).map(|first| cause(first));
    causes.find(|cause| !matches!(cause.kind(), ValidationErrorKind::Type { .. })).unwrap_or(error)
}

fn invalid(written: &Node, error: &ValidationError) -> Diagnostic {
    let path: Vec<String> = error.instance_path().segments().map(|it| it.to_string()).collect();
    let message = match error.kind() {
        ValidationErrorKind::Required { property: Value::String(name) } => {
            format!("`{name}` is missing")
        }
        _ => error.to_string(),
    };
    let message = match path.iter().rfind(|step| step.parse::<usize>().is_err()) {
        Some(key) => format!("`{key}`: {message}"),
        None => message,
    };
    let place = locate(written, path).cloned();
    Diagnostic { place, ..Diagnostic::new(message).remedy(REFERENCE) }
}

/// Follows a path through the YAML, skipping the steps that a shorthand form left out.
fn locate(mut node: &Node, steps: impl IntoIterator<Item = String>) -> Option<&Place> {
    let mut place = None;
    for step in steps.into_iter().filter(|step| !step.is_empty()) {
        let found = match &node.value {
            Yaml::Map(entries) => {
                let entry = entries.iter().find(|(key, _)| same_name(&key.text, &step));
                entry.map(|(key, value)| (&key.place, value))
            }
            Yaml::List(items) => {
                step.parse().ok().and_then(|at: usize| items.get(at)).map(|it| (&it.place, it))
            }
            Yaml::Plain(_) | Yaml::Quoted(_) => Some((&node.place, node)),
        };
        if let Some((at, inner)) = found {
            (place, node) = (Some(at), inner);
        }
    }
    place
}
