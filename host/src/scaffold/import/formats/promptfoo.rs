//! promptfoo. Its configs paste a skill into a prompt; here the agent loads the skill, and is sent
//! only the request.

use std::path::Path;

use redfirst_core::model::LenientJson;
use serde_json::{Value as Json, json};

use super::Drafts;
use crate::scaffold::import::checks::{Converted, Dialect, Reading, UNKNOWN_TYPE, each, required};
use crate::scaffold::import::draft::finish_file;
use crate::scaffold::import::fields::{Fields, text};
use crate::scaffold::import::importer::Importer;

const REQUESTS: [&str; 8] =
    ["prompt", "user_message", "request", "task", "question", "query", "message", "input"];
const JUDGED: [&str; 3] = ["llm-rubric", "g-eval", "model-graded-closedqa"];

impl Importer<'_> {
    pub fn promptfoo(&self, path: &Path, mut file: Fields) -> Drafts {
        let folder = path.parent().unwrap_or(path);
        let defaults =
            self.listed(path, folder, file.list("defaultTest"))?.pop().unwrap_or_default();
        let (defaults, tests) =
            (Json::from(defaults.0), self.listed(path, folder, file.list("tests"))?);
        let mut drafts = Vec::new();
        for (index, mut test) in tests.into_iter().enumerate() {
            let mut vars = Fields::of(defaults["vars"].clone());
            vars.0.extend(test.table("vars").0);
            let metadata = test.remove("metadata").unwrap_or_default();
            let pasted =
                vars.0.iter().find(|it| it.1.text().ends_with("/SKILL.md")).map(|it| it.0.clone());
            let pasted =
                pasted.and_then(|key| Some(vars.text(&key)?.rsplit('/').nth(1)?.to_owned()));
            let named = vars.text("skill_name").or(pasted).or(text(&metadata["skill"]));
            let mut draft = self.draft(path, &self.skill_of(path, named), &(index + 1).to_string());
            draft.set("title", test.text("description"));
            let request = REQUESTS.iter().find_map(|key| {
                vars.take(key, |it| text(it).filter(|it| !it.starts_with("file://")))
            });
            draft.set("when", request);
            vars.rest().for_each(|it| draft.leave_out_essential(format!("the variable {it}")));
            for assertion in [defaults["assert"].items().to_vec(), test.list("assert")].concat() {
                let mut fields = Fields::of(assertion.clone());
                fields.drop(&["metric"]);
                if is_indirect(&assertion["value"]) {
                    draft.lose(format!(
                        "an assertion, because its value is a file or a template: {assertion}"
                    ));
                } else if JUDGED.contains(&assertion["type"].text())
                    && let prose @ [_, ..] = &fields.texts("value")[..]
                {
                    let weight = fields.remove("weight");
                    prose.iter().for_each(|it| draft.criterion(it.clone(), weight.clone()));
                } else {
                    draft.grader(fields, convert);
                }
            }
            draft.finish(test);
            drafts.push(draft);
        }
        file.drop(&["description"]);
        finish_file(&mut drafts, file);
        Ok(drafts)
    }
}

/// promptfoo reads a file, or fills in a template, for such a value.
fn is_indirect(value: &Json) -> bool {
    value.all_texts().iter().any(|it| it.starts_with("file://") || it.contains("{{"))
}

fn convert(kind: &str, fields: &mut Fields) -> Converted {
    let (is_wanted, kind) = kind.strip_prefix("not-").map_or((true, kind), |rest| (false, rest));
    let (reply, kind) = match kind.strip_prefix("icontains") {
        Some(rest) => (Reading::last_reply().any_case(), format!("contains{rest}")),
        None => (Reading::last_reply(), kind.into()),
    };
    let list = |fields: &mut Fields| match fields.text("value") {
        Some(joined) => joined.split(',').map(|it| it.trim().to_owned()).collect(),
        None => fields.texts("value"),
    };
    Ok(match (&*kind, is_wanted) {
        ("contains", _) => reply.has(vec![required(fields, &["value"])?], is_wanted),
        ("contains-all", true) | ("contains-any", false) => reply.has(list(fields), is_wanted),
        ("contains-any", true) => reply.has_any(list(fields)),
        ("regex", _) => {
            reply.matches(vec![required(fields, &["value"])?], Dialect::JavaScript, is_wanted)?
        }
        ("equals", true) => {
            vec![json!({ "equals": { "reply": "last", "text": required(fields, &["value"])? } })]
        }
        ("skill-used", _) => {
            each(if is_wanted { "skill-used" } else { "skill-not-used" }, fields.texts("value"))
        }
        _ => return Err(UNKNOWN_TYPE.into()),
    })
}
