//! JSON Schemas for editors, generated from the tables that read the files.

use serde_json::{Value as Json, json};

use super::AgentProfiles;
use super::keys::{AgentKindName, ConfigKeys, ScenarioKeys};
use super::read::{FromNode, Scalar};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Schema {
    /// redfirst.toml
    Config,
    /// A scenario's YAML file, or the front matter of a scenario.md
    Scenario,
}

impl Schema {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Config => "config.schema.json",
            Self::Scenario => "scenario.schema.json",
        }
    }

    pub fn text(self, profiles: &AgentProfiles) -> String {
        let (title, keys) = match self {
            Self::Config => ("redfirst.toml", ConfigKeys::schema()),
            Self::Scenario => ("redfirst scenario", with_cases(ScenarioKeys::schema())),
        };
        let mut schema =
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": title});
        for (key, value) in keys.as_object().into_iter().flatten() {
            schema[key] = value.clone();
        }
        list_kinds(&mut schema, profiles);
        format!("{schema:#}\n")
    }
}

fn list_kinds(schema: &mut Json, profiles: &AgentProfiles) {
    match schema {
        Json::String(text) if text == AgentKindName::TAKES => {
            *schema = profiles.kind_names().collect()
        }
        Json::Array(items) => items.iter_mut().for_each(|it| list_kinds(it, profiles)),
        Json::Object(fields) => fields.values_mut().for_each(|it| list_kinds(it, profiles)),
        _ => {}
    }
}

/// Adds `cases`. A case takes the same keys as the file, and null removes an inherited one.
fn with_cases(mut file: Json) -> Json {
    let mut case = file.clone();
    for (key, schema) in case["properties"].as_object_mut().into_iter().flatten() {
        let same = json!({"$ref": format!("#/properties/{key}")});
        *schema = json!({"description": schema["description"], "anyOf": [same, {"type": "null"}]});
    }
    let one = json!({"$ref": "#/definitions/case"});
    file["properties"]["cases"] = json!({
        "description": "Several scenarios, with the file's other keys as their defaults.",
        "anyOf": [{"type": "array", "minItems": 1, "items": one}, one],
    });
    file["definitions"] = json!({"case": case});
    file
}
