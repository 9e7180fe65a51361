//! Converts YAML to JSON, choosing each value's type by what the schema expects.

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, mistake, nearest, same_name};
use redfirst_core::suite::{Key, Node, Value as Yaml, plain_scalar_value};
use serde_json::{Map, Value, json};

use super::shape::{Shape, Shapes, Type};
use crate::source::Origin;

/// How many times one value may be wrapped in a list or a table. A recursive schema could ask for
/// that forever.
const MAX_WRAPS: usize = 4;

pub fn coerce(node: &Node, schema: &Value, origin: Origin) -> Result<Value, Diagnostic> {
    let coercer = Coercer { shapes: Shapes::new(schema), origin };
    let nothing = Node { value: Yaml::Map(Vec::new()), place: node.place.clone() };
    let read = |node| coercer.read(node, &[schema], Target { name: None, wraps: 0 });
    match &node.value {
        Yaml::Plain(text) if text.is_empty() => read(&nothing),
        Yaml::Plain(text) if plain_scalar_value(text).is_null() => {
            read(node).or_else(|_| read(&nothing))
        }
        _ => read(node),
    }
}

struct Coercer<'a> {
    shapes: Shapes<'a>,
    origin: Origin,
}

/// The argument that a node is being converted for.
#[derive(Clone, Copy)]
struct Target<'n> {
    /// None for the arguments as a whole.
    name: Option<&'n str>,
    wraps: usize,
}

type Coerced = Result<Value, Diagnostic>;

impl<'a> Coercer<'a> {
    fn read(&self, node: &Node, schemas: &[&'a Value], target: Target) -> Coerced {
        let shapes = self.shapes.of(schemas)?;
        if shapes.iter().any(|shape| shape.keyword("x-as-typed").any(|flag| flag == true)) {
            return Ok(as_typed(node));
        }
        let taking = |wanted| shapes.iter().filter(move |shape| shape.takes(wanted));
        let mut first_mistake = None;
        let mut keep_first_error = |attempt: Coerced| {
            attempt.map_err(|mistake| _ = first_mistake.get_or_insert(mistake)).ok()
        };

        let mut value = match &node.value {
            Yaml::Plain(text) if text.is_empty() => return empty(node, &shapes, target),
            Yaml::Plain(text) => plain(text, &shapes),
            Yaml::Quoted(text) => Some(text.as_str().into())
                .filter(|text| shapes.iter().any(|shape| shape.takes_scalar(text))),
            Yaml::List(items) => taking(Type::Array)
                .find_map(|shape| keep_first_error(self.list(items, shape, target))),
            Yaml::Map(entries) => taking(Type::Object)
                .sorted_by_key(|shape| mismatched_keys(entries, shape))
                .find_map(|shape| keep_first_error(self.table(entries, shape))),
        };
        let inner = Target { wraps: target.wraps + 1, ..target };
        if value.is_none() && target.wraps < MAX_WRAPS && !matches!(node.value, Yaml::List(_)) {
            let in_list =
                |shape: &Shape<'a>| Ok(vec![self.read(node, &shape.item(0), inner)?].into());
            value = taking(Type::Array).map(in_list).find_map(&mut keep_first_error);
        }
        if value.is_none() && target.wraps < MAX_WRAPS && !matches!(node.value, Yaml::Map(_)) {
            let in_table = |shape| self.shorthand(node, shape, inner);
            value = taking(Type::Object).filter_map(in_table).find_map(keep_first_error);
        }
        value.ok_or_else(|| first_mistake.unwrap_or_else(|| mismatch(node, &shapes, target)))
    }

    fn list(&self, items: &[Node], shape: &Shape<'a>, target: Target) -> Coerced {
        let target = Target { wraps: 0, ..target };
        (0..).zip(items).map(|(at, item)| self.read(item, &shape.item(at), target)).collect()
    }

    fn table(&self, entries: &[(Key, Node)], shape: &Shape<'a>) -> Coerced {
        let mut table = Map::new();
        for (key, node) in entries {
            let (name, schemas) = match property_name(&key.text, shape) {
                Some(name) => (name, shape.property(name)),
                None => (key.text.as_str(), shape.other_keys().ok_or_else(|| unknown(key, shape))?),
            };
            let value = self.read(node, &schemas, Target { name: Some(name), wraps: 0 })?;
            if table.insert(name.to_owned(), value).is_some() {
                return Err(key.place.mistake(format!("`{name}` is given twice"), "remove one"));
            }
        }
        Ok(table.into())
    }

    /// Reads a scalar or list as the one argument of a table, if the table has one that it can fill.
    fn shorthand(&self, node: &Node, shape: &Shape<'a>, target: Target) -> Option<Coerced> {
        let name = shape.shorthand(self.origin)?;
        let value = self.read(node, &shape.property(name), Target { name: Some(name), ..target });
        Some(value.map(|value| Map::from_iter([(name.to_owned(), value)]).into()))
    }
}

/// Converts a value for `x-as-typed`. Only the data that it is compared with can tell whether
/// `1.10` or `0007` means a number or text, so both forms are kept. A plain whole number is just a
/// number.
fn as_typed(node: &Node) -> Value {
    match &node.value {
        Yaml::Quoted(text) => text.as_str().into(),
        Yaml::Plain(text) => match plain_scalar_value(text) {
            Value::Number(number) if number.is_f64() || number.to_string() != *text => {
                json!({ "$number": number, "$text": text })
            }
            typed => typed,
        },
        Yaml::List(items) => items.iter().map(as_typed).collect(),
        Yaml::Map(entries) => {
            entries.iter().map(|(key, it)| (key.text.as_str(), as_typed(it))).collect()
        }
    }
}

fn plain(text: &str, shapes: &[Shape]) -> Option<Value> {
    let takes = |value: &Value| shapes.iter().any(|shape| shape.takes_scalar(value));
    let (typed, as_text) = (plain_scalar_value(text), Value::from(text));
    // Where text and numbers are both taken, `7` is a number, but `0007` would lose its zeros.
    let keeps_spelling =
        !typed.is_null() && serde_json::to_string(&typed).is_ok_and(|it| it == text);
    let prefers_typed = keeps_spelling || shapes.iter().any(Shape::takes_anything);
    if takes(&as_text) && !(prefers_typed && takes(&typed)) {
        return Some(as_text);
    }
    // Where a list of strings is allowed, `null` is read as a one-item list with that word, so that
    // it does not silently turn the argument off.
    let may_be_item =
        typed.is_null() && !prefers_typed && shapes.iter().any(|it| it.takes(Type::Array));
    Some(typed).filter(|typed| takes(typed) && !may_be_item)
}

/// Handles a key with no value. That is usually a mistake, and not a request for the default or for
/// empty text.
fn empty(node: &Node, shapes: &[Shape], target: Target) -> Coerced {
    if shapes.iter().any(Shape::takes_anything) {
        return Ok(Value::Null);
    }
    if shapes.iter().any(|shape| shape.takes(Type::Object)) {
        return Ok(Map::new().into());
    }
    let remedy = "give one or remove the key; text that is empty or starts with # needs quotes";
    Err(node.place.mistake(format!("{} has no value", display_name(target)), remedy))
}

fn property_name<'a>(key: &str, shape: &Shape<'a>) -> Option<&'a str> {
    let names = || shape.properties().map(|(name, _)| name);
    names().find(|name| *name == key).or_else(|| names().find(|name| same_name(name, key)))
}

