//! Converts nodes to typed values. The expected type interprets the node, and provides a schema.
//!
//! serde is not used, because it stops at the first mistake and loses each value's position.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::diagnostic::{Diagnostic, Diagnostics, Place, mistake, suggest};
use crate::suite::{Key, Node, Value};

pub trait FromNode: Sized {
    const IS_LIST: bool = false;
    /// Records every mistake, and returns what could still be read. `key` is used in messages.
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self>;
    fn schema() -> Json;
}

/// A type that is written as one piece of text.
pub trait Scalar: Sized {
    /// Completes "`key` takes ...".
    const TAKES: &str;
    /// An error holds the remedy.
    fn parse(text: &str) -> Result<Self, String>;
    fn schema() -> Json {
        json!({"type": ["string", "number", "boolean"]})
    }
}

impl<T: Scalar> FromNode for T {
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        let value = match node.scalar() {
            Some(text) => {
                T::parse(text).map_err(|remedy| wrong_text::<T>(key, text).remedy(remedy))
            }
            None => Err(wrong_kind(node, key, T::TAKES).remedy(
                "if it is text that holds `: ` or starts with a bracket, put it in quotes",
            )),
        };
        mistakes.ok_or_record(value.map_err(|mistake| mistake.at(&node.place)))
    }

    fn schema() -> Json {
        <T as Scalar>::schema()
    }
}

pub fn wrong_text<T: Scalar>(key: &str, text: &str) -> Diagnostic {
    let shown: String = text.chars().take(80).collect();
    let found = if text.trim().is_empty() { "empty text".into() } else { format!("`{shown}`") };
    mistake!("`{key}` takes {}, not {found}", T::TAKES)
}

fn wrong_kind(node: &Node, key: &str, takes: &str) -> Diagnostic {
    let found = match node.value {
        _ if node.is_blank() => "nothing",
        Value::List(_) => "a list",
        Value::Map(_) => "a map",
        Value::Plain(_) | Value::Quoted(_) => "text",
    };
    mistake!("`{key}` takes {takes}, not {found}").at(&node.place)
}

#[derive(Clone, Debug, Default)]
pub struct Located<T> {
    pub value: T,
    pub place: Place,
}

impl<T: FromNode> FromNode for Located<T> {
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        Some(Self { value: T::read(node, key, mistakes)?, place: node.place.clone() })
    }

    fn schema() -> Json {
        T::schema()
    }
}

impl FromNode for Node {
    fn read(node: &Node, _: &str, _: &mut Diagnostics) -> Option<Self> {
        Some(node.clone())
    }

    fn schema() -> Json {
        json!({})
    }
}

impl<T: FromNode> FromNode for Vec<T> {
    const IS_LIST: bool = true;

    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        Some(node.items().iter().filter_map(|item| T::read(item, key, mistakes)).collect())
    }

    fn schema() -> Json {
        json!({"anyOf": [{"type": "array", "items": T::schema()}, T::schema()]})
    }
}

impl<K: Scalar + Ord, V: FromNode> FromNode for BTreeMap<K, V> {
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        let mut map = Self::new();
        for (name, value) in entries(node, key, mistakes)? {
            let typed = K::read(&Node::text(&name.text, &name.place), key, mistakes);
            if let (Some(typed), Some(value)) = (typed, V::read(value, &name.text, mistakes))
                && map.insert(typed, value).is_some()
            {
                mistakes.push(given_twice(name));
            }
        }
        Some(map)
    }

    fn schema() -> Json {
        json!({"type": "object", "additionalProperties": V::schema()})
    }
}

/// Either the text shorthand or the full table.
#[derive(Clone, Debug)]
pub enum TextOr<S, T> {
    Text(S),
    Table(T),
}

impl<S: FromNode, T: FromNode> FromNode for TextOr<S, T> {
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        match node.value {
            Value::Map(_) => T::read(node, key, mistakes).map(Self::Table),
            _ => S::read(node, key, mistakes).map(Self::Text),
        }
    }

    fn schema() -> Json {
        json!({"anyOf": [S::schema(), T::schema()]})
    }
}

