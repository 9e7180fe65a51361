//! Claude Code's MCP servers, in a project or in a plugin.

use serde_json::Value;

use super::json::{Bom, is_text, strings};
use super::mentions;
use super::parts::Owner;
use super::report::Page;

const REMOTE: [&str; 4] = ["http", "streamable-http", "sse", "ws"];

pub fn file(page: &mut Page, owner: &Owner) {
    let bom = if matches!(owner, Owner::Plugin(_)) { Bom::Refused } else { Bom::Accepted };
    let Some(settings) = page.object(bom, "none of its servers load") else { return };
    let is_empty = settings.as_object().is_some_and(|it| it.is_empty());
    match (owner, settings.get("mcpServers")) {
        (Owner::Unknown(_), _) => {}
        (_, Some(listed)) if listed.is_object() => servers(page, listed, owner),
        // A plugin may list them at the top level.
        (Owner::Plugin(_), None) if settings.get("servers").is_none() => {
            servers(page, &settings, owner)
        }
        _ if is_empty => {}
        _ => {
            page.fault(1, "its servers are not in an `mcpServers` table, so Claude Code loads none")
        }
    }
}

pub fn servers(page: &mut Page, listed: &Value, owner: &Owner) {
    for (name, server) in listed.as_object().into_iter().flatten().filter(|it| it.1.is_object()) {
        if let Some(problem) = problem(server) {
            page.fault_at(name, format!("the server `{name}` {problem}, so Claude Code drops it"));
        } else {
            let words: Vec<_> =
                strings(&server["command"]).chain(strings(&server["args"])).collect();
            mentions::program(page, name, &words, owner);
        }
    }
}

fn problem(server: &Value) -> Option<&'static str> {
    let arguments = server.get("args").map(Value::as_array);
    let mut variables = server["env"].as_object().into_iter().flatten();
    Some(match server["type"].as_str() {
        Some(kind) if REMOTE.contains(&kind) => {
            return server["url"].is_null().then_some("has no `url`");
        }
        Some("local") => "has the type `local`, where `stdio` is meant",
        Some(kind) if kind != "stdio" => return None,
        None if is_text(&server["url"]) && server["command"].is_null() => {
            "has a `url` and no `type`"
        }
        _ if !server["command"].is_string() => "has no `command` that is text",
        _ if arguments
            .is_some_and(|list| !list.is_some_and(|it| it.iter().all(Value::is_string))) =>
        {
            "has `args` that are not a list of texts"
        }
        _ if variables.any(|(_, value)| !value.is_string()) => {
            "has a value in `env` that is not text"
        }
        _ => return None,
    })
}
