//! The tools and MCP servers that Claude Code had.

use std::collections::{BTreeMap, BTreeSet};

use redfirst_core::documents::{OfferedTool, Tools};
use redfirst_core::evidence::{PartKind, SessionHealth};
use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::profile::PROFILE;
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
