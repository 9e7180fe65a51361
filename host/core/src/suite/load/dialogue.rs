//! Loads `answers` and `mcp`.

use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::suite::keys::{AnswerKeys, MockKeys};
use crate::suite::read::At;
use crate::suite::{AnswerRule, MockAnswer, MockTool, Node, Value as Yaml};

pub fn answer(At { value: keys, place }: At<AnswerKeys>) -> Result<AnswerRule, Diagnostic> {
    let max = keys.max.map_or(1, |max| max.0);
    match (keys.question, keys.answer, keys.plan) {
        (Some(question), Some(text), None) => {
            Ok(AnswerRule { question: Some(question.into()), text: text.0, max })
        }
        (None, None, Some(text)) => Ok(AnswerRule { question: None, text: text.0, max }),
        _ => Err(place.mistake(
            "this answer is incomplete, or mixes two kinds",
            "write `{question: REGEX, answer: TEXT}` or `{plan: approve}`",
        )),
    }
}

pub fn mock_tool(answers: Vec<At<MockKeys>>) -> Result<MockTool, Diagnostic> {
    let mut tool = MockTool::default();
    for At { value: keys, place } in answers {
        if tool.answers.last().is_some_and(|last| last.input.is_none()) {
            let message = "this answer would never be given: the one before it matches every call";
            return Err(place.mistake(message, "put the answer without `input` last"));
        }
        let (text, is_error) = match (keys.result, keys.error) {
            (Some(result), None) => (text_of(&result), false),
            (None, Some(error)) => (error.0, true),
            _ => {
                return Err(place.mistake(
                    "a mock's answer is either a `result` or an `error`",
                    "give exactly one",
                ));
            }
        };
        tool.answers.push(MockAnswer { input: keys.input.map(Into::into), text, is_error });
        tool.description = tool.description.or(keys.description.map(Into::into));
        tool.schema = tool.schema.or(keys.schema.as_ref().map(Node::json));
        if tool
            .schema
            .as_ref()
            .is_some_and(|schema| schema.get("type") != Some(&Value::from("object")))
        {
            return Err(place
                .mistake("a tool's `schema` must describe an object", "give it `type: object`"));
        }
    }
    Ok(tool)
}

fn text_of(node: &Node) -> String {
    match &node.value {
        Yaml::Plain(text) | Yaml::Quoted(text) => text.clone(),
        _ => node.json().to_string(),
    }
}
