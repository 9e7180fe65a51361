//! The checks that most formats have in common.

use serde_json::{Value as Json, json};

use super::fields::Fields;
use super::javascript::translate;

/// A grader's checks, or why it has none.
pub type Converted = Result<Vec<Json>, String>;

/// What a text check reads, as the arguments that select it.
#[derive(Clone)]
pub struct Reading(Json);

impl Reading {
    pub fn all_replies() -> Self {
        Self(json!({}))
    }

    pub fn last_reply() -> Self {
        Self(json!({ "reply": "last" }))
    }

    pub fn file(path: &str) -> Self {
        Self(json!({ "file": path }))
    }

    pub fn with(&self, key: &str, value: impl Into<Json>) -> Self {
        let mut args = self.0.clone();
        args[key] = value.into();
        Self(args)
    }

    pub fn any_case(&self) -> Self {
        self.with("case", "ignore")
    }

    /// With no values there is nothing to check.
    fn check(&self, oracle: &str, key: &str, mut values: Vec<String>) -> Vec<Json> {
        let value = match values.len() {
            0 => return Vec::new(),
            1 => Json::from(values.pop()),
            _ => values.into(),
        };
        vec![json!({ oracle: self.with(key, value).0 })]
    }

    pub fn has(&self, texts: Vec<String>, is_wanted: bool) -> Vec<Json> {
        self.check(if is_wanted { "contains" } else { "not-contains" }, "text", texts)
    }

    pub fn exists(&self, is_wanted: bool) -> Vec<Json> {
        vec![json!({ (if is_wanted { "exists" } else { "absent" }): self.0 })]
    }

    pub fn has_any(&self, texts: Vec<String>) -> Vec<Json> {
        self.with("any", true).has(texts, true)
    }

    pub fn matches(&self, patterns: Vec<String>, dialect: Dialect, is_wanted: bool) -> Converted {
        let patterns = patterns.iter().map(|it| dialect.translate(it)).collect::<Result<_, _>>()?;
        Ok(self.check(if is_wanted { "matches" } else { "not-matches" }, "pattern", patterns))
    }
}

#[derive(Clone, Copy)]
pub enum Dialect {
    /// It may start with a group of flags, such as `(?i)`.
    JavaScript,
    /// Go's, and what .NET's and Python's share with it. `^` and `$` are the ends of the text.
    Go,
    /// The same, where `^` and `$` match at each line.
    Multiline,
}

impl Dialect {
    pub fn translate(self, source: &str) -> Result<String, String> {
        let pattern = match self {
            Self::JavaScript => {
                let group = source.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
                let group = group.filter(|it| it.0.chars().all(|flag| "ims".contains(flag)));
                let (flags, source) = group.unwrap_or(("", source));
                return translate(source, flags);
            }
            Self::Go if source.contains(['^', '$']) => format!("(?-m){source}"),
            Self::Go | Self::Multiline => source.into(),
        };
        usable(pattern)
    }
}

pub fn usable(pattern: String) -> Result<String, String> {
    let refused = regex::Regex::new(&pattern).err().map(|error| error.to_string());
    refused.map_or(Ok(pattern), |error| Err(unusable(error.lines().last().unwrap_or_default())))
}

pub fn unusable(why: &str) -> String {
    format!("its regex cannot be used ({why})")
}

/// One check for each name, as in `exists: a.md`.
pub fn each(oracle: &str, names: Vec<String>) -> Vec<Json> {
    names.into_iter().map(|name| json!({ oracle: name })).collect()
}

/// The check that there was a reply at all.
pub fn replied() -> Vec<Json> {
    vec![json!({ "matches": r"\S" })]
}

/// A check on the sum that `key` limits, if it does.
pub fn limit(fields: &mut Fields, key: &str, of: &str) -> Vec<Json> {
    Vec::from_iter(fields.number(key).map(|most| json!({ "limits": { of: most } })))
}

pub fn required(fields: &mut Fields, keys: &[&str]) -> Result<String, String> {
    fields.first_text(keys).ok_or_else(|| format!("it has no `{}`", keys[0]))
}

/// A tool of Copilot CLI, which several formats run, by a name that any agent answers to.
pub fn tool_name(name: &str) -> &str {
    match name {
        "bash" | "powershell" => "shell",
        "view" => "read",
        "create" | "edit" => "write",
        _ => name,
    }
}

pub fn tools(oracle: &str, names: Vec<String>) -> Vec<Json> {
    each(oracle, names.iter().map(|it| tool_name(it).into()).collect())
}

pub const UNKNOWN_TYPE: &str = "no check does what its `type` does";
