//! What the importers share: the fields that they take from, and the scenario that they fill.

use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::{Diagnostic, Place};
use redfirst_core::model::Lenient;
use redfirst_core::suite::paths::split;
use redfirst_core::suite::read::{read_bytes, text_of};
use redfirst_core::suite::{Node, Scenario, Suite, Value, read_text};
use serde_json::{Map, Value as Json, json};

use crate::scaffold::quote::{comment, slug, yaml_document};

/// Conversation logs hold every tool's output, and images.
const LARGEST: u64 = 1 << 30;

pub struct Importer<'a> {
    pub suite: &'a Suite,
    /// `--skill`, from the project's root.
    pub skill: Option<String>,
}

impl Importer<'_> {
    /// The path as a scenario would name it, if it is in the project.
    pub fn in_project(&self, path: &Path) -> Option<String> {
        let path = path.canonicalize().ok()?;
        let inside = path.strip_prefix(&self.suite.root).ok()?.to_str()?;
        Some(if inside.is_empty() { "." } else { inside }.into())
    }

    pub fn place(&self, path: &Path) -> Place {
        Place::file(&self.in_project(path).unwrap_or_else(|| path.to_string_lossy().into()))
    }

    pub fn read(&self, path: &Path) -> Result<String, Diagnostic> {
        read_text(&self.suite.root, &self.place(path).file, LARGEST)
    }

    /// A log that is still being written, or whose writer was killed, may end in half a character.
    pub fn read_log(&self, path: &Path) -> Result<String, Diagnostic> {
        let file = self.place(path).file;
        let bytes = read_bytes(&self.suite.root, &file, LARGEST)?;
        let cut = str::from_utf8(&bytes).err().filter(|error| error.error_len().is_none());
        text_of(&bytes[..cut.map_or(bytes.len(), |cut| cut.valid_up_to())], &file)
    }
}

/// One scenario in the making.
#[derive(Default)]
pub struct Draft {
    pub id: String,
    pub from: Place,
    keys: Map<String, Json>,
    pub left_out: Vec<String>,
    /// Each file of its fixture, and where to copy it from.
    pub fixture: Vec<(String, PathBuf)>,
}

impl Draft {
    pub fn new(name: &str, from: Place) -> Self {
        Self { id: slug(name), from, ..Self::default() }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        self.keys.insert(key.into(), value.into());
    }

    pub fn push(&mut self, key: &str, item: impl Into<Json>) {
        if let Json::Array(items) = self.keys.entry(key).or_insert(json!([])) {
            items.push(item.into());
        }
    }

    pub fn lists(&self, key: &str, item: &str) -> bool {
        self.keys.get(key).is_some_and(|list| list.one_or_many().contains(&item.into()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    /// Whether a scenario is what an earlier import made of this, as far as can be told.
    pub fn became(&self, scenario: &Scenario) -> bool {
        let turns = self.keys.get("when").map_or(&[][..], Json::one_or_many);
        let class = self.keys.get("class");
        scenario.turns.is_empty()
            || (turns == scenario.turns
                && class.is_none_or(|class| *class == json!(scenario.class)))
    }

    pub fn leave_out(&mut self, what: impl Into<String>) {
        self.left_out.push(what.into());
    }

    /// For something without which a green would mean nothing.
    pub fn lacks(&mut self, what: impl Into<String>) {
        self.leave_out(what);
        self.archive(
            "Part of it could not be imported. Mend what is listed above, then remove this line.",
        );
    }

    pub fn archive(&mut self, reason: &str) {
        if !self.has("archived") {
            self.keys.shift_insert(0, "archived".into(), reason.into());
        }
    }

    /// Lists whatever the importer did not take.
    pub fn finish(&mut self, fields: Fields) {
        self.left_out.extend(fields.rest());
        if !self.has("when") {
            self.lacks("the prompt: there is none");
        }
        if !self.has("checks") && !self.has("judge") {
            self.archive(
                "It has nothing to check yet. Add `checks` or `judge`, then remove this line.",
            );
        }
    }

    pub fn text(&self) -> String {
        let left_out = self.left_out.iter().map(|what| comment(&format!("Left out: {what}")));
        let origin = comment(&format!("Imported from {}", split(&self.from.file).1));
        origin + &left_out.collect::<String>() + &yaml_document(&self.keys.clone().into())
    }
}

/// A map whose keys are taken one by one, so that the rest can be listed.
#[derive(Default)]
pub struct Fields(pub Map<String, Json>);

impl Fields {
    pub fn of(value: Json) -> Self {
        match value {
            Json::Object(map) => Self(map),
            Json::Null => Self::default(),
            other => Self([("value".into(), other)].into_iter().collect()),
        }
    }

    /// Leaves a value that `read` refuses where it is.
    pub fn take<T>(&mut self, key: &str, read: impl FnOnce(&Json) -> Option<T>) -> Option<T> {
        let value = read(self.0.get(key)?)?;
        self.0.shift_remove(key);
        Some(value)
    }

    pub fn any(&mut self, key: &str) -> Option<Json> {
        self.0.shift_remove(key)
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.take(key, text)
    }

    pub fn number(&mut self, key: &str) -> Option<u32> {
        self.take(key, |value| text(value)?.parse().ok())
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.take(key, |value| text(value)?.to_lowercase().parse().ok())
    }

    pub fn list(&mut self, key: &str) -> Vec<Json> {
        match self.any(key) {
            Some(Json::Array(items)) => items,
            Some(Json::Null) | None => Vec::new(),
            Some(one) => vec![one],
        }
    }

    pub fn texts(&mut self, key: &str) -> Vec<String> {
        self.take(key, |value| value.one_or_many().iter().map(text).collect()).unwrap_or_default()
    }

    pub fn rest(self) -> impl Iterator<Item = String> {
        let given = self.0.into_iter().filter(|(_, value)| !value.is_null() && *value != "");
        given.map(|(key, value)| {
            format!("`{key}`: {}", text(&value).unwrap_or_else(|| value.to_string()))
        })
    }
}

/// A scalar that is not blank.
pub fn text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Every scalar becomes text, as typed.
pub fn from_yaml(node: &Node) -> Json {
    match &node.value {
        _ if node.is_blank() || node.is_null() => Json::Null,
        Value::Plain(text) | Value::Quoted(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(from_yaml).collect(),
        Value::Map(entries) => {
            entries.iter().map(|(key, value)| (key.text.clone(), from_yaml(value))).collect()
        }
    }
}
