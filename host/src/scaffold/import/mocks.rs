//! The `mocks/` of a `claude plugin eval` suite, as `mcp`.

use std::path::Path;

use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::suite::paths::names_in;
use regex::Captures;
use serde_json::{Map, Value as Json, json};

use super::draft::{Draft, Importer};

impl Importer<'_> {
    /// That tool never starts a plugin's real servers, so one with no mock gets an empty one.
    pub(super) fn mocks(
        &self,
        draft: &mut Draft,
        case: &Path,
        plugins: &[&Path],
    ) -> Result<(), Diagnostic> {
        let mut servers = Map::new();
        for name in plugins.iter().flat_map(|plugin| self.declared_servers(plugin)) {
            servers.insert(name, json!({}));
        }
        let is_in_suite = |folder: &&Path| !plugins.contains(folder) && *folder != self.suite.root;
        let mut folders: Vec<_> =
            case.ancestors().take_while(is_in_suite).take(4).map(|it| it.join("mocks")).collect();
        // A case's own file replaces the suite's.
        folders.reverse();
        for folder in &folders {
            for server in
                names_in(folder).unwrap_or_default().into_iter().filter(|it| !it.starts_with('.'))
            {
                for file in names_in(&folder.join(&server)).unwrap_or_default() {
                    let Some(tool) = file.strip_suffix(".md") else { continue };
                    if tool == "_server" {
                        draft.lacks(format!("the mock of {server}, which a model plays"));
                        continue;
                    }
                    let mut answer = self.mock_answer(draft, &folder.join(&server), tool)?;
                    let listed = folders
                        .iter()
                        .rev()
                        .find_map(|it| self.listed_tool(&it.join(&server), tool));
                    for (ours, theirs) in
                        [("description", "description"), ("schema", "inputSchema")]
                    {
                        if let Some(value) = listed.as_ref().and_then(|it| it.get(theirs)) {
                            answer[ours] = value.clone();
                        }
                    }
                    servers.entry(&server).or_insert(json!({}))[tool] = answer;
                }
            }
        }
        if !servers.is_empty() {
            draft.set("mcp", servers);
        }
        Ok(())
    }

    fn json(&self, path: &Path) -> Json {
        self.read(path).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn declared_servers(&self, plugin: &Path) -> Vec<String> {
        let in_file = |file: &str| {
            let json = self.json(&plugin.join(file));
            json.get("mcpServers").cloned().unwrap_or(json)
        };
        let declared = self
            .json(&plugin.join(".claude-plugin/plugin.json"))
            .get("mcpServers")
            .cloned()
            .unwrap_or_default();
        let parts = declared
            .as_array()
            .cloned()
            .unwrap_or(vec![declared])
            .into_iter()
            .chain([".mcp.json".into()]);
        let tables = parts.map(|part| part.as_str().map(in_file).unwrap_or(part));
        tables
            .flat_map(|table| table.as_object().cloned().unwrap_or_default())
            .map(|(name, _)| name)
            .collect()
    }

    fn listed_tool(&self, server: &Path, tool: &str) -> Option<Json> {
        let listing = self.json(&server.join("_tools.json"));
        listing
            .get("tools")
            .unwrap_or(&listing)
            .as_array()?
            .iter()
            .find(|it| it["name"] == tool)
            .cloned()
    }

    fn mock_answer(
        &self,
        draft: &mut Draft,
        server: &Path,
        tool: &str,
    ) -> Result<Json, Diagnostic> {
        let (mut fields, body) = self.markdown(&server.join(format!("{tool}.md")))?;
        if fields.text("type").is_some_and(|kind| kind != "fixed") {
            draft.lacks(format!("the mock of {tool}, which a model plays"));
        }
        // A link in someone else's suite must not pull a private file into the scenario.
        let inlined = |found: &Captures| {
            let path = server
                .join(found[1].trim())
                .canonicalize()
                .ok()
                .filter(|it| it.starts_with(server));
            path.and_then(|path| self.read(&path).ok()).unwrap_or_else(|| found[0].into())
        };
        let body = regex::regex!(r"\{\{file:([^{}]+)\}\}").replace_all(&body, inlined);
        if body.contains("{{file:") {
            draft.lacks(format!("a file that the mock of {tool} answers with"));
        } else if body.contains("{{input") {
            draft.leave_out(format!("the substitutions in the mock of {tool}, which answers with them as they are written"));
        }
        let key = if fields.flag("error") == Some(true) { "error" } else { "result" };
        draft.left_out.extend(fields.rest().map(|rest| format!("of the mock of {tool}, {rest}")));
        Ok(json!({ key: body }))
    }
}
