//! The exit code of a Bash call, which Claude Code does not report as such.

use redfirst_core::documents::{CallStatus, ToolCall};
use regex::regex;
use serde_json::Value;

/// `details` is the event's `tool_use_result`. None if the stream leaves the code open.
pub fn of(call: &ToolCall, details: &Value) -> Option<i32> {
    if call.status != CallStatus::Ok {
        let found = regex!(r"^Exit code (\d+)(\nCommand timed out)?").captures(&call.output)?;
        return if found.get(2).is_some() { None } else { found[1].parse().ok() };
    }
    let input = call.rewritten.as_ref().unwrap_or(&call.input);
    let is_unfinished = input["run_in_background"] == true
        || details["backgroundTaskId"].is_string()
        || details["interrupted"] == true;
    if is_unfinished {
        None
    } else if details.is_object() {
        // It calls exit 1 no error if the line ends in a program for which that is an answer.
        Some(details["returnCodeInterpretation"].is_string().into())
    } else {
        // A sub-agent's result comes without the details if the command printed anything.
        let may_excuse_failure = regex!(
            r"(?x) (^|[;&|\n]) [\s({!]* (\w+=\S*\s+)* (git\s([^;&|\n]*\s)?)?
              ([ef]?grep|rg|diff|find|test|\[) (\s|$)"
        );
        input["command"].as_str().filter(|line| !may_excuse_failure.is_match(line)).map(|_| 0)
    }
}

#[cfg(test)]
mod tests {
    use CallStatus::{Denied, Failed, Ok};
    use serde_json::json;

    use super::*;

    #[test]
    fn the_code_is_given_only_where_the_stream_shows_it() {
        let (plain, lacking) = (json!({ "stdout": "" }), Value::Null);
        let excused = json!({ "returnCodeInterpretation": "Files differ" });
        for (command, status, output, details, code) in [
            ("make", Ok, "Exit code 7", &plain, Some(0)),
            ("make && git diff", Ok, "", &plain, Some(0)),
            ("make && git diff", Ok, "", &excused, Some(1)),
            ("make", Failed, "Exit code 3\nno rule", &lacking, Some(3)),
            ("make", Failed, "Exit code 143\nCommand timed out after 1s", &lacking, None),
            ("make", Ok, "", &json!({ "backgroundTaskId": "b1" }), None),
            ("make", Denied, "not allowed", &lacking, None),
            ("npm test", Ok, "fine", &lacking, Some(0)),
            ("npm test && git --no-pager diff", Ok, "text", &lacking, None),
            ("npm test | grep ok", Ok, "text", &lacking, None),
        ] {
            let (input, output) = (json!({ "command": command }), output.into());
            let call = ToolCall { input, status, output, ..ToolCall::default() };
            assert_eq!(of(&call, details), code, "{command}: {details}");
        }
    }
}
