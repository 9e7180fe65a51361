//! Removes from a staged plugin each MCP server that a mock replaces, so that no agent can start
//! the real one.

use std::io;

use redfirst_core::files::{decode, join};
use redfirst_sandbox::workspace::Listing;
use serde_json::Value;

const SERVER_CONFIG_FILES: [&str; 3] =
    [".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".mcp.json"];

pub fn remove_mocked_servers(
    listing: &mut Listing,
    plugins: &[String],
    names: &[&String],
) -> io::Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    for plugin in plugins {
        let mut files: Vec<String> = SERVER_CONFIG_FILES.map(Into::into).into();
        while let Some(file) = files.pop() {
            let Some(listed) = listing.0.get_mut(&join(plugin, file.trim_start_matches("./")))
            else {
                continue;
            };
            let Ok(mut json) = serde_json::from_str::<Value>(&decode(&listed.read()?).0) else {
                continue;
            };
            let (written, is_manifest) = (json.clone(), file.ends_with("plugin.json"));
            let declared = match json.get("mcpServers") {
                Some(_) => &mut json["mcpServers"],
                None if is_manifest => continue,
                None => &mut json,
            };
            let parts = match declared {
                Value::Array(parts) => &mut parts[..],
                one => std::slice::from_mut(one),
            };
            for part in parts {
                match part {
                    Value::Object(servers) => servers.retain(|name, _| !names.contains(&name)),
                    Value::String(path) if is_manifest && !path.ends_with("plugin.json") => {
                        files.push(path.clone())
                    }
                    _ => {}
                }
            }
            if json != written {
                listed.replace(json.to_string().into());
            }
        }
    }
    Ok(())
}
