//! Which files an agent's program would load. Many tools use the same file names, so a file is
//! known by its place.

use std::collections::BTreeSet;

use redfirst_oracle::select::{Globs, resolve_path};
use serde_json::Value;

use super::json::strings;
use super::marketplace::local_source;
use super::report::Source;
use super::tree::{Tree, ancestors, join, split};

pub const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
pub const GEMINI_MANIFEST: &str = "gemini-extension.json";
const CODEX_MANIFEST: &str = ".codex-plugin/plugin.json";
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const SKILL: &str = "SKILL.md";

/// What these hold is often incomplete on purpose, as a sample or a translation is.
const SAMPLE_FOLDERS: [&str; 13] = [
    "__fixtures__",
    "__tests__",
    "docs",
    "eval",
    "evals",
    "fixture",
    "fixtures",
    "node_modules",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
];

const SKILL_HOMES: [(&str, Source); 6] = [
    (".claude/skills", Source::Claude),
    (".agents/skills", Source::Codex),
    (".codex/skills", Source::Codex),
    (".gemini/skills", Source::Gemini),
    (".opencode/skills", Source::OpenCode),
    (".github/skills", Source::Copilot),
];

pub struct Part {
    pub path: String,
    pub kind: Kind,
}

pub enum Kind {
    Skill(Readers),
    Command,
    SubAgent { in_plugin: bool },
    Instructions,
    Hooks(Owner),
    Mcp(Owner),
    ClaudeManifest,
    CodexManifest,
    GeminiManifest,
    Marketplace,
}

/// The programs that a skill's place shows it to be for. The specification stands in for none.
pub struct Readers {
    pub sources: Vec<Source>,
    pub in_claude_plugin: bool,
    /// Whether only its name says that it is a skill.
    pub is_stray: bool,
}

/// What a settings file belongs to, with that thing's folder.
pub enum Owner {
    Project(String),
    Plugin(String),
    /// Another program's, or a plugin's that has no manifest.
    Unknown(String),
}

impl Kind {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Skill(_) => "skill",
            Self::Command => "command",
            Self::SubAgent { .. } => "sub-agent",
            Self::Instructions => "instruction file",
            Self::Hooks(_) | Self::Mcp(_) => "settings file",
            Self::ClaudeManifest
            | Self::CodexManifest
            | Self::GeminiManifest
            | Self::Marketplace => "manifest",
        }
    }
}

/// The folder that holds `path` at `place`, as `a` holds `a/b/c` at `b/c`.
pub fn holder<'a>(path: &'a str, place: &str) -> Option<&'a str> {
    let rest = path.strip_suffix(place)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_suffix('/') }
}

/// The parts that `globs` select. Those in a folder of samples count only if a glob names it.
pub fn find(tree: &Tree, globs: &Globs) -> Vec<Part> {
    let plugins = Plugins::of(tree);
    let is_named = |folder: &str| {
        globs.include.iter().any(|it| join(it.name(), "").starts_with(&join(folder, "")))
    };
    let is_sample = |folder: &str| {
        let (above, name) = split(folder);
        let is_own_name = matches!(split(above).1, "skills" | "plugins" | "commands" | "agents");
        SAMPLE_FOLDERS.contains(&name)
            && !is_own_name
            && !is_named(folder)
            && !plugins.listed.contains(folder)
    };
    let selected = tree.files.keys().filter(|path| globs.matches(path));
    selected
        .filter(|path| !ancestors(path).any(is_sample))
        .filter_map(|path| {
            let mut kind = kind(tree, &plugins, path)?;
            if let Kind::Skill(readers) = &mut kind {
                readers.is_stray &= !is_named(split(path).0);
            }
            Some(Part { kind, path: path.clone() })
        })
        .collect()
}

/// A symlink to another part adds nothing to check, and one out of the snapshot cannot be read.
pub fn each_file_once(tree: &Tree, mut parts: Vec<Part>) -> Vec<Part> {
    let paths: BTreeSet<_> = parts.iter().map(|it| it.path.clone()).collect();
    parts.retain(|it| match tree.real(&it.path) {
        Some(real) => real == it.path || !paths.contains(&real),
        None => tree.dangling_target(&it.path).is_some(),
    });
    parts
}

