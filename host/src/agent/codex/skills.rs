//! Codex has no event for a skill. It lists skills in a message to the model, pastes in those
//! that the user names as `$name`, and leaves the model to read the `SKILL.md` of any other.

use std::sync::LazyLock;

use regex::Regex;

use super::calls;
use crate::agent::tools::READ;
use crate::documents::ToolCall;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed {
    pub name: String,
    /// The name of the folder that holds its `SKILL.md`.
    pub folder: String,
}

pub fn listed(message: &str) -> Vec<Listed> {
    let entry = |line: &str| {
        let (name, rest) = line.strip_prefix("- ")?.split_once(": ")?;
        let folder = rest.strip_suffix("/SKILL.md)")?.rsplit('/').next()?;
        Some(Listed { name: name.into(), folder: folder.into() })
    };
    let list = message.split_once("<skills_instructions>").map_or("", |(_, list)| list);
    list.lines().filter_map(entry).collect()
}

pub fn injected(message: &str) -> Option<String> {
    Some(message.strip_prefix("<skill>\n<name>")?.split_once("</name>")?.0.into())
}

/// Each `$name` in a prompt.
pub fn mentioned(prompt: &str) -> impl Iterator<Item = &str> {
    let ends_name = |character: char| !character.is_alphanumeric() && !"-_:".contains(character);
    let names = prompt.split('$').skip(1).filter_map(move |rest| rest.split(ends_name).next());
    names.map(|name| name.trim_end_matches(':'))
}

/// The skills whose `SKILL.md` a call read.
pub fn read_by(call: &ToolCall, known: &[Listed]) -> Vec<String> {
    static FOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w.:-]+)["']?/SKILL\.md"#).expect("a valid regex"));
    let script = calls::script(call).unwrap_or_default();
    if !script.contains("SKILL.md") {
        return Vec::new();
    }
    let mut names = Vec::new();
    if call.neutral_names.iter().any(|name| name == READ) {
        for found in FOLDER.captures_iter(script).filter(|found| &found[1] != ".") {
            let skill = known.iter().find(|skill| skill.folder == found[1]);
            names.push(skill.map_or(&found[1], |skill| &skill.name).to_owned());
        }
    }
    if names.is_empty() {
        // It was reached by `cd`, a glob or another program, so go by the front matter printed.
        let printed = call.output.lines().filter_map(|line| line.strip_prefix("name:"));
        for name in printed.map(|name| name.trim().trim_matches(['"', '\''])) {
            let skill = known.iter().find(|skill| skill.name.rsplit(':').next() == Some(name));
            names.extend(skill.map(|skill| skill.name.clone()));
        }
    }
    names.dedup();
    names
}
