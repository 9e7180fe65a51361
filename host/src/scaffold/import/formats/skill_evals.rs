//! A skill's `evals.json`, its trigger sets, and the many files that are shaped like them.

use std::path::Path;

use redfirst_core::model::LenientJson;
use serde_json::{Value as Json, json};

use super::Drafts;
use crate::scaffold::import::checks::{Converted, Dialect, Reading, UNKNOWN_TYPE, each, required};
use crate::scaffold::import::draft::{ImportedScenario, finish_file};
use crate::scaffold::import::fields::{Fields, text};
use crate::scaffold::import::importer::Importer;
use crate::scaffold::import::subject::Skill;
use crate::scaffold::names::slug;

const LISTS: &str = "evals cases tests test_cases testCases queries prompts expects scenarios \
                     quality_evals trigger_evals";
/// Lists that say for all their items whether the skill should fire.
const TRIGGER_LISTS: [(&str, bool); 5] = [
    ("should_trigger", true),
    ("should_trigger_prompts", true),
    ("should_not_trigger", false),
    ("should_not_trigger_prompts", false),
    ("near_neighbor", false),
];
const PROMPTS: [&str; 6] = ["prompt", "query", "question", "task", "input", "text"];
const EXPECTATIONS: &str = "expectations assertions expected_behavior expected_behaviors \
                            expectedBehavior success_criteria checks expectation";

impl Importer<'_> {
    pub fn skill_evals(&self, path: &Path, document: Json) -> Drafts {
        let is_one_case = PROMPTS[..3].iter().any(|key| document[key].is_string());
        let is_list = document.is_array() || is_one_case;
        let mut file = Fields::of(if is_list { json!({ "evals": document }) } else { document });
        let named = file.first_text(&["skill_name", "skill", "target"]);
        let named = named.or_else(|| file.text("skill_path")).map(|it| {
            it.trim_end_matches("/SKILL.md").rsplit('/').next().unwrap_or_default().to_owned()
        });
        let skill = self.skill_of(path, named);
        let prefix = skill.name.clone().filter(|_| skill.folder.is_some());
        let mut items: Vec<_> = LISTS.split(' ').flat_map(|key| file.list(key)).map(case).collect();
        for (key, is_wanted) in TRIGGER_LISTS {
            for mut item in file.list(key).into_iter().map(case) {
                item.0.insert("should_trigger".into(), is_wanted.into());
                items.push(item);
            }
        }
        if !items.iter().any(|it| PROMPTS.iter().any(|key| it.0.get(*key).and_then(text).is_some()))
        {
            return Ok(Vec::new());
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut drafts = Vec::new();
        for (index, mut fields) in items.into_iter().enumerate() {
            let number = if is_one_case { stem.to_string() } else { (index + 1).to_string() };
            let id = fields.text("id").unwrap_or(number);
            let trigger = trigger(&mut fields);
            let expected = fields.take("expected_skill", |it| match it.one_or_many() {
                [Json::Null] => Some(None),
                [one] => text(one).map(Some),
                _ => None,
            });
            let own =
                expected.clone().flatten().or_else(|| fields.first_text(&["skill", "skills"]));
            let skill = match own.filter(|name| skill.name.as_ref() != Some(name)) {
                Some(name) => self
                    .skill_called(&name, path)
                    .unwrap_or(Skill { name: Some(name), folder: None }),
                None => skill.clone(),
            };
            let id = if trigger.is_some() { format!("trigger-{id}") } else { id };
            let mut draft = self.draft(path, &skill, &id);
            prefix.iter().for_each(|prefix| draft.id = slug(&format!("{prefix}-{id}")));
            draft.set("when", fields.first_text(&PROMPTS));
            if let Some(is_wanted) = trigger {
                draft.expect_trigger(&skill, is_wanted)?;
            } else if let Some((expected, name)) = expected.zip(skill.name.clone()) {
                let oracle = if expected.is_some() { "skill-used" } else { "skill-not-used" };
                draft.push("checks", json!({ oracle: name }));
            }
            draft.set("title", fields.first_text(&["name", "eval_name", "description"]));
            self.inputs(&mut draft, &mut fields, &skill, path);
            expectations(&mut draft, &mut fields);
            draft.finish(fields);
            drafts.push(draft);
        }
        finish_file(&mut drafts, file);
        Ok(drafts)
    }

    fn inputs(
        &self,
        draft: &mut ImportedScenario,
        fields: &mut Fields,
        skill: &Skill,
        path: &Path,
    ) {
        let near = skill.folder.as_deref().into_iter().chain(path.ancestors().skip(1).take(2));
        let bases: Vec<_> = near.collect();
        for file in fields.list("files") {
            match (file["path"].as_str().or(file.as_str()), file["content"].as_str()) {
                (Some(name), Some(content)) => draft.write(name, content),
                (Some(name), None) if !matches!(name, "" | ".") => draft.copy(&bases, name, name),
                _ => draft.leave_out_essential(format!("the file {file}")),
            }
        }
        if let Some(name) = fields.text("scaffold") {
            draft.copy(&bases, &format!("templates/{name}"), "");
        }
    }
}

