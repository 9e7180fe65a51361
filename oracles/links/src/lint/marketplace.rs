//! Claude Code's `marketplace.json`.

use redfirst_oracle::select::resolve_path;
use serde_json::Value;

use super::json::{Bom, is_text};
use super::manifests::components;
use super::parts::CLAUDE_MANIFEST;
use super::report::Page;
use super::tree::split;

const NOT_ADDED: &str = "Claude Code cannot add the marketplace";

/// An entry's folder, from the one that holds `.claude-plugin`. None if it is elsewhere or malformed.
pub fn local_source(marketplace: &Value, entry: &Value) -> Option<String> {
    let source = entry["source"].as_str()?;
    if source == "." || source.starts_with("./") {
        return Some(source.into());
    }
    Some(format!("{}/{source}", marketplace["metadata"]["pluginRoot"].as_str()?))
}

pub fn check(page: &mut Page) {
    let Some(marketplace) = page.object(Bom::Accepted, NOT_ADDED) else { return };
    let name = marketplace["name"].as_str().unwrap_or_default();
    for (is_missing, key, what) in [
        (name.is_empty() || name.contains(' '), "name", "a `name` with no space"),
        (!is_text(&marketplace["owner"]["name"]), "owner", "an `owner` with a `name`"),
        (!marketplace["plugins"].is_array(), "plugins", "a list of `plugins`"),
    ] {
        if is_missing {
            page.fault_at(key, format!("it needs {what}, or else {NOT_ADDED}"));
        }
    }
    for entry in marketplace["plugins"].as_array().into_iter().flatten() {
        if let Err(problem) = check_entry(page, &marketplace, entry) {
            let name = entry["name"].as_str().unwrap_or_default();
            let line = page.line_of(entry["source"].as_str().unwrap_or(name));
            page.fault(line, format!("`{name}` {problem}, so Claude Code cannot install it"));
        }
    }
}

fn check_entry(page: &mut Page, marketplace: &Value, entry: &Value) -> Result<(), String> {
    if !is_text(&entry["name"]) || entry["source"].is_null() {
        return Err("lacks a `name` or a `source`".into());
    }
    if entry["author"].is_string() {
        return Err("has an `author` that is text and not a table".into());
    }
    let Some(written) = entry["source"].as_str() else { return Ok(()) };
    let source = local_source(marketplace, entry)
        .ok_or(format!("has the source {written}, which does not start with ./"))?;
    let folder = split(page.folder()).0;
    if page.tree.lacks(folder, &source) {
        return Err(format!("has the source {written}, which does not exist"));
    }
    let Some(root) = resolve_path(folder, &source) else { return Ok(()) };
    components(page, entry, &root);
    let lists_parts =
        ["skills", "commands", "agents", "hooks"].iter().any(|it| !entry[it].is_null());
    if entry["strict"] == false && lists_parts && page.tree.has(&root, CLAUDE_MANIFEST) {
        return Err("lists its parts with `strict: false` and has a plugin.json too".into());
    }
    Ok(())
}
