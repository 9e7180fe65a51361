//! A schema in words, and arguments that satisfy it.

use serde::Serialize;
use serde_json::{Map, Value};
use strum::IntoEnumIterator;

use super::schema::Schema;
use super::shape::{Shape, Shapes, Type};

/// How far lists and tables are followed. A schema may refer to itself.
const DEPTH: usize = 4;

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

impl Schema {
    pub fn shorthand(&self) -> Option<&str> {
        let shapes = Shapes::new(&self.json).of(&[&self.json]).ok()?;
        shapes.iter().find_map(|shape| shape.shorthand(self.origin))
    }

    /// The shorthand comes first.
    pub fn arguments(&self) -> Vec<Argument> {
        let mut found = Vec::new();
        Walk(Shapes::new(&self.json)).arguments(&[&self.json], "", 0, &mut found);
        let shorthand = self.shorthand();
        found.sort_by_key(|it| it.name.split('.').next() != shorthand);
        found
    }

    /// The schema's first example, or else made-up values for what it requires.
    pub fn sample(&self, text: &str) -> Value {
        Walk(Shapes::new(&self.json)).sample(&[&self.json], text, 0)
    }
}

struct Walk<'a>(Shapes<'a>);

impl<'a> Walk<'a> {
    fn shapes(&self, schemas: &[&'a Value], depth: usize) -> Vec<Shape<'a>> {
        if depth > DEPTH { Vec::new() } else { self.0.of(schemas).unwrap_or_default() }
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
                let tables = shapes.iter().filter(|shape| shape.takes(Type::Object));
                found.push(Argument {
                    name: name.clone(),
                    takes: self.in_words(&[schema], 0),
                    required: tables.into_iter().all(|shape| shape.required().any(|it| it == key)),
                    default: keyword("default").filter(|it| !it.is_null()).cloned(),
                    description: description.split_whitespace().collect::<Vec<_>>().join(" "),
                });
                self.arguments(&[schema], &format!("{name}."), depth + 1, found);
            }
            if shape.keyword("items").next().is_some() {
                self.arguments(&shape.item(0), prefix, depth + 1, found);
            }
        }
    }

    fn in_words(&self, schemas: &[&'a Value], depth: usize) -> String {
        let mut words: Vec<String> = Vec::new();
        for shape in self.shapes(schemas, depth) {
            for word in shape.in_words() {
                let is_list =
                    word == Type::Array.in_words() && shape.keyword("items").next().is_some();
                let word = if is_list {
                    format!("[{}]", self.in_words(&shape.item(0), depth + 1))
                } else {
                    word
                };
                if !words.contains(&word) {
                    words.push(word);
                }
            }
        }
        words.join(" or ")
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
        let is_whole = depth == 0 && shape.takes(Type::Object);
        match Type::iter().find(|it| shape.takes(*it)).filter(|_| !is_whole) {
            Some(Type::String) => text.into(),
            Some(Type::Integer | Type::Number) => least("minimum").into(),
            Some(Type::Boolean) => true.into(),
            Some(Type::Null) => Value::Null,
            Some(Type::Array) => {
                let count = least("minItems").clamp(1, 8) as usize;
                (0..count).map(|at| self.sample(&shape.item(at), text, depth + 1)).collect()
            }
            Some(Type::Object) | None => {
                let value = |key: &str| {
                    (key.to_owned(), self.sample(&shape.property(key), text, depth + 1))
                };
                shape.required().map(value).collect::<Map<_, _>>().into()
            }
        }
    }
}
