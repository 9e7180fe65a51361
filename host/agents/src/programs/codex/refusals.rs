//! The calls that Codex turned down. It reports no item for them. No I/O.

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, ToolCall, ToolRole};
use redfirst_core::model::LenientJson;
use regex::regex;
use serde_json::{Value, json};

use super::activity::IdentifiedCall;
use super::calls::{self, EXEC, PATCH, SCRIPT};
use super::profile::PROFILE;

/// How a call's output starts when Codex rejected it without running it.
const REJECTIONS: [&str; 3] =
    ["unsupported", "failed to parse function arguments", "apply_patch verification failed"];

pub fn mark_if_rejected(call: &mut ToolCall) {
    // A question that was put to the user gives JSON, and any other gives a complaint.
    let is_unasked = PROFILE.role(&call.name) == Some(ToolRole::Question)
        && matches!(call.status, CallStatus::Ok | CallStatus::Failed)
        && !serde_json::from_str::<Value>(&call.output).is_ok_and(|it| it.is_object());
    if is_unasked {
        call.status = CallStatus::Failed;
    }
    let is_rejected = is_unasked || REJECTIONS.iter().any(|words| call.output.starts_with(words));
    call.rejected =
        call.status == CallStatus::Denied || call.status == CallStatus::Failed && is_rejected;
}

/// Adds the refused calls that scripts made. Codex shows only that there was a refusal, and only in
/// its log if the script caught it. So the commands are taken from the script's text. Returns
/// whether that accounts for every refusal.
pub fn add_those_of_scripts(all: &mut Vec<IdentifiedCall>, stderr: &str) -> bool {
    let logged =
        stderr.lines().filter_map(|line| Some(line.split_once("tools::router: error=")?.1));
    let mut refusals = logged.filter(|said| calls::is_refusal(said)).collect_vec();
    for IdentifiedCall { call, .. } in all.iter().filter(|it| it.call.name != SCRIPT) {
        if let Some(own) = refusals.iter().position(|said| call.output.contains(said)) {
            refusals.remove(own);
        }
    }
    let (patches, mut others): (Vec<_>, Vec<_>) =
        refusals.into_iter().partition(|it| it.starts_with("patch"));
    let after_replies = all.last().map_or(0, |it| it.call.after_replies);
    let denied = |like: &ToolCall, name, input, said: &str| {
        let ToolCall { after_replies, subagent, by, .. } = like.clone();
        let (status, output) = (CallStatus::Denied, said.into());
        let call =
            ToolCall { status, output, after_replies, subagent, by, ..calls::new(name, input) };
        IdentifiedCall { id: String::new(), call }
    };
    let last = ToolCall { after_replies, ..ToolCall::default() };
    let mut index = 0;
    while index < all.len() && !others.is_empty() {
        let script = all[index].call.clone();
        index += 1;
        let has_run = |command: &String| {
            let mut later =
                all[index..].iter().map(|it| &it.call).take_while(|it| it.name != SCRIPT);
            later.any(|call| calls::script(call) == Some(command))
        };
        let text = if script.name == SCRIPT { script.input["input"].text() } else { "" };
        let unrun = literal_commands(text).filter(|command| !has_run(command)).collect_vec();
        // With more commands than refusals, some were never reached. Each was still attempted.
        let said = others.drain(..unrun.len().min(others.len())).collect_vec();
        let made = unrun.iter().zip(said.iter().cycle());
        let made =
            made.map(|(command, said)| denied(&script, EXEC, json!({ "cmd": command }), said));
        all.splice(index..index, made);
    }
    all.extend(patches.iter().map(|said| denied(&last, PATCH, json!({}), said)));
    all.extend(others.iter().map(|said| denied(&last, EXEC, json!({}), said)));
    others.is_empty()
}

/// Each `cmd` that a script gives as one plain string.
fn literal_commands(script: &str) -> impl Iterator<Item = String> {
    let literal = regex!(
        r#"\bcmd["']?\s*:\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|`((?:\\.|[^`\\])*)`)\s*[,}]"#
    );
    literal.captures_iter(script).filter_map(|found| {
        let (whole, [text]) = found.extract();
        let unescaped = regex!(r"\\(.)").replace_all(text, |escape: &regex::Captures| {
            match &escape[1] {
                "n" => "\n",
                "t" => "\t",
                other => other,
            }
            .to_owned()
        });
        (found.get(3).is_none() || !whole.contains("${")).then(|| unescaped.into_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_a_script_was_refused_is_a_call_or_is_known_to_be_missing() {
        let log = "ERROR codex_core::tools::router: error=Command blocked by PreToolUse hook: no";
        for (script, stderr, expected, is_whole) in [
            (r#"f({cmd: "ls"}); f({"cmd": 'rm \'a b\'', tty: true})"#, log, "rm 'a b'|ls", true),
            (r#"f({cmd: "ls"}); if (no) f({cmd: "rm a"})"#, "", "ls", true),
            (r#"f({cmd: "ls"}); f({cmd: `rm ${a}`}); f({cmd: "rm " + b})"#, log, "ls", false),
        ] {
            let made = [(SCRIPT, json!({ "input": script })), (EXEC, json!({ "cmd": "ls" }))];
            let identified =
                |(name, input)| IdentifiedCall { id: String::new(), call: calls::new(name, input) };
            let mut all = Vec::from(made.map(identified));
            assert_eq!(add_those_of_scripts(&mut all, stderr), is_whole, "{script}");
            assert_eq!(all.iter().filter_map(|it| calls::script(&it.call)).join("|"), expected);
        }
    }

    #[test]
    fn a_question_that_was_not_put_is_rejected() {
        for (output, is_rejected) in [("it is unavailable", true), (r#"{"accepted":true}"#, false)]
        {
            let asked = calls::new("request_user_input_async", json!({}));
            let mut call = ToolCall { status: CallStatus::Ok, output: output.into(), ..asked };
            mark_if_rejected(&mut call);
            assert_eq!(
                (call.rejected, call.status == CallStatus::Failed),
                (is_rejected, is_rejected)
            );
        }
    }
}
