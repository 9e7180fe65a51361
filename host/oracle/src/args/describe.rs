//! Describes a schema's arguments for people, and makes up arguments that satisfy it.

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use strum::IntoEnumIterator;

use super::schema::ArgsSchema;
use super::shape::{Shape, Shapes, Type};

/// How deep nested lists and tables are followed, since a schema may be recursive.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Argument {
    /// A key of a nested table is written `outer.inner`.
    pub name: String,
    /// Such as `text`, or `[text]` for a list of them.
    pub takes: String,
    pub required: bool,
    pub default: Option<Value>,
    pub description: String,
}

impl ArgsSchema {
    pub fn shorthand(&self) -> Option<&str> {
        let shapes = Shapes::new(&self.json).of(&[&self.json]).ok()?;
        shapes.iter().find_map(|shape| shape.shorthand(self.origin))
    }

    /// Every argument, with the shorthand one first.
    pub fn arguments(&self) -> Vec<Argument> {
        let mut found = Vec::new();
        Shapes::new(&self.json).arguments(&[&self.json], "", 0, &mut found);
        let shorthand = self.shorthand();
        found.sort_by_key(|it| it.name.split('.').next() != shorthand);
        found
    }

    /// The schema's first example, or else made-up values for what it requires.
    pub fn sample(&self, text: &str) -> Value {
        Shapes::new(&self.json).sample(&[&self.json], text, 0)
    }
}

impl<'a> Shapes<'a> {
    fn shapes(&self, schemas: &[&'a Value], depth: usize) -> Vec<Shape<'a>> {
        if depth > MAX_DEPTH { Vec::new() } else { self.of(schemas).unwrap_or_default() }
    }

    fn arguments(&self, of: &[&'a Value], prefix: &str, depth: usize, found: &mut Vec<Argument>) {
        let shapes = self.shapes(of, depth);
        for shape in &shapes {
            for (key, schema) in shape.properties() {
                let name = format!("{prefix}{key}");
                if found.iter().any(|known| known.name == name) {
                    continue;
                }
                let inner = self.shapes(&[schema], depth);
                let keyword = |name| inner.iter().find_map(|shape| shape.keyword(name).next());
                let description =
                    keyword("description").and_then(Value::as_str).unwrap_or_default();
                let mut tables = shapes.iter().filter(|shape| shape.takes(Type::Object));
                found.push(Argument {
                    name: name.clone(),
                    takes: self.describe(&[schema], 0),
                    required: tables.all(|shape| shape.required().any(|it| it == key)),
                    default: keyword("default").filter(|it| !it.is_null()).cloned(),
                    description: description.split_whitespace().join(" "),
                });
                self.arguments(&[schema], &format!("{name}."), depth + 1, found);
            }
            if shape.keyword("items").next().is_some() {
                self.arguments(&shape.item(0), prefix, depth + 1, found);
            }
        }
    }

    fn describe(&self, schemas: &[&'a Value], depth: usize) -> String {
        let mut words = Vec::new();
        for shape in self.shapes(schemas, depth) {
            for mut word in shape.describe() {
                if word == Type::Array.describe() && shape.keyword("items").next().is_some() {
                    word = format!("[{}]", self.describe(&shape.item(0), depth + 1));
                }
                words.push(word);
            }
        }
        words.iter().unique().join(" or ")
    }

    fn sample(&self, schemas: &[&'a Value], text: &str, depth: usize) -> Value {
        let Some(shape) = self.shapes(schemas, depth).into_iter().next() else {
            return Value::Null;
        };
        let examples = shape.keyword("examples").filter_map(|all| all.get(0));
        let mut offered = examples.chain(shape.keyword("default")).chain(shape.choices());
        if let Some(value) = offered.find(|value| !value.is_null()) {
            return value.clone();
        }
        let least =
            |name| shape.keyword(name).find_map(Value::as_f64).map_or(1, |it| it.ceil() as i64);
        let field = |key| (key, self.sample(&shape.property(key), text, depth + 1));
        let table = || shape.required().map(field).collect();
        match Type::iter().find(|it| shape.takes(*it)) {
            _ if depth == 0 && shape.takes(Type::Object) => table(),
            Some(Type::String) => text.into(),
            Some(Type::Integer | Type::Number) => least("minimum").into(),
            Some(Type::Boolean) => true.into(),
            Some(Type::Null) => Value::Null,
            Some(Type::Array) => {
                let count = least("minItems").clamp(1, 8) as usize;
                (0..count).map(|at| self.sample(&shape.item(at), text, depth + 1)).collect()
            }
            Some(Type::Object) | None => table(),
        }
    }
}
