//! The `mocks/` of a `claude plugin eval` suite, as `mcp`.

use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::paths::names_in;
use regex::Captures;
use serde_json::{Map, Value as Json, json};

use crate::scaffold::import::draft::ImportedScenario;
use crate::scaffold::import::importer::{Importer, real_path_inside};

impl Importer<'_> {
    /// `claude plugin eval` never starts a plugin's real servers, so a server with no mock gets an
    /// empty one.
    pub fn mocks(
        &self,
        draft: &mut ImportedScenario,
        case: &Path,
        plugins: &[PathBuf],
    ) -> Result<(), Diagnostic> {
        let declared = plugins.iter().flat_map(|plugin| self.declared_servers(plugin));
        let mut servers: Map<_, _> = declared.map(|name| (name, json!({}))).collect();
        let is_in_suite =
            |it: &&Path| !plugins.iter().any(|one| one == it) && *it != self.suite.root;
        let nearest_first: Vec<_> =
            case.ancestors().take_while(is_in_suite).take(4).map(|it| it.join("mocks")).collect();
        // The nearest folder is read last, so that a case's own file replaces the suite's.
        for folder in nearest_first.iter().rev() {
            let names = names_in(folder).unwrap_or_default();
            for server in names.iter().filter(|it| !it.starts_with('.')) {
                for file in names_in(&folder.join(server)).unwrap_or_default() {
                    let Some(tool) = file.strip_suffix(".md") else { continue };
                    if tool == "_server" {
                        draft.leave_out_essential(format!(
                            "the mock of {server}, which a model plays"
                        ));
                        continue;
                    }
                    let mut answer = self.mock_answer(draft, &folder.join(server), tool)?;
                    let definition = |it: &PathBuf| self.tool_definition(&it.join(server), tool);
                    let definition = nearest_first.iter().find_map(definition).unwrap_or_default();
                    for (to, from) in [("description", "description"), ("schema", "inputSchema")] {
                        if let Some(value) = definition.get(from) {
                            answer[to] = value.clone();
                        }
                    }
                    servers.entry(server).or_insert(json!({}))[tool] = answer;
                }
            }
        }
        if !servers.is_empty() {
            draft.set("mcp", servers);
        }
        Ok(())
    }

    /// The servers named in the plugin's manifest, in files that it names, and in `.mcp.json`.
    fn declared_servers(&self, plugin: &Path) -> Vec<String> {
        let names = |part: &Json| {
            let file = part.as_str().map(|file| self.json(&plugin.join(file)));
            let table = file.as_ref().map_or(part, |json| json.get("mcpServers").unwrap_or(json));
            Vec::from_iter(table.as_object().into_iter().flat_map(Map::keys).cloned())
        };
        let manifest = self.json(&plugin.join(".claude-plugin/plugin.json"));
        manifest["mcpServers"]
            .one_or_many()
            .iter()
            .chain([&".mcp.json".into()])
            .flat_map(names)
            .collect()
    }

    fn tool_definition(&self, server: &Path, tool: &str) -> Option<Json> {
        let listing = self.json(&server.join("_tools.json"));
        let tools = listing.get("tools").unwrap_or(&listing).as_array()?;
        tools.iter().find(|it| it["name"] == tool).cloned()
    }

    fn mock_answer(
        &self,
        draft: &mut ImportedScenario,
        server: &Path,
        tool: &str,
    ) -> Result<Json, Diagnostic> {
        let (mut fields, body) = self.markdown(&server.join(format!("{tool}.md")))?;
        if fields.text("type").is_some_and(|kind| kind != "fixed") {
            draft.leave_out_essential(format!("the mock of {tool}, which a model plays"));
        }
        let inlined = |found: &Captures| {
            let path = real_path_inside(server, found[1].trim());
            path.and_then(|path| self.read(&path).ok()).unwrap_or_else(|| found[0].into())
        };
        let body = regex::regex!(r"\{\{file:([^{}]+)\}\}").replace_all(&body, inlined);
        if body.contains("{{file:") {
            draft.leave_out_essential(format!("a file that the mock of {tool} answers with"));
        } else if body.contains("{{input") {
            draft.leave_out(format!("the substitutions in the mock of {tool}, which answers with them as they are written"));
        }
        let key = if fields.flag("error") == Some(true) { "error" } else { "result" };
        draft.left_out.extend(fields.rest().map(|rest| format!("of the mock of {tool}, {rest}")));
        Ok(json!({ key: body }))
    }
}
