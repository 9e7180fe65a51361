//! One grader of a `claude plugin eval` case, as a check or a judge criterion.

use serde_json::{Value as Json, json};

use crate::scaffold::import::checks::{UNKNOWN_TYPE, required};
use crate::scaffold::import::draft::ImportedScenario;
use crate::scaffold::import::fields::Fields;
use crate::scaffold::import::javascript::translate;

pub fn convert(draft: &mut ImportedScenario, mut fields: Fields) {
    for key in ["focus", "arm"] {
        draft.left_out.extend(fields.remove(key).map(|it| format!("a grader's `{key}`: {it}")));
    }
    if fields.0.get("type").is_some_and(|it| it == "llm")
        && let Some(prose) = fields.first_text(&["criteria", "body"])
    {
        return draft.criterion(prose, fields.remove("weight"));
    }
    let mut made = None;
    draft.grader(fields, |kind, fields| {
        let (oracle, args) = made.insert(match kind {
            "regex" => regex(fields),
            "tool_used" => tool_used(fields),
            "tool_order" => tool_order(fields),
            "file_exists" => file_exists(fields),
            "llm" => Err("it has no `criteria`".into()),
            "baseline" => Err("no check compares a trial with a stored transcript".into()),
            _ => Err(UNKNOWN_TYPE.into()),
        }?);
        Ok(vec![json!({ *oracle: args })])
    });
    made.into_iter().for_each(|(oracle, args)| allow_needed_tools(draft, oracle, &args));
}

/// `claude plugin eval` allows these tools on its command line, so a case may use one without
/// listing it.
fn allow_needed_tools(draft: &mut ImportedScenario, oracle: &str, args: &Json) {
    let needed = match oracle {
        "tool-used" if args["min"] != 0 => vec![args["name"].clone()],
        "tool-order" => vec![args["calls"][0]["name"].clone(), args["calls"][1]["name"].clone()],
        "exists" => vec!["Write".into()],
        _ => Vec::new(),
    };
    for tool in ["Bash", "Write", "Edit", "WebFetch", "WebSearch"] {
        if needed.contains(&tool.into()) && !draft.list_contains("tools", tool) {
            draft.push("tools", tool);
        }
    }
}

/// An oracle and its arguments, or why there is none.
type Converted = Result<(&'static str, Json), String>;

fn regex(fields: &mut Fields) -> Converted {
    let source = required(fields, &["pattern", "body"])?;
    let mut args =
        json!({"pattern": translate(&source, &fields.text("flags").unwrap_or_default())?});
    match fields.remove("target").unwrap_or_else(|| "last_message".into()) {
        target if target == "last_message" => args["reply"] = "last".into(),
        target if target["source"] == "file" && target["path"].is_string() => {
            args["file"] = target["path"].clone()
        }
        target => return Err(format!("no check reads the target {target}")),
    }
    match fields.text("match").as_deref().unwrap_or("contains") {
        "contains" => Ok(("matches", args)),
        "not_contains" | "count:0" => Ok(("not-matches", args)),
        other => {
            let count =
                other.strip_prefix("count:").and_then(|count| count.trim().parse::<u32>().ok());
            args["count"] = count.ok_or("its `match` is not a known one")?.into();
            Ok(("matches", args))
        }
    }
}

fn call(fields: &mut Fields) -> Result<Json, String> {
    let mut call = json!({"name": required(fields, &["tool", "value"])?});
    if let Some(input) = fields.text("input_match") {
        call["input"] = translate(&input, "")?.into();
    }
    Ok(call)
}

fn tool_used(fields: &mut Fields) -> Converted {
    let mut args = call(fields)?;
    match (fields.number("min"), fields.number("max")) {
        (None | Some(0), Some(0)) => return Ok(("tool-not-used", args)),
        (Some(0), None) => return Err("it can never fail".into()),
        (None | Some(1), None) => {}
        (min, max) => {
            args["min"] = min.unwrap_or(1).into();
            max.into_iter().for_each(|max| args["max"] = max.into());
        }
    }
    Ok(("tool-used", args))
}

fn tool_order(fields: &mut Fields) -> Converted {
    let [before, after] = ["before", "after"]
        .map(|key| call(&mut Fields::of(fields.remove(key).unwrap_or_default())));
    Ok(("tool-order", json!({"calls": [before?, after?]})))
}

fn file_exists(fields: &mut Fields) -> Converted {
    let oracle = if fields.flag("exists").unwrap_or(true) { "exists" } else { "absent" };
    Ok((oracle, required(fields, &["path"])?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_of_calls_keeps_its_bounds() {
        let used = |bounds: Json| {
            let mut fields = Fields::of(bounds);
            fields.0.insert("tool".into(), "Bash".into());
            tool_used(&mut fields)
        };
        assert_eq!(used(json!({})), Ok(("tool-used", json!({"name": "Bash"}))));
        assert_eq!(used(json!({"max": 0})), Ok(("tool-not-used", json!({"name": "Bash"}))));
        let at_most_two = json!({"name": "Bash", "min": 1, "max": 2});
        assert_eq!(used(json!({"max": 2})), Ok(("tool-used", at_most_two)));
        assert_eq!(used(json!({"min": 0})), Err("it can never fail".into()));
    }

    #[test]
    fn a_grader_with_no_equivalent_is_listed_and_adds_no_check() {
        for grader in [
            json!({"type": "baseline"}),
            json!({"type": "llm"}),
            json!({"type": "regex", "pattern": "a", "target": "trace"}),
            json!({"type": "regex", "pattern": "a", "match": "count:some"}),
        ] {
            let mut draft = ImportedScenario::default();
            convert(&mut draft, Fields::of(grader.clone()));
            let is_checked = draft.has("checks") || draft.has("judge");
            assert_eq!((is_checked, draft.left_out.len()), (false, 1), "{grader}");
        }
    }
}
