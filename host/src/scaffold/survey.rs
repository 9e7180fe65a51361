//! What a project has that an agent would load.

use std::path::Path;

use itertools::Itertools;
use redfirst_core::files::{join, strip_folder};
use redfirst_core::suite::Config;
use redfirst_core::suite::paths::{SKILL_FILE, names_in, project_files, split};

/// Where agents look for skills, whether or not git ignores them.
const SKILL_FOLDERS: [&str; 4] = [".claude/skills", ".agents/skills", ".codex/skills", "skills"];
pub const INSTRUCTION_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
/// `lint` passes over the same folders.
const SAMPLE_FOLDERS: &str = "__fixtures__ __tests__ docs eval evals fixture fixtures template templates test testdata tests";
/// The other things that `lint` reads, wherever they are.
const SETTINGS: [&str; 8] = [
    ".claude/settings.json",
    ".claude-plugin/marketplace.json",
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".codex/hooks.json",
    ".mcp.json",
    "gemini-extension.json",
    "hooks/hooks.json",
];

pub struct Survey {
    /// Those that git does not ignore, apart from tests and samples.
    pub files: Vec<String>,
    /// The folder of each skill.
    pub skills: Vec<String>,
}

fn is_sample(path: &str) -> bool {
    let folders = [""].into_iter().chain(split(path).0.split('/'));
    folders.tuple_windows().any(|(above, name)| {
        let is_own_name = matches!(above, "skills" | "plugins" | "commands" | "agents");
        !is_own_name && SAMPLE_FOLDERS.split(' ').contains(name)
    })
}

/// The folder that holds `path` at `place`, as `a` holds `a/b/c` at `b/c`.
fn holder<'a>(path: &'a str, place: &str) -> Option<&'a str> {
    let rest = path.strip_suffix(place)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_suffix('/') }
}

impl Survey {
    pub fn of(root: &Path, config: &Config) -> Self {
        let is_own = |path: &String| {
            let hidden = [&config.scenarios, &config.fixtures];
            hidden.iter().all(|it| strip_folder(path, it).is_none())
                && !path.contains('\\')
                && !is_sample(path)
        };
        let files = project_files(root).into_iter().filter(is_own).collect_vec();
        let in_homes = SKILL_FOLDERS.into_iter().flat_map(|home| {
            let names = names_in(&root.join(home)).unwrap_or_default();
            names.into_iter().map(move |name| join(&join(home, &name), SKILL_FILE))
        });
        let listed = files.iter().filter(|it| split(it).1 == SKILL_FILE).cloned();
        // Links are skipped: one leads either out of the project or to a skill that is found anyway.
        let is_real =
            |path: &String| root.join(path).canonicalize().is_ok_and(|it| it == root.join(path));
        let found = in_homes.filter(is_own).chain(listed).filter(is_real);
        let skills = found.map(|it| split(&it).0.to_owned()).sorted().dedup().collect();
        Self { files, skills }
    }

    /// The folders that have this manifest.
    pub fn plugins(&self, manifest: &str) -> Vec<&str> {
        self.files.iter().filter_map(|it| holder(it, manifest)).collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.iter().any(|it| it == path)
    }

    /// Whether `lint` would find anything. `apart_from` is the name of a skill that does not count.
    pub fn has_parts(&self, apart_from: &str) -> bool {
        self.files.iter().any(|path| {
            let (folder, name) = split(path);
            let is_under = |home: &str| name.ends_with(".md") && strip_folder(path, home).is_some();
            name == SKILL_FILE && split(folder).1 != apart_from
                || INSTRUCTION_FILES.contains(&name)
                || SETTINGS.iter().any(|place| holder(path, place).is_some())
                || is_under(".claude/commands")
                || is_under(".claude/agents")
        })
    }
}
