//! Vally: an `eval.yaml` of stimuli.

use std::path::Path;

use itertools::Itertools;
use redfirst_core::model::LenientJson;
use redfirst_core::shell::quoted;
use redfirst_core::suite::keys::parse_duration;
use serde_json::{Value as Json, json};

use super::Drafts;
use crate::scaffold::import::checks::{
    Converted, Dialect, Reading, UNKNOWN_TYPE, each, limit, replied, required, tool_name, tools,
};
use crate::scaffold::import::draft::{ImportedScenario, finish_file};
use crate::scaffold::import::fields::{Fields, text};
use crate::scaffold::import::importer::Importer;
use crate::scaffold::import::subject::{Skill, is_skill};

impl Importer<'_> {
    pub fn vally(&self, path: &Path, mut file: Fields) -> Drafts {
        let folder = path.parent().unwrap_or(path);
        file.flatten("defaults");
        file.flatten("config");
        let (runs, timeout) = (file.number("runs"), seconds(&mut file, "timeout"));
        let (shared, tags) =
            (self.environment(path, &mut file), file.remove("tags").unwrap_or_default());
        let mut drafts = Vec::new();
        for mut stimulus in file.list("stimuli").into_iter().map(Fields::of) {
            let environments = [shared.clone(), self.environment(path, &mut stimulus)];
            let all = |key: &str| environments.iter().flat_map(|it| it[key].items()).collect_vec();
            let listed =
                all("skills").into_iter().flat_map(|it| folder.join(it.text()).canonicalize());
            let listed = listed.filter(|it| is_skill(it)).unique().collect_vec();
            let own_tags = stimulus.remove("tags").unwrap_or_default();
            let named = text(&own_tags["skill"]).or_else(|| text(&tags["skill"]));
            let skill =
                listed.first().map_or_else(|| self.skill_of(path, named), |it| Skill::at(it));
            let mut draft = self.draft(path, &skill, &stimulus.text("name").unwrap_or_default());
            if listed.len() > 1 {
                draft.set(
                    "skills",
                    listed.iter().filter_map(|it| self.in_project(it)).collect_vec(),
                );
            }
            stimulus.flatten("config");
            draft.set("trials", stimulus.number("runs").or(runs));
            draft.time_out(seconds(&mut stimulus, "timeout").or(timeout));
            let (turns, prompt) = (stimulus.texts("turns"), stimulus.text("prompt"));
            draft.set("when", if turns.is_empty() { json!(prompt) } else { json!(turns) });
            for input in all("files") {
                // A source often lies above the file, so it is looked for from the project's root.
                let source = self.in_project(&folder.join(input["src"].text()));
                let source = source.unwrap_or_else(|| input["src"].text().into());
                draft.copy(&[&self.suite.root], &source, input["dest"].text());
            }
            all("commands").into_iter().for_each(|it| draft.push("steps", it.clone()));
            for key in ["git", "mcpServers", "unknown"] {
                if let Some(value) = environments.iter().find_map(|it| it.get(key)) {
                    draft.leave_out_essential(format!("`{key}`: {value}"));
                }
            }
            environments
                .iter()
                .filter_map(|it| it.get("env"))
                .for_each(|it| draft.set("env", it.clone()));
            constraints(&mut draft, &mut stimulus);
            graders(&mut draft, &mut stimulus);
            draft.finish(stimulus);
            drafts.push(draft);
        }
        file.drop(&["name", "description", "version", "type"]);
        finish_file(&mut drafts, file);
        Ok(drafts)
    }

    /// It may be the name of one in a `.vally.yaml` further up.
    fn environment(&self, path: &Path, holder: &mut Fields) -> Json {
        let given = holder.remove("agent_environment").or(holder.remove("environment"));
        let Some(Json::String(name)) = &given else { return given.unwrap_or_default() };
        let mut shared = path.ancestors().flat_map(|it| self.document(&it.join(".vally.yaml")));
        shared
            .find_map(|it| it["environments"].get(name).cloned())
            .unwrap_or(json!({ "unknown": name }))
    }
}

fn seconds(fields: &mut Fields, key: &str) -> Option<u64> {
    fields.take(key, |it| Some(parse_duration(&text(it)?)?.as_secs().max(1)))
}

fn constraints(draft: &mut ImportedScenario, stimulus: &mut Fields) {
    stimulus.flatten("constraints");
    draft.set("max-requests", stimulus.number("max_turns"));
    draft.time_out(seconds(stimulus, "max_duration"));
    draft.extend(limit(stimulus, "max_tokens", "tokens"));
    draft.extend(each("skill-used", stimulus.texts("expect_skills")));
    draft.extend(each("skill-not-used", stimulus.texts("reject_skills")));
    draft.extend(tools("tool-used", stimulus.texts("expect_tools")));
    draft.extend(tools("tool-not-used", stimulus.texts("reject_tools")));
}

