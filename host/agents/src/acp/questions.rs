//! A form that the agent shows the user, as questions for `answers`.

use agent_client_protocol_schema::v1::{ToolCall, ToolCallStatus};
use redfirst_core::model::LenientJson;
use serde_json::{Map, Value, json};

use crate::answering::{Question, UserResponse};

pub struct Form {
    fields: Vec<Field>,
}

struct Field {
    /// None in a form that only asks to be accepted.
    key: Option<String>,
    question: String,
    schema: Value,
}

impl Form {
    /// If any fields are required, only those are asked.
    pub fn new(request: &Value) -> Self {
        let (message, schema) = (request["message"].text(), &request["requestedSchema"]);
        let required = schema["required"].strings();
        let all = schema["properties"].as_object().into_iter().flatten();
        let asked: Vec<_> =
            all.filter(|(key, _)| required.is_empty() || required.contains(key)).collect();
        let field = |&(key, schema): &(&String, &Value)| {
            let label = schema["description"].as_str().or(schema["title"].as_str());
            let question = match label.or((asked.len() > 1).then_some(key)) {
                Some(label) if !message.contains(label) || asked.len() > 1 => {
                    format!("{message}\n{label}")
                }
                _ => message.into(),
            };
            Field { key: Some(key.clone()), question, schema: schema.clone() }
        };
        let mut fields: Vec<_> = asked.iter().map(field).collect();
        if fields.is_empty() {
            fields.push(Field { key: None, question: message.into(), schema: Value::Null });
        }
        Self { fields }
    }

    pub fn questions(&self) -> Vec<Question> {
        let of = |it: &Field| Question { text: it.question.clone(), options: labels(&it.schema) };
        self.fields.iter().map(of).collect()
    }

    /// The form as a call of a question tool, which is how other agents ask.
    pub fn call(&self, id: String) -> ToolCall {
        let questions: Vec<_> =
            self.questions().iter().map(|it| json!({ "question": it.text })).collect();
        ToolCall::new(id, "elicitation").raw_input(json!({ "questions": questions }))
    }

    /// Completes the call, and returns the response for the agent.
    pub fn answer(&self, response: UserResponse, call: &mut ToolCall) -> Value {
        let result = if let UserResponse::Answers(answers) = response
            && (self.fields[0].key.is_some() || is_yes(&answers[0].1))
        {
            call.status = ToolCallStatus::Completed;
            let filled = self.fields.iter().zip(&answers).filter_map(|(field, (_, text))| {
                Some((field.key.clone()?, value(&field.schema, text)))
            });
            json!({ "action": "accept", "content": Map::from_iter(filled) })
        } else {
            call.status = ToolCallStatus::Failed;
            json!({ "action": "decline" })
        };
        call.raw_output = Some(result.to_string().into());
        result
    }
}

fn labels(schema: &Value) -> Vec<String> {
    let schema = if schema["type"] == "array" { &schema["items"] } else { schema };
    let titled = schema["oneOf"].items().iter().chain(schema["anyOf"].items());
    let titled = titled.filter_map(|it| it["title"].as_str().or(it["const"].as_str()));
    titled.map(Into::into).chain(schema["enum"].strings()).collect()
}

fn is_yes(text: &str) -> bool {
    let word = text.trim().split(|one: char| !one.is_alphabetic()).next().unwrap_or_default();
    ["yes", "true", "ok", "approve"].contains(&&*word.to_lowercase())
}

/// Converts an answer to the field's type. An option may be chosen by its label.
fn value(schema: &Value, text: &str) -> Value {
    let mut options = schema["oneOf"].items().iter().chain(schema["anyOf"].items());
    match schema["type"].text() {
        "boolean" => is_yes(text).into(),
        "number" | "integer" => text.trim().parse().map_or(text.into(), Value::Number),
        "array" => text.split(',').map(|item| value(&schema["items"], item.trim())).collect(),
        _ => options
            .find(|option| option["title"].text().eq_ignore_ascii_case(text))
            .map_or(text.into(), |option| option["const"].clone()),
    }
}
