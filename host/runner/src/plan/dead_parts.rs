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
    let Some(agent) = scenario.agent.as_ref().filter(|it| !it.kind.is_command()) else {
        return Vec::new();
    };
    let (files, mut mistakes) = (&scenario.subject.instructions, Vec::new());
    let mut refuse = |name: &String, problem: String, remedy: &str| {
        if !scenario.allow_dead.contains(name) {
            let remedy = format!("{remedy}, or accept it with `allow-dead: [{name}]`");
            mistakes.push(scenario.place.mistake(problem, remedy));
        }
    };
    if agent.kind.profile().loses_imports {
        for file in files {
            for name in unfollowed_imports(root, file, files) {
                let problem = format!(
                    "{file} imports {name}, which the agent would never get: `@` imports are not \
                     followed in `instructions`"
                );
                refuse(&name, problem, &format!("list {name} under `instructions` too"));
            }
        }
    }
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

/// Claude Code follows `@path` in a CLAUDE.md, but not in the system prompt, where instructions go.
fn unfollowed_imports(root: &Path, file: &str, given: &[String]) -> Vec<String> {
    let path = root.join(file);
    let (text, folder) = (text(&path).unwrap_or_default(), path.parent().unwrap_or(root));
    // Every second piece between backticks is code, whether it is a span or a fenced block.
    let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
    let targets = words.filter_map(|word| folder.join(word.strip_prefix('@')?).canonicalize().ok());
    let is_given = |target: &Path| {
        given.iter().any(|one| root.join(one).canonicalize().is_ok_and(|one| one == target))
    };
    let lost = targets.filter(|target| target.is_file() && !is_given(target));
    lost.filter_map(|target| Some(target.strip_prefix(root).ok()?.to_str()?.to_owned())).collect()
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
