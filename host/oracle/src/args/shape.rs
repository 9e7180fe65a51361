//! Flattens a schema into a list of alternatives, by following references and expanding `allOf`,
//! `anyOf` and `oneOf`.

use std::cell::Cell;

use itertools::Itertools;
use redfirst_core::diagnostic::Diagnostic;
use serde_json::Value;
use strum::IntoEnumIterator;

use crate::source::Origin;

/// Schemas come from plugins, and a recursive one could expand forever.
const MAX_STEPS: usize = 2_000_000;
const MAX_DEPTH: usize = 64;
const TOO_COMPLEX: &str =
    "its schema refers to itself, or has too many alternatives, for these arguments";

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumIter, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
    Null,
}

impl Type {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::String => "text",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::Boolean => "true or false",
            Self::Array => "a list",
            Self::Object => "a table of keys",
            Self::Null => "null",
        }
    }

    fn is_named(self, name: &Value) -> bool {
        name == self.as_ref() || self == Self::Integer && name == "number"
    }
}

/// One alternative: a set of schemas that must all hold.
#[derive(Clone, Default)]
pub struct Shape<'a>(Vec<&'a Value>);

impl<'a> Shape<'a> {
    pub fn keyword(&self, name: &'static str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter_map(move |schema| schema.get(name))
    }

    /// Whether it puts no constraint on the type.
    pub fn takes_anything(&self) -> bool {
        let type_keywords = ["type", "enum", "const", "properties", "items"];
        type_keywords.into_iter().all(|name| self.keyword(name).next().is_none())
    }

    pub fn takes(&self, wanted: Type) -> bool {
        if self.keyword("type").next().is_some() {
            return self.keyword("type").all(|names| match names {
                Value::Array(names) => names.iter().any(|name| wanted.is_named(name)),
                name => wanted.is_named(name),
            });
        }
        let implied = |name, implies| wanted == implies && self.keyword(name).next().is_some();
        self.takes_anything()
            || self.choices().any(|choice| Type::of(choice) == wanted)
            || implied("properties", Type::Object)
            || implied("items", Type::Array)
    }

    /// The values of its `enum` or `const`, if it has one.
    pub fn choices(&self) -> impl Iterator<Item = &'a Value> {
        self.keyword("enum").filter_map(Value::as_array).flatten().chain(self.keyword("const"))
    }

    pub fn takes_scalar(&self, value: &Value) -> bool {
        self.takes(Type::of(value))
            && (self.choices().next().is_none() || self.choices().any(|choice| choice == value))
    }

    /// The values or types that it accepts, in words, leaving out null.
    pub fn describe(&self) -> Vec<String> {
        if self.takes_anything() {
            return vec!["anything".into()];
        }
        if self.choices().next().is_some() {
            let spell =
                |it: &Value| it.as_str().map_or_else(|| format!("`{it}`"), |it| format!("`{it}`"));
            return self.choices().filter(|choice| !choice.is_null()).map(spell).collect();
        }
        let is_implied = |it| it == Type::Null || it == Type::Integer && self.takes(Type::Number);
        let types = Type::iter().filter(|it| self.takes(*it) && !is_implied(*it));
        types.map(|it| it.describe().to_owned()).collect()
    }

    /// The property that a bare value fills. A built-in must name it with `x-shorthand`. For a
    /// plugin, it can also be the only required property, or the only property.
    pub fn shorthand(&self, origin: Origin) -> Option<&'a str> {
        let named = self.keyword("x-shorthand").find_map(Value::as_str);
        if named.is_some() || origin == Origin::BuiltIn {
            return named;
        }
        let only_property = || self.properties().map(|(name, _)| name).exactly_one().ok();
        self.required().exactly_one().ok().or_else(only_property)
    }

    pub fn properties(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let all = self.keyword("properties").filter_map(Value::as_object).flatten();
        all.map(|(name, schema)| (name.as_str(), schema))
    }

    pub fn property(&self, name: &str) -> Vec<&'a Value> {
        self.keyword("properties").filter_map(|properties| properties.get(name)).collect()
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.keyword("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str)
    }

    /// The schemas for a key that is not a property, or None if there may be no such key.
    ///
    /// JSON Schema allows any key by default, but then a misspelt argument would be silently
    /// ignored.
    pub fn other_keys(&self) -> Option<Vec<&'a Value>> {
        let has = |name| self.keyword(name).next().is_some();
        let keywords = ["additionalProperties", "unevaluatedProperties"];
        let schemas: Vec<_> = keywords.into_iter().flat_map(|it| self.keyword(it)).collect();
        if has("patternProperties") || has("if") || has("dependentSchemas") {
            return Some(Vec::new());
        }
        let closed =
            schemas.contains(&&Value::Bool(false)) || schemas.is_empty() && has("properties");
        (!closed).then_some(schemas)
    }

    pub fn item(&self, index: usize) -> Vec<&'a Value> {
        let item = |schema: &&'a Value| {
            let items = schema.get("items");
            let leading = schema.get("prefixItems").or(items).and_then(|all| all.get(index));
            leading.or(items.filter(|items| !items.is_array()))
        };
        self.0.iter().filter_map(item).collect()
    }
}

pub struct Shapes<'a> {
    root: &'a Value,
    steps: Cell<usize>,
}

impl<'a> Shapes<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, steps: Cell::new(0) }
    }

    /// The alternatives for a value to which all of `schemas` apply.
    pub fn of(&self, schemas: &[&'a Value]) -> Result<Vec<Shape<'a>>, Diagnostic> {
        let anything = vec![Shape::default()];
        schemas.iter().try_fold(anything, |shapes, schema| self.narrow(shapes, schema, 0))
    }

    fn narrow(
        &self,
        mut shapes: Vec<Shape<'a>>,
        schema: &'a Value,
        depth: usize,
    ) -> Result<Vec<Shape<'a>>, Diagnostic> {
        self.steps.set(self.steps.get() + 1 + shapes.iter().map(|it| it.0.len()).sum::<usize>());
        if self.steps.get() > MAX_STEPS || depth > MAX_DEPTH {
            return Err(Diagnostic::new(TOO_COMPLEX));
        }
        if *schema == Value::Bool(false) {
            return Ok(Vec::new());
        }
        shapes.iter_mut().for_each(|shape| shape.0.push(schema));
        let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        let referred = pointer.and_then(|pointer| self.root.pointer(pointer));
        for part in referred.into_iter().chain(schema["allOf"].as_array().into_iter().flatten()) {
            shapes = self.narrow(shapes, part, depth + 1)?;
        }
        for branches in ["anyOf", "oneOf"].iter().filter_map(|name| schema[name].as_array()) {
            let narrowed =
                branches.iter().map(|branch| self.narrow(shapes.clone(), branch, depth + 1));
            shapes = narrowed.collect::<Result<Vec<_>, _>>()?.concat();
        }
        Ok(shapes)
    }
}
