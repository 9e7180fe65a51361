//! Parts of a subject that the agent program would silently ignore, so that the trials would test
//! the bare model. They can be found from the files alone, without a model call.

use std::path::Path;

use itertools::Itertools;
use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::files::{decode, read_prefix};
use redfirst_core::suite::Scenario;

const MANIFEST_FOLDERS: [&str; 2] = [".claude-plugin", ".codex-plugin"];
const PLUGIN_PARTS: [&str; 5] = ["skills", "commands", "agents", "hooks", ".mcp.json"];

pub fn dead_parts(root: &Path, scenario: &Scenario) -> Vec<Diagnostic> {
    if scenario.agent.as_ref().is_none_or(|it| it.kind.is_command()) {
        return Vec::new();
    }
    let (files, mut mistakes) = (&scenario.subject.instructions, Vec::new());
    let mut refuse = |name: &String, problem: String, remedy: &str| {
        if !scenario.allow_dead.contains(name) {
            let remedy = format!("{remedy}, or accept it with `allow-dead: [{name}]`");
            mistakes.push(scenario.place.mistake(problem, remedy));
        }
    };
    let is_blank = |file: &String| text(&root.join(file)).is_some_and(|it| it.trim().is_empty());
    if let Some(first) = files.first()
        && files.iter().all(is_blank)
    {
        let problem = format!("{first} is empty, so the agent would get no instructions");
        refuse(first, problem, "name the file that holds them");
    }
    for plugin in scenario.subject.plugins.iter().map(Path::new) {
        for (folder, part) in misplaced_parts(&root.join(plugin)) {
            let name = plugin.join(folder).join(part).display().to_string();
            let problem = format!("{name} would not load: only the manifest goes in {folder}");
            refuse(&name, problem, &format!("move it to {}", plugin.join(part).display()));
        }
    }
    mistakes
}

/// Both agents look for a plugin's parts in its root, unless its manifest says otherwise.
fn misplaced_parts(plugin: &Path) -> impl Iterator<Item = (&'static str, &'static str)> {
    MANIFEST_FOLDERS.into_iter().cartesian_product(PLUGIN_PARTS).filter(|(folder, part)| {
        let manifest = || text(&plugin.join(folder).join("plugin.json")).unwrap_or_default();
        plugin.join(folder).join(part).exists()
            && !plugin.join(part).exists()
            && !manifest().contains(&format!("{folder}/{part}"))
    })
}

fn text(path: &Path) -> Option<String> {
    Some(decode(&read_prefix(path, u64::MAX).ok()?).0)
}
