//! The uses of skills that an agent did not report as such.

use redfirst_core::documents::{SkillUse, ToolRole};
use redfirst_core::evidence::Transcript;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::AgentProfiles;

/// A skill whose folder has another name than its front matter. A check may use either.
#[derive(Clone)]
pub struct SkillFolder {
    pub name: String,
    pub folder: String,
}

/// Adds a use for each of these calls that loads a skill.
pub fn add_uses(
    joined: &mut Transcript,
    indexes: impl Iterator<Item = u32>,
    folders: &[SkillFolder],
    all: &AgentProfiles,
) {
    let (Some(skills), Some(calls)) = (&mut joined.skills, &joined.tool_calls) else { return };
    let known = skills.used.len();
    for position in indexes {
        let Some(call) = calls.get(position as usize) else { continue };
        if all.role(&call.name) != Some(ToolRole::Skill) {
            continue;
        }
        let input = &call.input;
        // With no gateway, all that Gemini CLI shows is a title that quotes the name.
        let in_title = input["title"].as_str().and_then(|title| title.split('"').nth(1));
        let name = input["name"].as_str().or(input["skill"].as_str()).or(in_title);
        let name = name.unwrap_or_default().trim().trim_start_matches('/');
        let other = folders.iter().find_map(|it| {
            (it.name == name).then_some(&it.folder).or((it.folder == name).then_some(&it.name))
        });
        skills.used.extend([name].into_iter().chain(other.map(String::as_str)).map(|name| {
            let (name, args) = (name.into(), input["args"].text().into());
            let (turn, status) = (call.turn, call.status);
            SkillUse { turn, position, name, args, status, ..SkillUse::default() }
        }));
    }
    if skills.used.len() > known {
        skills.used.sort_by_key(|used| (used.turn, used.position, !used.typed));
    }
}
