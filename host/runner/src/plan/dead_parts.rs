//! Parts of a subject that the agent program would silently ignore, so that the trials would test
//! the bare model. They can be found from the files alone, without a model call.

use std::path::Path;

use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::files::{decode, read_prefix};
use redfirst_core::suite::Scenario;

const MANIFEST_FOLDERS: [&str; 2] = [".claude-plugin", ".codex-plugin"];
const PLUGIN_PARTS: [&str; 5] = ["skills", "commands", "agents", "hooks", ".mcp.json"];

struct DeadPart {
    /// What `allow-dead` calls it.
    name: String,
    problem: String,
    remedy: String,
}

pub fn dead_parts(root: &Path, scenario: &Scenario) -> Vec<Diagnostic> {
    let files = &scenario.subject.instructions;
    let Some(agent) = scenario.agent.as_ref().filter(|it| !it.kind.is_command()) else {
        return Vec::new();
    };
    let mut parts = Vec::new();
    if agent.kind.profile().loses_imports {
        parts.extend(files.iter().flat_map(|it| unfollowed_imports(root, it, files)));
    }
    parts.extend(blank_instructions(root, files));
    parts.extend(
        scenario.subject.plugins.iter().flat_map(|plugin| misplaced_plugin_parts(root, plugin)),
    );
    parts.retain(|part| !scenario.allow_dead.contains(&part.name));
    let mistake = |DeadPart { name, problem, remedy }| {
        Diagnostic::new(problem)
            .at(&scenario.place)
            .remedy(format!("{remedy}, or accept it with `allow-dead: [{name}]`"))
    };
    parts.into_iter().map(mistake).collect()
}

fn blank_instructions(root: &Path, files: &[String]) -> Option<DeadPart> {
    let is_blank = |file: &String| text(&root.join(file)).is_some_and(|it| it.trim().is_empty());
    let first = files.first()?;
    files.iter().all(is_blank).then(|| DeadPart {
        name: first.clone(),
        problem: format!("{first} is empty, so the agent would get no instructions"),
        remedy: "name the file that holds them".into(),
    })
}

/// Claude Code follows `@path` in a CLAUDE.md, but not in the system prompt, where instructions go.
fn unfollowed_imports(root: &Path, file: &str, given: &[String]) -> Vec<DeadPart> {
    let path = root.join(file);
    let (text, folder) = (text(&path).unwrap_or_default(), path.parent().unwrap_or(root));
    // Every second piece between backticks is code, whether it is a span or a fenced block.
    let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
    let targets = words.filter_map(|word| folder.join(word.strip_prefix('@')?).canonicalize().ok());
    let is_given = |target: &Path| {
        given.iter().any(|one| root.join(one).canonicalize().is_ok_and(|one| one == target))
    };
    let lost = targets.filter(|target| target.is_file() && !is_given(target));
    lost.filter_map(|target| {
        let name = target.strip_prefix(root).ok()?.to_str()?.to_owned();
        Some(DeadPart {
            problem: format!(
                "{file} imports {name}, which the agent would never get: `@` imports are not \
                 followed in `instructions`"
            ),
            remedy: format!("list {name} under `instructions` too"),
            name,
        })
    })
    .collect()
}

/// Both agents look for a plugin's parts in its root, unless its manifest says otherwise.
fn misplaced_plugin_parts(root: &Path, plugin: &str) -> Vec<DeadPart> {
    let plugin = Path::new(plugin);
    let mut found = Vec::new();
    for folder in MANIFEST_FOLDERS {
        let manifest = text(&root.join(plugin).join(folder).join("plugin.json"));
        for part in PLUGIN_PARTS {
            let path = plugin.join(folder).join(part);
            let is_named = manifest.iter().any(|it| it.contains(&format!("{folder}/{part}")));
            if root.join(&path).exists() && !root.join(plugin).join(part).exists() && !is_named {
                let name = path.display().to_string();
                found.push(DeadPart {
                    problem: format!("{name} would not load: only the manifest goes in {folder}"),
                    remedy: format!("move it to {}", plugin.join(part).display()),
                    name,
                });
            }
        }
    }
    found
}

fn text(path: &Path) -> Option<String> {
    Some(decode(&read_prefix(path, u64::MAX).ok()?).0)
}
