//! Tells a block of checks from a sample of data, so that one in the wrong place is not lost.

use crate::diagnostic::Place;
use crate::oracle::is_built_in;
use crate::suite::{Limits, Node, Value, parse_yaml};

/// The keys that hold checks.
const LISTS: [&str; 4] = ["checks", "requires", "expected", "judge"];

fn is_check_key(key: &str) -> bool {
    let key = key.replace('_', "-");
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let is_plugins = key.split_once('/').is_some_and(|(file, name)| is_word(file) && is_word(name));
    is_plugins || LISTS.contains(&key.as_str()) || is_built_in(&key)
}

/// Whether an outermost key is a check's. In what is not YAML, any line may give it away.
pub fn holds_checks(code: &str, limits: &Limits) -> bool {
    let is_check = |item: &Node| matches!(&item.value, Value::Map(keys) if keys.iter().any(|(key, _)| is_check_key(&key.text)));
    match parse_yaml(code, &Place::default(), limits) {
        Ok(node) => node.items().iter().any(is_check),
        Err(_) => code.lines().any(starts_a_check),
    }
}

pub fn starts_a_check(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '-', '[', '{', '"']);
    line.split_once(':').is_some_and(|(key, _)| is_check_key(key.trim_end_matches('"')))
}

/// Whether a block starts as `- name:` does.
pub fn lists_keys(code: &str) -> bool {
    let first = code.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let name = first.and_then(|line| line.strip_prefix("- ")?.split_once(':'));
    name.is_some_and(|(name, _)| !name.contains(' '))
}

/// The items of a block, which may stand under the `key` that a YAML scenario gives them.
pub fn items<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    let node = match &node.value {
        Value::Map(entries) if entries.len() == 1 => node.get(key).unwrap_or(node),
        _ => node,
    };
    if node.is_blank() { &[] } else { node.items() }
}
