//! Distinguishes blocks of checks from sample data, so that misplaced checks can be reported.

use crate::diagnostic::Place;
use crate::model::built_in_names;
use crate::suite::keys::CheckOptions;
use crate::suite::{Limits, Node, Value, parse_yaml};

/// The keys that hold checks.
const LISTS: [&str; 4] = ["checks", "requires", "expected", "judge"];

fn is_check_key(key: &str) -> bool {
    let key = key.replace('_', "-");
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let is_plugins = key.split_once('/').is_some_and(|(file, name)| is_word(file) && is_word(name));
    is_plugins || LISTS.contains(&key.as_str()) || built_in_names().any(|it| it == key)
}

/// Whether a top-level key belongs to a check. If the code is not YAML, every line is tried.
pub fn holds_checks(code: &str, limits: &Limits) -> bool {
    let is_check = |item: &Node| matches!(&item.value, Value::Map(keys) if keys.iter().any(|(key, _)| is_check_key(&key.text)));
    match parse_yaml(code, &Place::default(), limits) {
        Ok(node) => node.items().iter().any(is_check),
        Err(_) => code.lines().any(starts_a_check),
    }
}

/// A stricter test, for places where sample data is expected: whether some item is exactly a check,
/// or holds checks under a scenario's keys.
pub fn reads_as_checks(node: &Node) -> bool {
    node.items().iter().any(|item| {
        let Value::Map(entries) = &item.value else { return false };
        let keys = entries.iter().map(|(key, _)| &*key.text);
        let mut own = keys.filter(|key| !CheckOptions::KEYS.contains(key)).peekable();
        let is_oracle = |key: &str| is_check_key(key) && !LISTS.contains(&key);
        let is_judge_alone =
            entries.len() == 1 && item.get("judge").is_some_and(|it| it.scalar().is_none());
        (own.peek().is_some() && own.all(is_oracle)) || is_judge_alone || has_checks(item)
    })
}

/// Whether a map has checks under one of a scenario's keys.
pub fn has_checks(node: &Node) -> bool {
    LISTS.iter().filter_map(|key| node.get(key)).any(reads_as_checks)
}

pub fn starts_a_check(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '-', '[', '{', '"']);
    line.split_once(':').is_some_and(|(key, _)| is_check_key(key.trim_end_matches('"')))
}

/// Whether a block starts with a line such as `- name:`.
pub fn lists_keys(code: &str) -> bool {
    let first = code.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let name = first.and_then(|line| line.strip_prefix("- ")?.split_once(':'));
    name.is_some_and(|(name, _)| !name.contains(' '))
}

/// The items of a block, which may be nested under `key` as they are in a YAML scenario.
pub fn items<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    let node = match &node.value {
        Value::Map(entries) if entries.len() == 1 => node.get(key).unwrap_or(node),
        _ => node,
    };
    if node.is_blank() { &[] } else { node.items() }
}
