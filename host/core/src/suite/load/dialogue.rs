//! Loads `answers`, `mcp` and `stubs`.

use crate::diagnostic::Diagnostic;
use crate::suite::keys::{AnswerKeys, MockKeys, StubKeys};
use crate::suite::read::Located;
use crate::suite::{AnswerRule, MockAnswer, MockTool, Node, StubAnswer};

const UNREACHABLE: &str = "this answer would never be given: the one before it matches every call";

pub fn answer(
    Located { value: keys, place }: Located<AnswerKeys>,
) -> Result<AnswerRule, Diagnostic> {
    let max = keys.max.map_or(1, |max| max.0);
    let (question, choose) = (keys.question.map(String::from), keys.choose);
    match (&question, keys.answer, choose, keys.plan) {
        (Some(_), Some(text), None, None) | (None, None, None, Some(text)) => {
            Ok(AnswerRule { question, text: text.0, choose, max })
        }
        (Some(_), None, Some(_), None) => Ok(AnswerRule { question, text: String::new(), choose, max }),
        _ => Err(place.mistake(
            "this answer is incomplete, or mixes two kinds",
            "write `{question: REGEX, answer: TEXT}`, `{question: REGEX, choose: first}` or `{plan: approve}`",
        )),
    }
}

pub fn mock_tool(answers: Vec<Located<MockKeys>>) -> Result<MockTool, Diagnostic> {
    let mut tool = MockTool::default();
    for Located { value: keys, place } in answers {
        if tool.answers.last().is_some_and(|last| last.input.is_none()) {
            return Err(place.mistake(UNREACHABLE, "put the answer without `input` last"));
        }
        let (text, is_error) = match (keys.result, keys.error) {
            (Some(it), None) => {
                (it.scalar().map_or_else(|| it.json().to_string(), Into::into), false)
            }
            (None, Some(error)) => (error.0, true),
            _ => {
                let message = "a mock's answer is either a `result` or an `error`";
                return Err(place.mistake(message, "give exactly one"));
            }
        };
        tool.answers.push(MockAnswer { input: keys.input.map(Into::into), text, is_error });
        tool.description = tool.description.or(keys.description.map(Into::into));
        tool.schema = tool.schema.or(keys.schema.as_ref().map(Node::json));
        if tool.schema.as_ref().is_some_and(|schema| schema["type"] != "object") {
            let message = "a tool's `schema` must describe an object";
            return Err(place.mistake(message, "give it `type: object`"));
        }
    }
    Ok(tool)
}

pub fn stub(answers: Vec<Located<StubKeys>>) -> Result<Vec<StubAnswer>, Diagnostic> {
    if let Some(pair) = answers.windows(2).find(|pair| pair[0].value.args.is_none()) {
        return Err(pair[1].place.mistake(UNREACHABLE, "put the answer without `args` last"));
    }
    let answers = answers.into_iter().map(|Located { value: keys, .. }| StubAnswer {
        args: keys.args.map(Into::into),
        stdout: keys.stdout.unwrap_or_default(),
        stderr: keys.stderr.unwrap_or_default(),
        exit: keys.exit.map_or(0, |code| code.0 as u8),
    });
    Ok(answers.collect())
}
