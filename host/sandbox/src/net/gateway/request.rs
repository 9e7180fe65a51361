//! Reading the tools and the conversation in a request to a model, in any of the protocols.

use redfirst_core::model::LenientJson;
use serde_json::Value;

/// The namespace of the tools that have none.
const DEFAULT_NAMESPACE: &str = "functions";

pub struct OfferedTool<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub declaration: &'a Value,
}

pub fn offered_tools(request: &Value) -> Vec<OfferedTool<'_>> {
    // Codex sends its tools as items of the conversation.
    let holders = [request].into_iter().chain(request["input"].items());
    let mut found = Vec::new();
    holders.for_each(|holder| collect(&holder["tools"], None, &mut found));
    found
}

fn collect<'a>(list: &'a Value, namespace: Option<&'a str>, found: &mut Vec<OfferedTool<'a>>) {
    for tool in list.items() {
        let kind = tool["type"].as_str();
        // Chat Completions puts the declaration under its type.
        let declaration = kind.and_then(|kind| tool.get(kind)).unwrap_or(tool);
        if tool["tools"].is_array() {
            collect(&tool["tools"], tool["name"].as_str(), found);
        } else if let Some(name) = declaration["name"].as_str().or(kind) {
            found.push(OfferedTool { namespace, name, declaration });
        } else {
            // Gemini has one key for each built-in tool, and one that lists all of the agent's
            // tools.
            for (name, declaration) in tool.as_object().into_iter().flatten() {
                match declaration {
                    Value::Array(_) => collect(declaration, None, found),
                    _ => found.push(OfferedTool { namespace, name, declaration }),
                }
            }
        }
    }
}

pub fn full_name(namespace: Option<&str>, name: &str) -> String {
    match namespace {
        None | Some("" | DEFAULT_NAMESPACE) => name.into(),
        Some(namespace) => format!("{namespace}.{name}"),
    }
}

/// The conversation so far.
pub fn messages(request: &Value) -> &[Value] {
    let messages = ["messages", "input", "contents"].iter().find_map(|key| request.get(key));
    messages.unwrap_or(&Value::Null).one_or_many()
}

/// What the user said before the model's first answer. It tells conversations apart.
pub fn first_prompt(request: &Value) -> String {
    let mut prompt = String::new();
    for message in messages(request) {
        let content = message.get("content").or(message.get("parts")).unwrap_or(message);
        match message["role"].as_str() {
            Some("system" | "developer") => {}
            Some("assistant" | "model") => break,
            None if message["type"].is_string() => break,
            _ => {
                let blocks = content.one_or_many().iter();
                prompt.extend(blocks.filter_map(|it| it.as_str().or(it["text"].as_str())));
            }
        }
    }
    prompt
}