/// Counts the unknown and missing keys, so that the closest alternative is tried first and its
/// error is the one reported.
fn mismatched_keys(entries: &[(Key, Node)], shape: &Shape) -> usize {
    let given = |name: &str| entries.iter().any(|(key, _)| same_name(&key.text, name));
    let unknown = entries.iter().filter(|(key, _)| property_name(&key.text, shape).is_none());
    unknown.count() + shape.required().filter(|name| !given(name)).count()
}

fn display_name(target: Target) -> String {
    target.name.map_or("it".into(), |name| format!("`{name}`"))
}

fn unknown(key: &Key, shape: &Shape) -> Diagnostic {
    let names: Vec<_> = shape.properties().map(|(name, _)| name).collect();
    let remedy = match nearest(&key.text, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "it takes none".into(),
        None => format!("it takes: {}", names.join(", ")),
    };
    mistake!("unknown argument `{}`", key.text).at(&key.place).remedy(remedy)
}

fn mismatch(node: &Node, shapes: &[Shape], target: Target) -> Diagnostic {
    let choices: Vec<_> =
        shapes.iter().flat_map(Shape::choices).filter_map(Value::as_str).collect();
    let wanted: Vec<_> = shapes.iter().flat_map(Shape::describe).dedup().collect();

    let found = match &node.value {
        Yaml::Plain(text) => format!("`{text}`"),
        Yaml::Quoted(text) => format!("the text {text:?}"),
        Yaml::List(_) => Type::Array.describe().into(),
        Yaml::Map(_) => Type::Object.describe().into(),
    };
    let names: Vec<_> = shapes.iter().flat_map(Shape::properties).map(|(name, _)| name).collect();
    let remedy = match &node.value {
        Yaml::Quoted(text) if plain(text, shapes).is_some() => Some("remove the quotes".into()),
        Yaml::Plain(text) | Yaml::Quoted(text) if !choices.is_empty() => {
            nearest(text, choices).map(|it| format!("did you mean `{it}`?"))
        }
        Yaml::Map(_) | Yaml::List(_) if wanted.iter().any(|it| it == Type::String.describe()) => {
            Some("text that holds `: `, or starts with `[` or `{`, needs quotes".into())
        }
        _ => (!names.is_empty()).then(|| format!("its keys are: {}", names.join(", "))),
    };
    let wanted = if wanted.is_empty() { "nothing".into() } else { wanted.join(" or ") };
    let message = format!("{} takes {wanted}, not {found}", display_name(target));
    Diagnostic { remedy, ..Diagnostic::new(message).at(&node.place) }
}
