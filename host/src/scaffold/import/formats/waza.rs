//! waza: an `eval.yaml`, and the task files that it lists.

use std::path::Path;

use itertools::Itertools;
use redfirst_core::model::LenientJson;
use serde_json::{Value as Json, json};

use super::Drafts;
use crate::scaffold::import::checks::{
    Converted, Dialect, Reading, UNKNOWN_TYPE, each, limit, tools,
};
use crate::scaffold::import::draft::{ImportedScenario, finish_file};
use crate::scaffold::import::fields::Fields;
use crate::scaffold::import::importer::Importer;

impl Importer<'_> {
    pub fn waza(&self, path: &Path, mut file: Fields) -> Drafts {
        let folder = path.parent().unwrap_or(path);
        let skill = self.skill_of(path, file.text("skill"));
        let (mut config, shared) = (file.table("config"), file.list("graders"));
        let (trials, timeout) =
            (config.number("trials_per_task"), config.number("timeout_seconds"));
        let mut drafts = Vec::new();
        for (index, mut task) in
            self.listed(path, folder, file.list("tasks"))?.into_iter().enumerate()
        {
            let id = task.text("id").unwrap_or_else(|| (index + 1).to_string());
            let mut draft = self.draft(path, &skill, &id);
            draft.describe(&mut task);
            draft.set("trials", trials);
            draft.time_out(task.number("timeout_seconds").or(timeout));
            task.flatten("inputs");
            let turns = task.text("prompt").into_iter().chain(task.texts("follow_up_prompts"));
            turns.for_each(|turn| draft.push("when", turn));
            let fixtures = folder.join(task.text("context_dir").unwrap_or("fixtures".into()));
            for input in task.list("files") {
                match (input["path"].text(), input["content"].as_str()) {
                    (name, Some(content)) => draft.write(name, content),
                    (name, None) => draft.copy(&[&fixtures], name, name),
                }
            }
            if let Some(prose) = task.text("expected") {
                draft.push("judge", prose);
            }
            task.flatten("expected");
            if let Some(is_wanted) = task.flag("should_trigger").or(task.flag("skill_activated")) {
                draft.expect_trigger(&skill, is_wanted)?;
            }
            expected(&mut draft, &mut task);
            for grader in [shared.clone(), task.list("graders"), task.list("validators")].concat() {
                let mut grader = Fields::of(grader);
                grader.flatten("config");
                draft
                    .time_out(grader.number("max_duration_ms").map(|millis| millis.div_ceil(1000)));
                let is_judged =
                    matches!(grader.0.get("type").map(Json::text), Some("prompt" | "llm"));
                match grader.first_text(if is_judged { &["prompt", "rubric"] } else { &[] }) {
                    Some(prose) => draft.criterion(prose, grader.remove("weight")),
                    None => draft.grader(grader, convert),
                }
            }
            if task.flag("enabled") == Some(false) {
                draft.archive("It was not enabled.");
            }
            draft.finish(task);
            drafts.push(draft);
        }
        file.drop(&["name", "description", "version", "schemaVersion"]);
        config.drop(&["parallel"]);
        file.0.extend(config.0);
        finish_file(&mut drafts, file);
        Ok(drafts)
    }
}

fn expected(draft: &mut ImportedScenario, task: &mut Fields) {
    let output = Reading::all_replies().any_case();
    draft.extend(output.has(task.texts("output_contains"), true));
    draft.extend(output.has_any(task.texts("output_contains_any")));
    draft.extend(output.has(task.texts("output_not_contains"), false));
    task.flatten("behavior");
    draft.extend(behavior(task));
    for outcome in task.list("outcomes") {
        match (outcome["type"].text(), outcome["tool_name"].as_str()) {
            // A trial that does not complete is never a pass.
            ("task_completed", _) => {}
            ("tool_called", Some(name)) => draft.extend(tools("tool-used", vec![name.into()])),
            _ => draft.lose(format!("the outcome {outcome}")),
        }
    }
    if let Some(millis) = task.number("max_response_time_ms") {
        draft.time_out(Some(millis.div_ceil(1000)));
    }
}

fn behavior(config: &mut Fields) -> Vec<Json> {
    [
        limit(config, "max_tool_calls", "tool-calls"),
        limit(config, "max_tokens", "tokens"),
        tools("tool-used", config.texts("required_tools")),
        tools("tool-not-used", config.texts("forbidden_tools")),
    ]
    .concat()
}

fn convert(kind: &str, config: &mut Fields) -> Converted {
    let output = Reading::all_replies();
    let checks = match kind {
        "text" | "regex" | "keyword" => vec![
            output
                .any_case()
                .has([config.texts("contains"), config.texts("must_contain")].concat(), true),
            output.any_case().has(
                [config.texts("not_contains"), config.texts("must_not_contain")].concat(),
                false,
            ),
            output.has(config.texts("contains_cs"), true),
            output.has(config.texts("not_contains_cs"), false),
            output.matches(
                [config.texts("regex_match"), config.texts("must_match")].concat(),
                Dialect::Go,
                true,
            )?,
            output.matches(
                [config.texts("regex_not_match"), config.texts("must_not_match")].concat(),
                Dialect::Go,
                false,
            )?,
        ],
        "code" => config.texts("assertions").iter().map(|it| python(it)).try_collect()?,
        "file" => {
            let mut checks = vec![
                each("exists", config.texts("must_exist")),
                each("absent", config.texts("must_not_exist")),
            ];
            for content in config.list("content_patterns") {
                let file = Reading::file(content["path"].text());
                checks.push(file.matches(content["must_match"].strings(), Dialect::Go, true)?);
                checks.push(file.matches(
                    content["must_not_match"].strings(),
                    Dialect::Go,
                    false,
                )?);
            }
            checks
        }
        "behavior" => vec![behavior(config)],
        "skill_invocation" => {
            let skills = config.texts("required_skills");
            config.drop(&["allow_extra"]);
            match config.text("mode").as_deref() {
                Some("exact_match") => return Err("no check asks for exactly these skills".into()),
                Some("in_order") if skills.len() > 1 => {
                    let calls = skills.iter().map(|it| json!({ "skill": it })).collect_vec();
                    vec![vec![json!({ "tool-order": calls })]]
                }
                _ => vec![each("skill-used", skills)],
            }
        }
        _ => return Err(UNKNOWN_TYPE.into()),
    };
    Ok(checks.concat())
}

/// Only the commonest expression, a least length, is read.
fn python(expression: &str) -> Converted {
    let length =
        expression.trim().strip_prefix("len(output) > ").and_then(|it| it.parse::<u8>().ok());
    let length = length.ok_or("it is a Python expression")?;
    Reading::all_replies().matches(vec![format!("(?s).{{{length}}}.")], Dialect::Go, true)
}
