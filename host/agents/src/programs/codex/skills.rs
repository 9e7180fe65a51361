//! Codex has no event for a skill. It lists skills in a message to the model, pastes in those
//! that the user names as `$name`, and leaves the model to read the `SKILL.md` of any other.

use std::path::PathBuf;

use redfirst_core::diagnostic::nearest;
use redfirst_core::evidence::TRAILING_PUNCTUATION;

use crate::conversation::slash_command;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedSkill {
    pub name: String,
    /// The name of the folder that holds its `SKILL.md`.
    pub folder: String,
    pub file: PathBuf,
}

/// Reads the list of skills in a message to the model. A path may start with an alias that a table
/// above the list defines.
pub fn listed(message: &str) -> Vec<ListedSkill> {
    let list = message.split_once("<skills_instructions>").map_or("", |(_, list)| list);
    let expanded = |path: &str| {
        let (short, rest) = path.split_once('/')?;
        let root = list.split_once(&format!("- `{short}` = `"))?.1.split_once("`\n")?.0;
        Some(PathBuf::from(root).join(rest))
    };
    let entry = |line: &str| {
        let (name, rest) = line.strip_prefix("- ")?.split_once(": ")?;
        let path = rest.rsplit_once("(file: ")?.1.strip_suffix(')')?;
        let folder = path.strip_suffix("/SKILL.md")?.rsplit('/').next()?;
        let file = expanded(path).unwrap_or_else(|| path.into());
        Some(ListedSkill { name: name.into(), folder: folder.into(), file })
    };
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

/// None unless the prompt starts with a command that is not a known skill. Then the nearest skill's
/// name, or empty text.
pub fn nearest_skill<'a>(
    prompt: &str,
    known: impl Iterator<Item = &'a ListedSkill> + Clone,
) -> Option<String> {
    let command = slash_command(prompt)?;
    let name = command[1..].trim_end_matches(TRAILING_PUNCTUATION).trim_end_matches(':');
    let known = known.map(|skill| skill.name.as_str());
    if known.clone().any(|skill| skill == name || skill.rsplit(':').next() == Some(name)) {
        return None;
    }
    let meant = nearest(name, known).map(|skill| format!("${skill}"));
    // `$name` is also how a variable is written.
    let is_command = meant.is_some() || command.starts_with('/') || name.contains('-');
    is_command.then(|| meant.unwrap_or_default())
}
