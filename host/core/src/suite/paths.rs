//! Paths, globs and skill folders.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use itertools::Itertools;

use super::read::front_matter;
use super::{Limits, parse_yaml, read_text};
use crate::diagnostic::Place;

pub const SKILL_FILE: &str = "SKILL.md";

/// Removes `./`, `..` and a trailing `/`. The root becomes empty. An error holds the remedy.
pub fn normalise(path: &str) -> Result<String, String> {
    if path.starts_with('/') || path.starts_with("~/") {
        return Err("an absolute path differs from machine to machine: write a relative one".into());
    }
    if path.contains('\\') {
        return Err("separate folders with `/`, not a backslash".into());
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop().ok_or("it leads outside its folder: remove the `..`")?,
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

/// Splits a path into its folder and its file name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The names in a folder, sorted.
pub fn names_in(folder: &Path) -> std::io::Result<Vec<String>> {
    let names =
        folder.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    names.process_results(|names| names.sorted().collect())
}

/// `*` stops at `/`, dot-files match, and a folder's name covers all below it.
pub fn globs(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let pattern = match pattern.trim_start_matches("./").trim_end_matches('/') {
            "" | "." => "**",
            pattern => pattern,
        };
        for glob in [pattern, &format!("{pattern}/**")] {
            set.add(GlobBuilder::new(glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

/// The `name` in its SKILL.md, or else the folder's.
pub fn skill_name(folder: &Path) -> String {
    let declared = || {
        let limits = Limits::default();
        let text = read_text(folder, SKILL_FILE, limits.file_bytes).ok()?;
        // Agents accept a description that is not valid YAML, so only this line is parsed.
        let line = front_matter(&text)?.0.lines().find(|line| line.starts_with("name:"))?;
        let node = parse_yaml(line, &Place::default(), &limits).ok()?;
        let name = node.get("name")?.scalar()?.trim().to_owned();
        // The name becomes a folder when the skill is staged.
        let usable = !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0']);
        usable.then_some(name)
    };
    declared().unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into())
}

/// Every file in the project that git would not ignore, sorted.
pub fn project_files(root: &Path) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| {
        ![".git", ".redfirst", "node_modules"].iter().any(|name| entry.file_name() == *name)
    });
    let files =
        walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()))
        .collect()
}
