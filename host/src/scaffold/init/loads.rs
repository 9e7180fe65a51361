//! The scripted scenario that starts each installed agent with the project's own files.

use std::path::Path;

use itertools::Itertools;
use redfirst_core::files::strip_folder;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::{Ability, AgentProfile, skill_name};
use serde_json::{Map, Value as Json, json};

use crate::scaffold::survey::{INSTRUCTION_FILES, Survey};

/// None if the project has nothing that this agent could be given.
pub fn case(root: &Path, survey: &Survey, agent: &AgentProfile) -> Option<Json> {
    let can = |ability| agent.abilities.contains(&ability);
    let manifest = format!(".{}-plugin/plugin.json", agent.name);
    let plugins = if can(Ability::Plugins) { survey.plugins(&manifest) } else { Vec::new() };
    let read = |path: &Path| std::fs::read(root.join(path)).unwrap_or_default();
    let json = |path: &Path| serde_json::from_slice::<Json>(&read(path)).unwrap_or_default();
    // An agent takes one plugin or skill of a name.
    let named = |plugin: &&str| json(&Path::new(plugin).join(&manifest))["name"].to_string();
    let in_plugin = |skill: &&String| plugins.iter().any(|it| strip_folder(skill, it).is_some());
    let skills = survey.skills.iter().filter(|it| can(Ability::Skills) && !in_plugin(it));
    let skills =
        skills.unique_by(|it| skill_name(&root.join(it))).map(|it| or_dot(it)).collect_vec();
    // One that depends on a plugin from elsewhere would not load by itself.
    let stands_alone =
        |plugin: &&str| json(&Path::new(plugin).join(&manifest))["dependencies"].items().is_empty();
    let plugins = plugins.iter().copied().filter(stands_alone).unique_by(named).collect_vec();
    let own_file = format!("{}.md", agent.name.to_uppercase());
    let has_text = |file: &&str| !read(Path::new(file)).trim_ascii().is_empty();
    let instructions = [&*own_file].into_iter().chain(INSTRUCTION_FILES);
    let instructions = instructions.filter(|it| survey.has(it)).find(has_text);
    let settings = format!(".{}/settings.json", agent.name);
    let has_hooks = can(Ability::ReportsHooks)
        && survey.has(&settings)
        && json(Path::new(&settings))["hooks"].is_object();

    let mut servers = Map::new();
    for folder in plugins.iter().chain(has_hooks.then_some(&"")).map(Path::new) {
        let declared = json(&folder.join(&manifest))["mcpServers"].take();
        let files = declared.all_texts().into_iter().filter(|it| it.ends_with(".json"));
        let files = files.chain([".mcp.json"]).map(|it| json(&folder.join(it)));
        for listed in files.chain([declared.clone()]) {
            let listed = listed.get("mcpServers").unwrap_or(&listed).as_object();
            let tables = listed.into_iter().flatten().filter(|it| it.1.is_object());
            servers.extend(tables.map(|(name, _)| (name.clone(), json!({}))));
        }
    }
    let mut keys = json!({
        "plugins": plugins.into_iter().map(or_dot).collect_vec(),
        "skills": skills,
        "instructions": instructions,
        "fixture": has_hooks.then_some("."),
        "mcp": servers,
    });
    let keys = keys.as_object_mut()?;
    keys.retain(|_, it| !it.is_null() && *it != json!([]) && *it != json!({}));
    let head = [("id", format!("loads-in-{}", agent.name)), ("agent", agent.name.into())];
    let head = head.map(|(key, value)| (key.to_owned(), Json::from(value)));
    (!keys.is_empty()).then(|| head.into_iter().chain(std::mem::take(keys)).collect())
}

pub fn or_dot(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}
