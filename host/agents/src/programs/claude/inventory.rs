//! The tools, MCP servers and skills that Claude Code had.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use redfirst_core::documents::{CallStatus, OfferedTool, SkillUse, Skills, Tools};
use redfirst_core::evidence::{PartKind, SessionHealth, Transcript};
use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::profile::PROFILE;
use crate::subject::{StagedSubject, read_text_file};
use crate::{Setup, tools};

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
            let said = match server {
                Server::Up => continue,
                Server::Starting => "it never connected",
                Server::Dead(said) => said,
            };
            vitals.record_failure(PartKind::Server, name, said);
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

/// The skills that Claude Code finds on disk, for completing the list in its `init` event.
pub struct SkillSources {
    /// The `.claude` folders that it reads.
    configs: Vec<PathBuf>,
    /// What the `Skill` tool can run though `init` lists it as no skill: command files, and skills
    /// that the user cannot type.
    unlisted: Vec<String>,
}

impl SkillSources {
    pub fn read(Setup { conversation, staged, config, .. }: &Setup<'_>) -> Self {
        let in_workspace = conversation.trial_folders().map(|folder| folder.join(".claude"));
        let configs: Vec<_> = in_workspace.chain([config.path.clone()]).collect();
        let plugins = staged.plugins.iter().map(|one| (format!("{}:", one.name), &one.path));
        let mut unlisted = Vec::new();
        for (prefix, root) in plugins.chain(configs.iter().map(|path| (String::new(), path))) {
            let skills = entries(&root.join("skills")).filter(|(_, path)| is_hidden(path));
            unlisted.extend(skills.map(|(name, _)| format!("{prefix}{name}")));
            add_commands(&root.join("commands"), &prefix, &mut unlisted);
        }
        Self { configs, unlisted }
    }

    pub fn complete(&self, mut transcript: Transcript, staged: &StagedSubject) -> Transcript {
        let skills = transcript.skills.get_or_insert_default();
        self.prefix_built_ins(skills, staged);
        let ran = skills.used.iter().filter(|used| used.typed && used.status == CallStatus::Ok);
        let hidden = staged.skills.iter().filter(|skill| !skill.user_invocable);
        let hidden = hidden.flat_map(|skill| [&skill.folder, &skill.name]);
        for name in self.unlisted.iter().chain(ran.map(|used| &used.name)).chain(hidden) {
            if !skills.loaded.contains(name) {
                skills.loaded.push(name.clone());
            }
        }
        add_other_names(skills, staged);
        transcript
    }

    /// Claude Code has built-in skills, such as `debug`. If a plugin has one of the same name, a
    /// check must say which it means, so the built-in one gets a prefix too.
    fn prefix_built_ins(&self, skills: &mut Skills, staged: &StagedSubject) {
        let all = [&skills.loaded[..], &self.unlisted].concat();
        let is_users = |name: &String| {
            self.unlisted.contains(name)
                || staged.skills.iter().any(|skill| skill.name == *name)
                || self.configs.iter().any(|config| config.join("skills").join(name).exists())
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
}

/// Claude Code accepts both a skill's folder name and the name in its front matter, so a check may
/// use either.
fn add_other_names(skills: &mut Skills, staged: &StagedSubject) {
    for skill in staged.skills.iter().filter(|skill| skill.folder != skill.name) {
        let names = [&skill.folder, &skill.name];
        let other =
            |name: &String| Some(names[1 - names.iter().position(|one| *one == name)?].clone());
        let unlisted =
            skills.loaded.iter().filter_map(other).find(|name| !skills.loaded.contains(name));
        skills.loaded.extend(unlisted);
        let twin = |used: &SkillUse| Some(SkillUse { name: other(&used.name)?, ..used.clone() });
        let both = skills.used.iter().flat_map(|used| [Some(used.clone()), twin(used)]);
        skills.used = both.flatten().collect();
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
