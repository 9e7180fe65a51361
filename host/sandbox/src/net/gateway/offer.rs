//! The tools that a request offers the model, in any of the protocols.

use redfirst_core::model::Lenient;
use serde_json::Value;

/// The namespace of the tools that have none.
const USUAL_NAMESPACE: &str = "functions";

pub struct Tool<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub declaration: &'a Value,
}

pub fn tools(request: &Value) -> Vec<Tool<'_>> {
    // Codex sends its tools as items of the conversation.
    let holders = [request].into_iter().chain(request["input"].items());
    let mut found = Vec::new();
    holders.for_each(|holder| collect(&holder["tools"], None, &mut found));
    found
}

fn collect<'a>(list: &'a Value, namespace: Option<&'a str>, found: &mut Vec<Tool<'a>>) {
    for tool in list.items() {
        let kind = tool["type"].as_str();
        // Chat Completions puts the declaration under its type.
        let declaration = kind.and_then(|kind| tool.get(kind)).unwrap_or(tool);
        if tool["tools"].is_array() {
            collect(&tool["tools"], tool["name"].as_str(), found);
        } else if let Some(name) = declaration["name"].as_str().or(kind) {
            found.push(Tool { namespace, name, declaration });
        } else {
            // Gemini has a key for each tool of its own, and one for all of the agent's.
            for (name, declaration) in tool.as_object().into_iter().flatten() {
                match declaration {
                    Value::Array(_) => collect(declaration, None, found),
                    _ => found.push(Tool { namespace, name, declaration }),
                }
            }
        }
    }
}

pub fn full_name(namespace: Option<&str>, name: &str) -> String {
    match namespace {
        None | Some("" | USUAL_NAMESPACE) => name.into(),
        Some(namespace) => format!("{namespace}.{name}"),
    }
}