fn case(item: Json) -> Fields {
    Fields::of(if item.is_string() { json!({ "prompt": item }) } else { item })
}

/// Whether the skill should fire, if the case says.
fn trigger(fields: &mut Fields) -> Option<bool> {
    let flag =
        ["should_trigger", "expected_trigger", "should_fire"].iter().find_map(|it| fields.flag(it));
    let word = |value: &Json| match value.text() {
        "trigger" | "should_trigger" => Some(true),
        "no" | "should_not_trigger" | "should NOT activate" => Some(false),
        _ => None,
    };
    flag.or_else(|| {
        let only = |value: &Json| if let [one] = value.one_or_many() { word(one) } else { None };
        ["expect", "type", "expected"].iter().find_map(|key| fields.take(key, only))
    })
}

fn expectations(draft: &mut ImportedScenario, fields: &mut Fields) {
    for item in EXPECTATIONS.split(' ').flat_map(|key| fields.list(key)) {
        let mut parts = Fields::of(item);
        let kind = parts.0.get("type").and_then(text).filter(|it| it != "semantic");
        let is_prose = kind.is_none() && !parts.0.contains_key("script");
        if is_prose
            && let Some(prose) = parts.first_text(&["value", "text", "check", "description"])
        {
            draft.criterion(prose, parts.remove("weight"));
            parts.drop(&["id", "name", "type"]);
            draft.left_out.extend(parts.rest().map(|rest| format!("of an expectation, {rest}")));
        } else {
            draft.grader(parts, typed);
        }
    }
    let words = Reading::all_replies().any_case();
    let keywords = fields.take("expected", |it| it.is_array().then(|| it.strings()));
    draft.extend(
        words.has([keywords.unwrap_or_default(), fields.texts("expected_patterns")].concat(), true),
    );
    draft.extend(words.has(fields.texts("anti_patterns"), false));
    if let Some(truth) = fields.text("ground_truth") {
        draft.push("judge", format!("The agent's work agrees with this: {truth}"));
    }
    // This is written for a person, so it is graded only if nothing else is.
    let reference = fields.first_text(&["expected_output", "expected"]);
    if !draft.has("judge") && draft.stops_on_skill.is_none() {
        draft.set("judge", reference.map(|it| vec![it]));
    } else if !draft.has("title") {
        draft.set("title", reference);
    }
    for trap in ["trap", "traps", "must_not"].map(|key| fields.texts(key)).concat() {
        draft.push("judge", json!({ "trap": trap }));
    }
}

/// No specification has these. Their meanings are those of the runners that come with them.
fn typed(kind: &str, fields: &mut Fields) -> Converted {
    let is_wanted = !kind.contains("not_");
    let matches =
        |reading: Reading, pattern| reading.matches(vec![pattern], Dialect::Multiline, is_wanted);
    match kind {
        "output_contains"
        | "content"
        | "not_content"
        | "contains_pattern"
        | "not_contains_pattern" => {
            matches(Reading::all_replies(), required(fields, &["pattern"])?)
        }
        "contains" | "contains_phrase" | "not_contains" | "output_not_contains" => {
            let phrase = required(fields, &["value", "phrase", "pattern", "text"])?;
            Ok(Reading::all_replies().any_case().has(vec![phrase], is_wanted))
        }
        "file_exists" | "dir_exists" | "file_not_exists" | "dir_not_exists" => Ok(each(
            if is_wanted { "exists" } else { "absent" },
            vec![required(fields, &["path"])?],
        )),
        "file_contains" | "file_not_contains" => {
            matches(Reading::file(&required(fields, &["path"])?), required(fields, &["pattern"])?)
        }
        "file_matches_glob" => {
            let glob = required(fields, &["glob"])?;
            match fields.text("content_pattern") {
                Some(pattern) => matches(Reading::file(&glob), pattern),
                None => Ok(each("exists", vec![glob])),
            }
        }
        "command_succeeds" => Ok(each("run", vec![required(fields, &["command"])?])),
        "tool_use" => {
            let input = Dialect::Multiline.translate(&required(fields, &["pattern"])?)?;
            Ok(vec![
                json!({ "tool-used": { "name": required(fields, &["tool"])?, "input": input } }),
            ])
        }
        _ => Err(UNKNOWN_TYPE.into()),
    }
}
