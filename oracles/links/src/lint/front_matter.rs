//! Front matter, read as leniently as the programs read it.

use redfirst_oracle::select::markdown::{bare, line_spans};
use redfirst_yaml::{Malformed, RepeatedKeys};
use serde_json::Value;

pub struct FrontMatter<'a> {
    /// It starts on the file's second line.
    pub text: &'a str,
    pub fields: Value,
    /// Why a strict parser would refuse it.
    pub strict_fault: Option<Malformed>,
}

impl<'a> FrontMatter<'a> {
    /// None if the file does not open with `---`. The lines of a fault are the file's.
    pub fn of(source: &'a str) -> Option<Result<Self, Malformed>> {
        let is_rule =
            |line: &std::ops::Range<usize>| bare(&source[line.clone()]).trim_end() == "---";
        let mut lines = line_spans(source, 0..source.len());
        let first = lines.next().filter(is_rule)?;
        let Some(last) = lines.find(is_rule) else {
            return Some(Err(Malformed::at(1, "no `---` closes it")));
        };
        let text = &source[first.end..last.start];
        let in_file = |fault: Malformed| Malformed { line: fault.line + 1, ..fault };
        Some(match redfirst_yaml::parse(text, RepeatedKeys::Refused).map_err(in_file) {
            Ok(fields) => Ok(Self { text, fields, strict_fault: None }),
            Err(fault) => match redfirst_yaml::parse(&repaired(text), RepeatedKeys::LastWins) {
                Ok(fields) => Ok(Self { text, fields, strict_fault: Some(fault) }),
                Err(lasting) => Err(in_file(lasting)),
            },
        })
    }

    /// The line of a top-level key in the file, and the rest of that line.
    pub fn entry(&self, key: &str) -> (usize, &'a str) {
        let mut lines = (2..).zip(self.text.lines());
        let found = lines.find_map(|(number, line)| {
            Some((number, line.strip_prefix(key)?.strip_prefix(':')?.trim()))
        });
        found.unwrap_or((1, ""))
    }
}

/// Claude Code and Codex accept tabs as indentation, and any one-line value as text.
fn repaired(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let repair = |(index, line): (usize, &&str)| {
        let spaces = line[..indent(line)].replace('\t', "  ");
        let next = lines[index + 1..].iter().find(|next| !next.trim().is_empty());
        let goes_on = next.is_some_and(|next| indent(next) > indent(line));
        let is_key = |key: &str| key.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
        let is_sound = || {
            let alone = redfirst_yaml::parse(line.trim_start(), RepeatedKeys::LastWins);
            alone.is_ok()
        };
        match line.trim().split_once(": ") {
            Some((key, value)) if is_key(key) && !goes_on && !is_sound() => {
                format!("{spaces}{key}: {}\n", Value::from(value.trim()))
            }
            _ => format!("{spaces}{}\n", line.trim_start()),
        }
    };
    lines.iter().enumerate().map(repair).collect()
}
