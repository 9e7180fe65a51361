//! skill-up: an `eval.yaml`, and the case files that it lists.

use std::path::Path;

use itertools::Itertools;
use redfirst_core::model::LenientJson;
use serde_json::{Value as Json, json};

use super::Drafts;
use crate::scaffold::import::checks::{Converted, Dialect, Reading, each};
use crate::scaffold::import::draft::{ImportedScenario, finish_file};
use crate::scaffold::import::fields::{Fields, text};
use crate::scaffold::import::importer::Importer;

impl Importer<'_> {
    pub fn skill_up(&self, path: &Path, mut file: Fields) -> Drafts {
        let skill = self.skill_of(path, None);
        let above = path.ancestors().nth(2).unwrap_or(path);
        let root = skill.folder.as_deref().filter(|it| path.starts_with(it)).unwrap_or(above);
        let (mut cases, engine) = (file.table("cases"), file.remove("engine").unwrap_or_default());
        let (defaults, shared_judge) = (cases.table("defaults"), file.list("judge"));
        let environment = file.remove("environment").unwrap_or_default();
        let mut drafts = Vec::new();
        for (index, mut case) in
            self.listed(path, root, cases.list("files"))?.into_iter().enumerate()
        {
            let id = case.text("id").unwrap_or_else(|| (index + 1).to_string());
            let (mut draft, mut defaults) = (self.draft(path, &skill, &id), defaults.clone());
            draft.describe(&mut case);
            if engine["name"] == "claude_code" {
                draft.set("model", text(&engine["model"]["name"]));
            }
            ["input", "constraints", "context"].into_iter().for_each(|key| case.flatten(key));
            draft.time_out(case.number("timeout_seconds").or(defaults.number("timeout_seconds")));
            draft.set("max-requests", case.number("max_turns").or(defaults.number("max_turns")));
            draft.set("when", case.text("prompt"));
            for mut turn in case.list("turns").into_iter().map(Fields::of) {
                draft.push("when", turn.text("content"));
                turn.drop(&["role"]);
                turn.rest().for_each(|rest| draft.lose(format!("of a turn, {rest}")));
            }
            if let Some(folder) = case.text("repo_fixture") {
                draft.copy(&[root], &folder, "");
            }
            case.table("files").0.iter().for_each(|(name, it)| draft.write(name, it.text()));
            if let Some(git) = case.remove("git") {
                draft.leave_out_essential(format!("`git`: {git}"));
            }
            environment["setup_steps"]
                .items()
                .iter()
                .for_each(|it| draft.push("steps", it["run"].clone()));
            draft.set("env", environment["env"].clone());
            for expect in [defaults.table("expect"), case.table("expect")] {
                rules(&mut draft, "expect", expect, true);
            }
            let own = [case.list("judge"), case.list("judges")].concat();
            for judge in if own.is_empty() { shared_judge.clone() } else { own } {
                self::judge(&mut draft, Fields::of(judge));
            }
            draft.finish(case);
            drafts.push(draft);
        }
        file.drop(&["schema_version", "skills", "report"]);
        finish_file(&mut drafts, file);
        Ok(drafts)
    }
}

fn judge(draft: &mut ImportedScenario, mut judge: Fields) {
    let kind = judge.text("type").unwrap_or_default();
    if !matches!(&*kind, "rule_based" | "agent_judge") {
        return draft.lose(format!("the `{kind}` judge: {}", Json::from(judge.0)));
    }
    for criterion in judge.list("criteria") {
        match text(&criterion).or(text(&criterion["text"])) {
            Some(prose) => draft.push("judge", prose),
            None => draft.lose(format!("the criterion {criterion}")),
        }
    }
    for (key, is_wanted) in [("success", true), ("failure", false)] {
        judge.list(key).into_iter().for_each(|rule| rules(draft, key, Fields::of(rule), is_wanted));
    }
    draft.left_out.extend(judge.rest());
}

fn rules(draft: &mut ImportedScenario, label: &str, rules: Fields, is_wanted: bool) {
    for (key, value) in rules.0 {
        match rule(&key, value.clone(), is_wanted) {
            Ok(checks) => draft.extend(checks),
            Err(why) => draft.lose(format!("`{label}.{key}`, because {why}: {value}")),
        }
    }
}

/// A rule under `failure` is not wanted: the case fails if it holds.
fn rule(key: &str, value: Json, is_wanted: bool) -> Converted {
    let (reply, texts) =
        (Reading::last_reply(), value.one_or_many().iter().filter_map(text).collect_vec());
    if matches!(key, "output_contains" | "output_matches") {
        return output(key == "output_matches", Fields::of(value), is_wanted);
    }
    Ok(match key {
        _ if !is_wanted => return Err("no check says the opposite".into()),
        "must_contain" => reply.has(texts, true),
        "must_contain_any" => reply.has_any(texts),
        "must_not_contain" => reply.has(texts, false),
        "files_exist" => each("exists", texts),
        "files_not_exist" => each("absent", texts),
        // An agent that fails is never a pass.
        "exit_code" if texts == ["0"] => Vec::new(),
        "file_contains" => {
            let has = |it: &Json| {
                Reading::file(it["path"].text()).has(vec![it["content"].text().into()], true)
            };
            value.one_or_many().iter().flat_map(has).collect()
        }
        "tool_called" if value.get("args").is_none() => vec![json!({ "tool-used": value["name"] })],
        _ => return Err("no check does that".into()),
    })
}

fn output(is_regex: bool, mut lists: Fields, is_wanted: bool) -> Converted {
    let [all, any, none] = ["all", "any", "not"].map(|key| lists.texts(key));
    lists.require_none()?;
    let reply = Reading::last_reply();
    let each = |texts, is_wanted| match is_regex {
        true => reply.matches(texts, Dialect::Go, is_wanted),
        false => Ok(reply.has(texts, is_wanted)),
    };
    if !is_wanted {
        let is_simple = none.is_empty() && (all.is_empty() || all.len() == 1 && any.is_empty());
        return if is_simple {
            each([all, any].concat(), false)
        } else {
            Err("no check says the opposite".into())
        };
    }
    let either = match is_regex && !any.is_empty() {
        true => each(vec![any.iter().map(|it| format!("(?:{it})")).join("|")], true)?,
        false => reply.has_any(any),
    };
    Ok([each(all, true)?, either, each(none, false)?].concat())
}
