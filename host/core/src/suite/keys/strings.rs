//! Strings that must have a certain form, such as names, paths and patterns.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::diagnostic::{Diagnostics, mistake};
use crate::suite::Node;
use crate::suite::paths::{globs, normalise};
use crate::suite::read::{FromNode, Scalar};

impl Scalar for String {
    const TAKES: &str = "text";

    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }
}

pub fn strings<T: Into<String>>(words: Option<Vec<T>>) -> Vec<String> {
    words.into_iter().flatten().map(Into::into).collect()
}

/// Splits on commas, since YAML reads `a, b` as one string. Commas in parentheses do not split.
pub fn comma_list<T: Into<String>>(words: Option<Vec<T>>) -> Vec<String> {
    strings(words)
        .iter()
        .flat_map(|text| split_outside_parentheses(text, |rest| rest.starts_with(',')))
        .collect()
}

/// Accepts `Read, Edit` and `Read Edit`, because users copy both from a skill's `allowed-tools`.
pub fn tool_list<T: Into<String>>(words: Vec<T>) -> Vec<String> {
    let is_space = |rest: &str| rest.starts_with(' ') && !rest[1..].starts_with([' ', '(']);
    comma_list(Some(words))
        .iter()
        .flat_map(|text| split_outside_parentheses(text, is_space))
        .collect()
}

/// `is_separator` is given the rest of the text, and must match only a one-byte separator.
fn split_outside_parentheses(text: &str, is_separator: impl Fn(&str) -> bool) -> Vec<String> {
    let (mut names, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, c) in text.char_indices() {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 && is_separator(&text[at..]) => {
                names.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    names.push(&text[start..]);
    names.into_iter().map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
}

pub fn string_map<K: Into<String>, V>(map: Option<BTreeMap<K, V>>) -> BTreeMap<String, V> {
    map.into_iter().flatten().map(|(key, value)| (key.into(), value)).collect()
}

/// Declares a kind of string. `$parse` is given text that is not blank. Its error is the remedy.
macro_rules! word {
    ($name:ident, $takes:literal, $parse:expr) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub String);

        impl Scalar for $name {
            const TAKES: &str = $takes;

            fn parse(text: &str) -> Result<Self, String> {
                if text.trim().is_empty() {
                    return Err("fill it in, or remove it".into());
                }
                if text.contains('\0') {
                    return Err("remove the NUL character".into());
                }
                let parse: fn(&str) -> Result<String, String> = $parse;
                parse(text).map(Self)
            }
        }

        impl From<$name> for String {
            fn from(word: $name) -> Self {
                word.0
            }
        }
    };
}

fn accept(text: &str, valid: bool, remedy: &str) -> Result<String, String> {
    if valid { Ok(text.trim().into()) } else { Err(remedy.into()) }
}

word!(Text, "text", |text| Ok(text.into()));
word!(RelativePath, "a relative path", normalise);

word!(WorkingFolder, "a relative path", |text| {
    let Some(beside) = text.strip_prefix("../") else { return normalise(text) };
    let beside = normalise(beside)?;
    accept(&format!("../{beside}"), !beside.is_empty(), "name a folder, as in `../side`")
});

word!(Name, "a name", |text| {
    let valid = !text.trim().contains(char::is_control);
    accept(text, valid, "keep it on one line, without control characters")
});

// `known-red: false` would otherwise excuse a red, for the reason "false".
word!(Reason, "the reason", |text| {
    accept(text, bool::parse(text).is_err(), "say why in a few words, or remove the key")
});

word!(Source, "the real incident", |text| {
    let words = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    // `speculative decoding broke` is an incident; `speculative (a hunch)` is not.
    let goes_on = |rest: &str| {
        rest.strip_prefix([' ', '-']).unwrap_or(rest).starts_with(char::is_alphanumeric)
    };
    let remedy = "a speculative scenario is always refused: say what went wrong, and when";
    accept(text, words.strip_prefix("speculative").is_none_or(goes_on), remedy)
});