fn kind(tree: &Tree, plugins: &Plugins, path: &str) -> Option<Kind> {
    let (folder, name) = split(path);
    let at = |place| holder(path, place);
    let is_skill_file =
        name == SKILL || name.eq_ignore_ascii_case(SKILL) && !tree.has(folder, SKILL);
    // A skill may carry any file as its own reference or template.
    let holds_skill = |folder: &str| {
        !folder.is_empty() && tree.has(folder, SKILL) && !plugins.roots.contains(folder)
    };
    if !is_skill_file && ancestors(path).any(holds_skill) {
        return None;
    }
    let owner = |root: &str| match plugins.roots.contains(root) {
        true => Owner::Plugin(root.into()),
        false => Owner::Unknown(root.into()),
    };
    let settings = at(".claude/settings.json").or(at(".claude/settings.local.json"));
    let declared = plugins.declared.iter().find(|it| path == it.path);
    Some(if is_skill_file {
        let readers = readers(tree, plugins, folder);
        // Elsewhere a `skill.md` may be a page about skills.
        let is_in_home = split(split(folder).0).1 == "skills";
        return (name == SKILL || is_in_home).then_some(Kind::Skill(readers));
    } else if split(folder).1 == "skills" && tree.dangling_target(path).is_some() {
        Kind::Skill(readers(tree, plugins, path))
    } else if at(CLAUDE_MANIFEST).is_some() {
        Kind::ClaudeManifest
    } else if at(CODEX_MANIFEST).is_some() {
        Kind::CodexManifest
    } else if name == GEMINI_MANIFEST {
        Kind::GeminiManifest
    } else if at(MARKETPLACE).is_some() {
        Kind::Marketplace
    } else if let Some(root) = settings {
        Kind::Hooks(Owner::Project(root.into()))
    } else if let Some(Declared { field: "hooks", root, .. }) = declared {
        Kind::Hooks(owner(root))
    } else if let Some(Declared { field: "mcpServers", root, .. }) = declared {
        Kind::Mcp(owner(root))
    } else if let Some(root) = at("hooks/hooks.json").or(at(".codex/hooks.json")) {
        Kind::Hooks(if folder.ends_with(".codex") {
            Owner::Unknown(root.into())
        } else {
            owner(root)
        })
    } else if name == ".mcp.json" {
        let is_project = folder.is_empty() && !plugins.roots.contains(folder);
        Kind::Mcp(if is_project { Owner::Project(folder.into()) } else { owner(folder) })
    } else if name.ends_with(".md") {
        return markdown_kind(plugins, path, declared.map(|it| it.field));
    } else {
        return None;
    })
}

fn markdown_kind(plugins: &Plugins, path: &str, field: Option<&str>) -> Option<Kind> {
    let home = ancestors(path).map(split).find_map(|(above, name)| {
        let in_plugin = plugins.roots.contains(above);
        let is_home =
            matches!(name, "commands" | "agents") && (in_plugin || split(above).1 == ".claude");
        is_home.then_some((name, in_plugin))
    });
    match home.or(field.map(|field| (field, true))) {
        Some(("commands", _)) => Some(Kind::Command),
        Some(("agents", in_plugin)) => Some(Kind::SubAgent { in_plugin }),
        _ => matches!(split(path).1, "CLAUDE.md" | "AGENTS.md" | "GEMINI.md")
            .then_some(Kind::Instructions),
    }
}

fn readers(tree: &Tree, plugins: &Plugins, skill: &str) -> Readers {
    let home = split(skill).0;
    let homes = SKILL_HOMES.iter().filter(|(place, _)| holder(home, place).is_some());
    let mut sources: Vec<_> = homes.map(|it| it.1).collect();
    let root = holder(home, "skills").filter(|_| sources.is_empty());
    let is_declared = |it: &Declared| it.field == "skills" && [skill, home].contains(&&*it.path);
    let in_claude_plugin = root.is_some_and(|it| plugins.roots.contains(it))
        || plugins.declared.iter().any(is_declared);
    if in_claude_plugin {
        sources.push(Source::Claude);
    }
    for (manifest, source) in [(CODEX_MANIFEST, Source::Codex), (GEMINI_MANIFEST, Source::Gemini)] {
        if root.is_some_and(|root| tree.has(root, manifest)) {
            sources.push(source);
        }
    }
    if sources.is_empty() {
        sources.push(Source::Specification);
    }
    let is_stray = sources == [Source::Specification] && !skill.split('/').any(|it| it == "skills");
    Readers { sources, in_claude_plugin, is_stray }
}

/// Claude Code's plugins: the folders that have a manifest, or that a marketplace lists.
#[derive(Default)]
struct Plugins {
    roots: BTreeSet<String>,
    /// Those that the project's own marketplace lists.
    listed: BTreeSet<String>,
    declared: Vec<Declared>,
}

/// A path that a manifest or a marketplace's entry gives in one of its fields.
struct Declared {
    root: String,
    field: &'static str,
    path: String,
}

impl Plugins {
    fn of(tree: &Tree) -> Self {
        let mut plugins = Self::default();
        for path in tree.files.keys() {
            if let Some(root) = holder(path, CLAUDE_MANIFEST) {
                plugins.add(root, &tree.json(path));
            } else if let Some(folder) = holder(path, MARKETPLACE) {
                let marketplace = tree.json(path);
                for entry in marketplace["plugins"].as_array().into_iter().flatten() {
                    let source = local_source(&marketplace, entry);
                    if let Some(root) = source.and_then(|it| resolve_path(folder, &it)) {
                        plugins.add(&root, entry);
                        plugins.listed.extend(folder.is_empty().then_some(root));
                    }
                }
            }
        }
        plugins
    }

    fn add(&mut self, root: &str, manifest: &Value) {
        self.roots.insert(root.into());
        for field in ["skills", "commands", "agents", "hooks", "mcpServers"] {
            let paths = strings(&manifest[field]).filter_map(|path| resolve_path(root, path));
            self.declared.extend(paths.map(|path| Declared { root: root.into(), field, path }));
        }
    }
}
