//! The manifests of Claude Code's and Codex's plugins, and of Gemini CLI's extensions.

use redfirst_oracle::select::resolve_path;
use serde_json::Value;

use super::json::{Bom, is_text, strings};
use super::parts::Owner;
use super::report::Page;
use super::tree::{join, split};
use super::{hooks, mcp};

const NOT_LOADED: &str = "Claude Code does not load the plugin";

pub fn claude(page: &mut Page) {
    let Some(manifest) = page.object(Bom::Accepted, NOT_LOADED) else { return };
    let is_refused = |it: char| it.is_whitespace() || "@:/\\".contains(it);
    if !manifest["name"].as_str().is_some_and(|it| !it.is_empty() && !it.contains(is_refused)) {
        let problem = "it needs a `name` with no space, `@`, `:` or slash";
        page.fault_at("name", format!("{problem}, or else {NOT_LOADED}"));
    }
    if manifest["version"].is_number() {
        page.fault_at(
            "version",
            format!("its `version` is a number and not text, so {NOT_LOADED}"),
        );
    }
    let root = split(page.folder()).0;
    for field in ["skills", "commands", "hooks", "mcpServers"] {
        for path in strings(&manifest[field]).filter(|it| *it != "." && !it.starts_with("./")) {
            // A bundle of servers may be given by its address.
            if !path.contains("://") {
                page.fault_at(
                    path,
                    format!("{path} in `{field}` does not start with ./, so {NOT_LOADED}"),
                );
            }
        }
    }
    for path in strings(&manifest["agents"]).filter(|path| !path.ends_with(".md")) {
        page.fault_at(path, format!("{path} in `agents` is not a .md file, so {NOT_LOADED}"));
    }
    for part in ["skills", "commands", "agents", "hooks", ".mcp.json"] {
        let is_there =
            |folder| page.tree.evidence.list_files(page.tree.at, &join(folder, part)).is_some();
        if is_there(page.folder())
            && !is_there(root)
            && !page.text.contains(&format!("-plugin/{part}"))
        {
            page.fault(
                1,
                format!(
                    "Claude Code does not look for {part} in .claude-plugin; move it one folder up"
                ),
            );
        }
    }
    components(page, &manifest, root);
    let owner = Owner::Plugin(root.into());
    if manifest["hooks"].is_object() {
        hooks::events(page, manifest["hooks"].get("hooks").unwrap_or(&manifest["hooks"]), &owner);
    }
    if manifest["mcpServers"].get("mcpServers").is_none() {
        mcp::servers(page, &manifest["mcpServers"], &owner);
    }
}

/// The paths in a manifest, or in a marketplace's entry, which are seen from `root`.
pub fn components(page: &mut Page, manifest: &Value, root: &str) {
    for field in
        ["skills", "commands", "agents", "hooks", "mcpServers", "lspServers", "outputStyles"]
    {
        for path in strings(&manifest[field]).filter(|path| !path.contains("://")) {
            let problem = if resolve_path("", path).is_none() {
                "is outside the plugin"
            } else if page.tree.lacks(root, path) {
                "does not exist"
            } else if field == "skills" && path.ends_with(".md") {
                "is a file and not a folder"
            } else {
                continue;
            };
            page.fault_at(
                path,
                format!("{path} in `{field}` {problem}, so Claude Code loads nothing from it"),
            );
        }
    }
}

pub fn codex(page: &mut Page) {
    let Some(manifest) = page.object(Bom::Refused, "Codex cannot install the plugin") else {
        return;
    };
    let root = split(page.folder()).0;
    // Generated manifests name the folder even in a plugin that has no skill to lose.
    let files = page.tree.evidence.list_files(page.tree.at, root).unwrap_or_default();
    let has_skills = files.iter().any(|it| split(&it.path).1 == "SKILL.md");
    for path in strings(&manifest["skills"]) {
        if has_skills && path.starts_with("./") && page.tree.lacks(root, path) {
            page.fault_at(
                path,
                format!("{path} in `skills` does not exist, so Codex finds no skill there"),
            );
        }
    }
}

pub fn gemini(page: &mut Page) {
    let effect = "Gemini CLI does not load the extension";
    let Some(manifest) = page.object(Bom::Refused, effect) else { return };
    let name = manifest["name"].as_str().unwrap_or_default();
    if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-') {
        page.fault_at(
            "name",
            format!("it needs a `name` of letters, digits and `-`, or else {effect}"),
        );
    }
    if !is_text(&manifest["version"]) && !manifest["version"].is_number() {
        page.fault(1, format!("it has no `version`, so {effect}"));
    }
    for path in strings(&manifest["contextFileName"]) {
        if page.tree.lacks(page.folder(), path) {
            page.fault_at(path, format!("{path} does not exist, so Gemini CLI loads no context"));
        }
    }
}