pub fn entries<'a>(
    node: &'a Node,
    key: &str,
    mistakes: &mut Diagnostics,
) -> Option<&'a [(Key, Node)]> {
    if let Value::Map(entries) = &node.value {
        return Some(entries);
    }
    let remedy = "write each as `key: value`, or in TOML `key = value`";
    mistakes.push(wrong_kind(node, key, "a map of keys to values").remedy(remedy));
    None
}

fn given_twice(key: &Key) -> Diagnostic {
    mistake!("`{}` is given twice, in two spellings", key.text).at(&key.place).remedy("keep one")
}

pub fn fill<T: FromNode>(
    field: &mut Option<T>,
    key: &Key,
    value: &Node,
    mistakes: &mut Diagnostics,
) {
    if field.is_some() {
        mistakes.push(given_twice(key));
    } else if value.is_blank() || value.is_null() {
        let remedy = if T::IS_LIST {
            "list its items, or write `[]` for none; put text in quotes if it is `null` or starts with `#`"
        } else {
            "give it one or remove it; put text in quotes if it is `null` or starts with `#`"
        };
        mistakes.add(&key.place, format!("`{}` has no value", key.text), remedy);
    } else {
        *field = T::read(value, &key.text, mistakes);
    }
}

pub fn unknown_key(key: &Key, fields: &[&str]) -> Diagnostic {
    let known: Vec<String> = fields.iter().map(|field| field.replace('_', "-")).collect();
    let remedy = if key.text.contains(' ') {
        "if this is text that holds `: ` or a comma, put it in quotes".into()
    } else {
        suggest(&key.text, known.iter().map(String::as_str))
    };
    mistake!("unknown key `{}`", key.text).at(&key.place).remedy(remedy)
}

/// Each field is given as its name, description and schema.
pub fn table_schema(fields: Vec<(&str, &str, Json)>) -> Json {
    let mut properties = serde_json::Map::new();
    let mut spellings = serde_json::Map::new();
    for (name, description, mut schema) in fields {
        // Editors accept `patternProperties` but do not offer them, so only kebab-case is
        // completed.
        if name.contains('_') {
            spellings.insert(format!("^{}$", name.replace('_', "[-_]")), json!({}));
        }
        schema["description"] = description.trim().into();
        properties.insert(name.replace('_', "-"), schema);
    }
    let mut schema =
        json!({"type": "object", "properties": properties, "additionalProperties": false});
    if !spellings.is_empty() {
        schema["patternProperties"] = spellings.into();
    }
    schema
}

/// Declares a table: a struct with an optional field for each key, its reader and its schema.
macro_rules! table {
    ($name:ident { $($(#[doc = $doc:literal])+ $field:ident: $type:ty,)+ }) => {
        #[derive(Clone, Debug, Default)]
        pub struct $name {
            $($(#[doc = $doc])+ pub $field: Option<$type>,)+
        }

        const _: () = {
            use $crate::diagnostic::Diagnostics;
            use $crate::suite::Node;
            use $crate::suite::read::{self, FromNode};

            impl FromNode for $name {
                fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
                    let mut table = Self::default();
                    for (key, value) in read::entries(node, key, mistakes)? {
                        match &*key.text.replace('-', "_") {
                            $(stringify!($field) => read::fill(&mut table.$field, key, value, mistakes),)+
                            _ => mistakes.push(read::unknown_key(key, Self::KEYS)),
                        }
                    }
                    Some(table)
                }

                fn schema() -> serde_json::Value {
                    read::table_schema(vec![$((stringify!($field), concat!($($doc),+), <$type as FromNode>::schema())),+])
                }
            }

            impl $name {
                pub const KEYS: &[&str] = &[$(stringify!($field)),+];

                /// Takes from `defaults` each key that is neither given here nor `cleared`.
                #[allow(dead_code, clippy::allow_attributes, reason = "not every table has defaults")]
                pub fn inherit(&mut self, defaults: &Self, cleared: &[String]) {
                    $(if self.$field.is_none() && !cleared.iter().any(|key| key == stringify!($field)) {
                        self.$field.clone_from(&defaults.$field);
                    })+
                }
            }
        };
    };
}
pub(in crate::suite) use table;