word!(FilePath, "a file's path in the workspace", |text| {
    let path = normalise(text)?;
    if path.is_empty() || text.ends_with('/') {
        Err("name a file, not a folder".into())
    } else if path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
        Err("files cannot be laid under .git: change the repository in `steps`".into())
    } else {
        Ok(path)
    }
});

word!(Glob, "a glob", |text| {
    let outside = text.starts_with('/') || text.split('/').any(|part| part == "..");
    globs(&[text.into()]).map_err(|error| error.kind().to_string())?;
    accept(text, !outside, "write it relative to the workspace, without `..`")
});

word!(Pattern, "a regular expression", |text| {
    regex::Regex::new(text).map(|_| text.into()).map_err(|error| {
        let error = error.to_string();
        error.lines().last().unwrap_or_default().trim_start_matches("error: ").into()
    })
});

word!(Variable, "a variable's name", |text| {
    let valid = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !text.starts_with(|c: char| c.is_ascii_digit());
    accept(text, valid, "use letters, digits and `_`, and do not start with a digit")
});

word!(Field, "a field's name", |text| {
    let valid = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    accept(text, valid, "it becomes part of a variable's name, so use letters, digits, `-` and `_`")
});

word!(Program, "a program's name", |text| {
    let valid = text.chars().all(|c| c.is_alphanumeric() || "._+-".contains(c))
        && !text.starts_with(['.', '-']);
    let remedy =
        "give the bare name that is looked up on PATH, such as `gh`; match arguments with `args`";
    accept(text, valid, remedy)
});

// A malformed name matches no program, so its check would be skipped for ever.
word!(Programs, "programs' names", |text| {
    let is_name =
        |name: &str| name.trim().chars().all(|c| c.is_alphanumeric() || "._+-/@[".contains(c));
    let valid = text.split(',').all(is_name);
    let remedy = "give bare names, with no arguments or versions, split by commas: `jq, git`";
    accept(text, valid, remedy)
});

word!(Host, "`HOST` or `HOST:PORT`", |text| {
    let text = text.trim();
    let (name, port) = match text.rsplit_once(':') {
        Some((name, port)) if !text.ends_with(']') => (name, Some(port)),
        _ => (text, None),
    };
    let name = name.strip_prefix("*.").unwrap_or(name);
    let valid = !name.contains(['*', ','])
        && url::Host::parse(name).is_ok()
        && port.is_none_or(|port| port.parse::<u16>().is_ok_and(|port| port > 0));
    let remedy = "write `example.com`, `*.example.com` or `localhost:8080`, with no scheme or path";
    accept(text, valid, remedy)
});

word!(Url, "an http or https address", |text| {
    let valid = url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    accept(text, valid, "write it in full, such as `http://localhost:11434/v1`")
});

word!(Sha256, "a SHA-256 digest", |text| {
    let hex = text.trim().trim_start_matches("sha256:").to_lowercase();
    let valid = hex.len() == 64 && hex.chars().all(|c| c.is_ascii_hexdigit());
    accept(&hex, valid, "give the 64 hexadecimal digits that `sha256sum` prints")
});

/// A file's text. None removes the file.
#[derive(Clone, Debug)]
pub struct FileContent(pub Option<String>);

impl FromNode for FileContent {
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        if node.is_blank() {
            let mistake = mistake!("`{key}` has no value").at(&node.place);
            mistakes.push(mistake.remedy(
                "write \"\" for an empty file or `null` to remove it; put text that starts \
                 with `#` in quotes",
            ));
            return None;
        }
        VariableValue::read(node, key, mistakes).map(Self)
    }

    fn schema() -> Json {
        VariableValue::schema()
    }
}

/// A variable's value. None drops the one that it would inherit.
pub type VariableValue = Option<String>;

impl FromNode for VariableValue {
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        String::read(node, key, mistakes).map(|text| (!node.is_null()).then_some(text))
    }

    fn schema() -> Json {
        json!({"type": ["string", "number", "boolean", "null"]})
    }
}

/// The variables that are not null.
pub fn variables(env: Option<BTreeMap<Variable, VariableValue>>) -> BTreeMap<String, String> {
    env.into_iter().flatten().filter_map(|(name, value)| Some((name.0, value?))).collect()
}
