//! Finds the data in a file or reply, reads it, and writes it back.

use std::ops::Range;

use redfirst_oracle::select::Excerpt;
use redfirst_oracle::select::markdown::front_matter;
use redfirst_oracle::{Edit, Evidence, Result};
use redfirst_yaml::{Malformed, RepeatedKeys};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Json,
    JsonLines,
    Yaml,
    Toml,
    FrontMatter,
}

impl Format {
    pub fn of_path(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "yaml" | "yml" => Self::Yaml,
            "toml" => Self::Toml,
            "md" | "markdown" | "mdx" | "mdc" => Self::FrontMatter,
            _ => return None,
        })
    }

    /// Almost any text is YAML, so YAML is never guessed.
    fn guess(text: &str) -> Self {
        if front_matter(text).is_some() { Self::FrontMatter } else { Self::Json }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Json => "JSON",
            Self::JsonLines => "JSON Lines",
            Self::Yaml | Self::FrontMatter => "YAML",
            Self::Toml => "TOML",
        }
    }

    pub fn parse(self, text: &str) -> Result<Value, Malformed> {
        let json = |text: &str, above: usize| {
            serde_json::from_str::<Value>(text).map_err(|error| {
                let message = error.to_string();
                Malformed::at(
                    above + error.line(),
                    message.split(" at line ").next().unwrap_or_default(),
                )
            })
        };
        match self {
            Self::Json => json(text, 0),
            Self::JsonLines => (text.lines().enumerate())
                .filter(|(_, line)| !line.trim().is_empty())
                .map(|(above, line)| json(line, above))
                .collect(),
            Self::Yaml | Self::FrontMatter => redfirst_yaml::parse(text, RepeatedKeys::Refused),
            Self::Toml => {
                let table = text.parse().map_err(|error: toml::de::Error| {
                    let above = text.bytes().take(error.span().map_or(0, |span| span.start));
                    Malformed::at(above.filter(|&it| it == b'\n').count() + 1, error.message())
                })?;
                Ok(from_toml(toml::Value::Table(table)))
            }
        }
    }

    fn write(self, value: &Value) -> Option<String> {
        match self {
            Self::Toml => {
                value.as_object()?.iter().map(|it| Some(toml_field(it)? + "\n")).collect()
            }
            Self::JsonLines => Some(value.as_array()?.iter().map(|it| format!("{it}\n")).collect()),
            Self::Json | Self::Yaml | Self::FrontMatter => Some(format!("{value}\n")),
        }
    }
}

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(fields) => {
            fields.into_iter().map(|(key, it)| (key, from_toml(it))).collect()
        }
    }
}

fn toml_field((key, value): (&String, &Value)) -> Option<String> {
    Some(format!("{} = {}", Value::from(&**key), to_toml(value)?))
}

/// TOML has no null.
fn to_toml(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Array(items) => {
            format!("[{}]", items.iter().map(to_toml).collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Object(fields) => {
            format!("{{{}}}", fields.iter().map(toml_field).collect::<Option<Vec<_>>>()?.join(", "))
        }
        scalar => scalar.to_string(),
    })
}

/// The data in one excerpt.
#[derive(Clone)]
pub struct Document<'a> {
    pub excerpt: &'a Excerpt,
    pub value: Value,
    format: Format,
    span: Range<usize>,
}

impl<'a> Document<'a> {
    /// Text that is not in the format fails the check.
    pub fn read(excerpt: &'a Excerpt, format: Option<Format>) -> Result<Self> {
        let text = excerpt.text();
        let (mut format, mut span) = (format.unwrap_or_else(|| Format::guess(text)), 0..text.len());
        if format == Format::FrontMatter {
            span = front_matter(text).ok_or_else(|| excerpt.fail("has no front matter"))?.0;
            format = if text.starts_with('+') { Format::Toml } else { Format::Yaml };
        }
        let data = &text[span.clone()];
        let value = format.parse(data).map_err(|Malformed { line, problem }| {
            let above = data.split_inclusive('\n').take(line.saturating_sub(1));
            let offset = span.start + above.map(str::len).sum::<usize>();
            excerpt.fail_at(offset, &format!("is not valid {}: {problem}", format.name()))
        })?;
        Ok(Self { excerpt, value, format, span })
    }

    /// Where the value at a JSON pointer is written, as far as a search for its keys can tell.
    pub fn offset(&self, pointer: &str) -> usize {
        let text = &self.excerpt.text()[..self.span.end];
        let (mut offset, mut value) = (self.span.start, &self.value);
        for key in pointer.split('/').skip(1) {
            let Some(inner) = value.get(key) else { break };
            let is_key = |&(start, _): &(usize, &str)| {
                let after = text[offset + start + key.len()..].trim_start_matches(['"', '\'', ' ']);
                after.starts_with([':', '=', ']', '.'])
                    && !text[..offset + start]
                        .ends_with(|it: char| it.is_alphanumeric() || "-_".contains(it))
            };
            offset += text[offset..].match_indices(key).find(is_key).map_or(0, |found| found.0);
            value = inner;
        }
        offset
    }

    /// The edits that make the excerpt hold this value instead, if its format can.
    pub fn rewrite(&self, evidence: &dyn Evidence, value: &Value) -> Option<Vec<Edit>> {
        Some(self.overwrite(evidence, &self.format.write(value)?))
    }

    pub fn overwrite(&self, evidence: &dyn Evidence, text: &str) -> Vec<Edit> {
        self.excerpt.replace(evidence, std::slice::from_ref(&self.span), text)
    }
}
