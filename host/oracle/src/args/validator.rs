//! JSON Schema validation, by `boon`.

use boon::{
    Compiler, Draft, ErrorKind, InstanceToken, SchemaIndex, Schemas, SchemeUrlLoader,
    ValidationError,
};
use serde_json::Value;

use crate::source::Origin;

const PLUGIN_URL: &str = "plugin:/schema";
/// boon checks a schema against its metaschema unless it has this host. Compiling the metaschemas
/// would slow every start, so a test makes that check for the built-ins. Nothing is fetched.
const BUILT_IN_URL: &str = "https://json-schema.org/redfirst-built-in";

pub struct Validator {
    schemas: Schemas,
    root: SchemaIndex,
}

pub struct Violation {
    /// The keys and indexes that lead to the offending value.
    pub path: Vec<String>,
    pub message: String,
}

impl Validator {
    pub fn new(mut schema: Value, origin: Origin) -> Result<Self, String> {
        remove_unsupported_patterns(&mut schema);
        let url = if origin == Origin::BuiltIn { BUILT_IN_URL } else { PLUGIN_URL };
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.set_default_draft(Draft::V2020_12);
        // The default loader would let a `$ref` read any file. This one loads nothing.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(url, schema).map_err(|error| format!("{error:#}"))?;
        let root = compiler.compile(url, &mut schemas).map_err(|error| format!("{error:#}"))?;
        Ok(Self { schemas, root })
    }

    pub fn validate(&self, args: &Value) -> Result<(), Violation> {
        let Err(error) = self.schemas.validate(args, self.root) else { return Ok(()) };
        let error = cause(&error);
        let (mut path, mut value) = (Vec::new(), args);
        for token in &error.instance_location.tokens {
            let (step, inner) = match token {
                InstanceToken::Prop(key) => (key.to_string(), &value[&**key]),
                InstanceToken::Item(index) => (index.to_string(), &value[index]),
            };
            path.push(step);
            value = inner;
        }
        Err(Violation { path, message: message(&error.kind, value) })
    }
}

/// The first specific error. Of several failed alternatives, it is that of one with the right type.
fn cause<'e, 's, 'v>(error: &'e ValidationError<'s, 'v>) -> &'e ValidationError<'s, 'v> {
    let mut causes = error.causes.iter().map(cause);
    let found = match error.kind {
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => {
            causes.find(|cause| !matches!(cause.kind, ErrorKind::Type { .. }))
        }
        ErrorKind::Schema { .. }
        | ErrorKind::Group
        | ErrorKind::Reference { .. }
        | ErrorKind::AllOf => causes.next(),
        _ => None,
    };
    found.unwrap_or(error)
}

fn message(kind: &ErrorKind, value: &Value) -> String {
    let items = |count| if count == 1 { "1 item".into() } else { format!("{count} items") };
    match kind {
        ErrorKind::Required { want } if let Some(name) = want.first() => {
            format!("`{name}` is missing")
        }
        ErrorKind::Minimum { want, .. } => format!("{value} is less than the minimum of {want}"),
        ErrorKind::Maximum { want, .. } => format!("{value} is greater than the maximum of {want}"),
        ErrorKind::MinItems { want, .. } => format!("{value} has less than {}", items(*want)),
        ErrorKind::MaxItems { want, .. } => format!("{value} has more than {}", items(*want)),
        ErrorKind::Type { want, .. } => {
            let names: Vec<_> = want.iter().map(|name| format!("\"{name}\"")).collect();
            let noun = if names.len() == 1 { "type" } else { "types" };
            format!("{value} is not of {noun} {}", names.join(", "))
        }
        ErrorKind::Enum { want } if let [first, rest @ ..] = &want[..] => match rest {
            [] => format!("{value} is not one of {first}"),
            [last] => format!("{value} is not one of {first} or {last}"),
            [second, last] => format!("{value} is not one of {first}, {second} or {last}"),
            [second, more @ ..] => {
                format!(
                    "{value} is not one of {first}, {second} or {} other candidates",
                    more.len()
                )
            }
        },
        other => other.to_string(),
    }
}

/// Removes each pattern that the `regex` crate cannot read, such as one with a look-ahead, for which
/// boon would refuse the whole schema. The plugin then gets values that such a pattern would have
/// kept out. Returns whether any was removed.
fn remove_unsupported_patterns(schema: &mut Value) -> bool {
    fn from_each<'a>(schemas: impl Iterator<Item = &'a mut Value>) -> bool {
        schemas.map(remove_unsupported_patterns).filter(|&removed| removed).count() > 0
    }
    let is_unsupported = |pattern: &str| regex_syntax::parse(pattern).is_err();
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return from_each(schemas.iter_mut()),
        _ => return false,
    };
    let mut affected = Vec::new();
    for (keyword, value) in keywords.iter_mut() {
        let is_affected = match (keyword.as_str(), value) {
            ("const" | "enum", _) => false,
            ("pattern", Value::String(pattern)) => is_unsupported(pattern),
            ("patternProperties", Value::Object(named)) => {
                from_each(named.values_mut()) | named.keys().any(|key| is_unsupported(key))
            }
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                from_each(named.values_mut())
            }
            (_, value) => remove_unsupported_patterns(value),
        };
        if is_affected {
            affected.push(keyword.clone());
        }
    }
    // Under these keywords, a subschema that accepts more could make the whole refuse a valid value.
    for keyword in &affected {
        match keyword.as_str() {
            "pattern" | "not" | "if" => drop(keywords.shift_remove(keyword)),
            "patternProperties" => keywords.retain(|key, _| {
                key != keyword && key != "additionalProperties" && key != "unevaluatedProperties"
            }),
            "oneOf" if let Some(branches) = keywords.shift_remove(keyword) => {
                keywords.insert("anyOf".into(), branches);
            }
            _ => {}
        }
    }
    !affected.is_empty()
}