fn graders(draft: &mut ImportedScenario, stimulus: &mut Fields) {
    let rubric = stimulus.texts("rubric");
    for mut grader in stimulus.list("graders").into_iter().map(Fields::of) {
        grader.flatten("config");
        match grader.0.get("type").and_then(text).as_deref() {
            Some("prompt") if let Some(prose) = grader.text("prompt") => draft.push("judge", prose),
            Some("prompt") if !rubric.is_empty() => {}
            Some("wall-time") if let most @ Some(_) = seconds(&mut grader, "max") => {
                draft.time_out(most)
            }
            _ => draft.grader(grader, convert),
        }
    }
    rubric.into_iter().for_each(|prose| draft.push("judge", prose));
}

fn convert(kind: &str, config: &mut Fields) -> Converted {
    let is_wanted = !config.flag("negate").unwrap_or(kind.contains("-not-"));
    let turn = config.number("turn").map(|it| it.saturating_add(1));
    let reading = match kind.split('-').next() {
        Some("file") => Reading::file(&required(config, &["path"])?),
        Some("transcript") => Reading::all_replies(),
        _ => Reading::last_reply(),
    };
    let mut checks = match &*kind.replace("-not-", "-") {
        "output-matches" | "transcript-matches" | "file-matches" => reading.matches(
            vec![required(config, &["pattern"])?],
            Dialect::JavaScript,
            is_wanted,
        )?,
        "output-contains" | "transcript-contains" => {
            let is_exact = config.flag("case_sensitive").unwrap_or(false);
            let reading = if is_exact { reading } else { reading.any_case() };
            reading.has(vec![required(config, &["substring"])?], is_wanted)
        }
        "file-contains" => reading.has(vec![required(config, &["value"])?], is_wanted),
        "file-exists" => reading.exists(is_wanted),
        _ if !is_wanted => return Err("its check cannot be negated".into()),
        "skill-invocation" => {
            let named = |oracle: &str, names: Vec<String>| {
                names.into_iter().map(|it| json!({ oracle: { "name": it } })).collect_vec()
            };
            [
                named("skill-used", config.texts("required")),
                named("skill-not-used", config.texts("disallowed")),
            ]
            .concat()
        }
        "tool-calls" => {
            let wanted = config.list("required").into_iter().map(|it| call("tool-used", it));
            wanted
                .chain(config.list("disallowed").into_iter().map(|it| call("tool-not-used", it)))
                .try_collect()?
        }
        _ if turn.is_some() => return Err("its check cannot be held to one turn".into()),
        "completed" => replied(),
        "tool-call-count" => limit(config, "max", "tool-calls"),
        "run-command" => {
            let command = required(config, &["command"])?;
            let words = [command]
                .into_iter()
                .chain(config.texts("args").iter().map(|it| quoted(it)))
                .join(" ");
            let exit = config.number("expected_exit_code").unwrap_or(0);
            config.drop(&["timeout"]);
            vec![json!({ "run": { "command": words, "exit": exit } })]
        }
        _ => return Err(UNKNOWN_TYPE.into()),
    };
    if let Some(turn) = turn {
        let all = checks.iter_mut().filter_map(Json::as_object_mut).flatten();
        all.for_each(|(_, args)| args["turn"] = turn.into());
    }
    Ok(checks)
}

/// A tool's name is an unanchored regex, and only a list of plain names can be carried over.
fn call(oracle: &str, entry: Json) -> Result<Json, String> {
    let mut entry = Fields::of(entry);
    let pattern = required(&mut entry, &["name", "value"])?;
    let bare = pattern
        .trim_start_matches("(?i)")
        .trim_matches(['^', '$', '(', ')'])
        .trim_start_matches("?:");
    let names = bare.split('|').map(tool_name).unique().collect_vec();
    let is_plain = |name: &&str| name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
    if !names.iter().all(is_plain) || names.len() > 1 && oracle == "tool-used" {
        return Err(format!("no check picks tools by the regex {pattern}"));
    }
    let glob = |name: &&str| match *name {
        "shell" | "read" | "write" => name.to_string(),
        _ => format!("*{name}*"),
    };
    let mut args = json!({ "name": names.iter().map(glob).collect_vec() });
    for (theirs, ours) in [("command", "command"), ("pattern", "input")] {
        if let Some(regex) = entry.text(theirs) {
            args[ours] = Dialect::JavaScript.translate(&regex)?.into();
        }
    }
    entry.require_none().map(|()| json!({ oracle: args }))
}
