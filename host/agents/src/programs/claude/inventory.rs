//! The tools, MCP servers and skills that Claude Code had.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use redfirst_core::documents::{OfferedTool, Skills, Tools};
use redfirst_core::evidence::{PartKind, SessionHealth};
use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::profile::PROFILE;
use crate::subject::{StagedSubject, read_text_file};
use crate::tools;

/// Collected from the `init` event of each turn, and from the answers to `mcp_status`.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    tools: Option<BTreeSet<String>>,
    servers: BTreeMap<String, Server>,
    /// Servers that were still starting at some listing, so their tools may be missing from it.
    late: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Server {
    Starting,
    Up,
    Dead(String),
}

impl Inventory {
    pub fn read_init(&mut self, event: &Value) {
        if event["tools"].is_array() {
            // It lists this tool under one name and calls it by the other.
            let called = |name: String| if name == "Task" { "Agent".into() } else { name };
            let names = event["tools"].strings().into_iter().map(called);
            self.tools.get_or_insert_default().extend(names);
        }
        self.read_servers(&event["mcp_servers"]);
    }

    pub fn read_servers(&mut self, servers: &Value) {
        for server in servers.items() {
            let name = server["name"].text();
            let state = match server["status"].text() {
                // An account's connectors are no part of the subject.
                _ if name.starts_with("claude.ai ") => continue,
                "disabled" => continue,
                "connected" => Server::Up,
                "pending" => Server::Starting,
                status => Server::Dead(server["error"].as_str().unwrap_or(status).into()),
            };
            if state == Server::Starting {
                self.late.insert(name.into());
            }
            self.servers.insert(name.into(), state);
        }
    }

    pub fn has_servers(&self) -> bool {
        !self.servers.is_empty()
    }

    pub fn is_starting(&self) -> bool {
        self.servers.values().any(|server| *server == Server::Starting)
    }

    pub fn note_dead(&self, vitals: &mut SessionHealth) {
        for (name, server) in &self.servers {
            match server {
                Server::Up => {}
                Server::Starting => {
                    vitals.record_failure(PartKind::Server, name, "it never connected")
                }
                Server::Dead(said) => vitals.record_failure(PartKind::Server, name, said),
            }
        }
    }

    pub fn tools(&self) -> Option<Tools> {
        let tool =
            |name: &String| OfferedTool { name: name.clone(), neutral_names: neutral_names(name) };
        Some(Tools {
            offered: self.tools.as_ref()?.iter().map(tool).collect(),
            unlisted: self.late.iter().map(|server| tools::server_prefix(server)).collect(),
        })
    }
}

pub fn neutral_names(tool: &str) -> Vec<String> {
    let mut names = tools::neutral_names(PROFILE.role(tool));
    names.extend((tool == "Agent").then(|| "Task".into()));
    names
}

/// What the `Skill` tool can run though `init` lists it as no skill: command files, and skills
/// that the user cannot type. `configs` are the `.claude` folders that the program reads.
pub fn unlisted_skills(staged: &StagedSubject, configs: &[PathBuf]) -> Vec<String> {
    let plugins = staged.plugins.iter().map(|one| (format!("{}:", one.name), &one.path));
    let mut names = Vec::new();
    for (prefix, root) in plugins.chain(configs.iter().map(|path| (String::new(), path))) {
        let skills = entries(&root.join("skills")).filter(|(_, path)| is_hidden(path));
        names.extend(skills.map(|(name, _)| format!("{prefix}{name}")));
        add_commands(&root.join("commands"), &prefix, &mut names);
    }
    names
}

/// Claude Code has built-in skills, such as `debug`. If a plugin has one of the same name, a check
/// must say which it means, so the built-in one gets a prefix too.
pub fn prefix_built_ins(
    skills: &mut Skills,
    unlisted: &[String],
    staged: &StagedSubject,
    configs: &[PathBuf],
) {
    let all = [&skills.loaded[..], unlisted].concat();
    let is_users = |name: &String| {
        unlisted.contains(name)
            || staged.skills.iter().any(|skill| skill.name == *name)
            || configs.iter().any(|config| config.join("skills").join(name).exists())
    };
    let has_same_name =
        |name: &String| all.iter().any(|other| other.ends_with(&format!(":{name}")));
    let is_shadow =
        |name: &&mut String| !name.contains(':') && has_same_name(name) && !is_users(name);
    for name in skills.loaded.iter_mut().filter(is_shadow) {
        let prefixed = format!("built-in:{name}");
        for used in skills.used.iter_mut().filter(|used| used.name == *name) {
            used.name.clone_from(&prefixed);
        }
        *name = prefixed;
    }
}

fn add_commands(folder: &Path, prefix: &str, names: &mut Vec<String>) {
    for (name, path) in entries(folder) {
        match name.strip_suffix(".md") {
            Some(name) => names.push(format!("{prefix}{name}")),
            None if path.is_symlink() => {}
            None => add_commands(&path, &format!("{prefix}{name}:"), names),
        }
    }
}

pub fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    let named = found.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    named.collect::<BTreeMap<_, _>>().into_iter()
}

pub fn is_hidden(skill: &Path) -> bool {
    let opening = read_text_file(&skill.join("SKILL.md"));
    let mut values = opening.lines().filter_map(|line| line.strip_prefix("user-invocable:"));
    values.any(|value| value.contains("false"))
}
