//! The scenario that an importer fills in.

use std::path::PathBuf;

use redfirst_core::diagnostic::Place;
use redfirst_core::files::strip_folder;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::Scenario;
use redfirst_core::suite::paths::split;
use serde_json::{Map, Value as Json, json};

use super::checks::Converted;
use super::fields::{Fields, text};
use crate::scaffold::names::slug;
use crate::scaffold::yaml::{comment, yaml_document};

/// A key that is not understood may still be a check or an input, if its name holds one of these.
const CHECK_SIGNS: &str = "expect assert must should check grade judge rubric criteri verif valid \
                           forbid disallow require contain pattern output max_";
const INPUT_SIGNS: &str = "input setup fixture file attach hook";
/// Such keys of a whole file. The signs above would catch too many of its labels.
const SHARED_KEYS: &str = "assertions expectations checks graders rubric criteria judges \
                           hooks inputs setup files fixtures";

/// A scenario that is being imported.
#[derive(Default)]
pub struct ImportedScenario {
    pub id: String,
    pub from: Place,
    keys: Map<String, Json>,
    pub left_out: Vec<String>,
    /// Comments for its end.
    pub advice: Vec<String>,
    /// Each file of its fixture, and where to copy it from.
    pub fixture: Vec<(String, PathBuf)>,
    /// The skill whose firing settles it, if nothing else is checked.
    pub stops_on_skill: Option<String>,
    timeout: Option<u64>,
}

impl ImportedScenario {
    pub fn new(name: &str, from: Place) -> Self {
        Self { id: slug(name), from, ..Self::default() }
    }

    /// None leaves the key as it is.
    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        let value = value.into();
        if !value.is_null() {
            self.keys.insert(key.into(), value);
        }
    }

    pub fn push(&mut self, key: &str, item: impl Into<Json>) {
        if let Json::Array(items) = self.keys.entry(key).or_insert(json!([])) {
            items.push(item.into());
        }
    }

    pub fn set_in(&mut self, key: &str, name: &str, value: impl Into<Json>) {
        self.keys.entry(key).or_insert(json!({}))[name] = value.into();
    }

    pub fn extend(&mut self, checks: Vec<Json>) {
        checks.into_iter().for_each(|check| self.push("checks", check));
    }

    pub fn describe(&mut self, fields: &mut Fields) {
        self.set("title", fields.first_text(&["title", "name", "description"]));
        fields.drop(&["description"]);
        fields.texts("tags").into_iter().for_each(|tag| self.push("tags", tag));
    }

    /// Of several limits, the shortest holds.
    pub fn time_out(&mut self, seconds: Option<impl Into<u64>>) {
        self.timeout = self.timeout.into_iter().chain(seconds.map(Into::into)).min();
        self.set("timeout", self.timeout.map(|seconds| format!("{seconds}s")));
    }

    pub fn criterion(&mut self, prose: String, weight: Option<Json>) {
        match weight.and_then(|it| own_weight(&it, 1)) {
            Some(weight) => self.push("judge", json!({ "text": prose, "weight": weight })),
            None => self.push("judge", prose),
        }
    }

    /// Adds the checks that `convert` makes of a grader's type and other fields, or else loses it.
    pub fn grader(
        &mut self,
        mut fields: Fields,
        convert: impl FnOnce(&str, &mut Fields) -> Converted,
    ) {
        let whole = Json::Object(fields.0.clone());
        let kind = fields.text("type").unwrap_or_default();
        let name = fields.first_text(&["name", "id"]);
        let (weight, mut why) = (fields.remove("weight"), fields.text("description"));
        let checks = convert(&kind, &mut fields).and_then(|checks| {
            why = why.take().or(fields.text("body"));
            fields.drop(&["id"]);
            fields.require_none()?;
            if checks.is_empty() { Err("it asks for nothing".into()) } else { Ok(checks) }
        });
        let checks = match checks {
            Ok(checks) => checks,
            Err(cause) => {
                let name = name.unwrap_or(kind);
                return self.lose(format!("the grader `{name}`, because {cause}: {whole}"));
            }
        };
        let weight = weight.and_then(|it| own_weight(&it, checks.len()));
        let name = name.map(|it| it.replace(char::is_control, " "));
        for mut check in checks {
            let options = [("name", json!(name)), ("chafe", json!(why)), ("weight", json!(weight))];
            options.into_iter().filter(|it| !it.1.is_null()).for_each(|(key, it)| check[key] = it);
            self.push("checks", check);
        }
    }

    /// Leaves out something that could have failed the test, so that it cannot be green.
    pub fn lose(&mut self, what: String) {
        self.push("missing-checks", what.split(", because").next().unwrap_or_default());
        self.leave_out(what);
    }

    pub fn list_contains(&self, key: &str, item: &str) -> bool {
        self.keys.get(key).is_some_and(|list| list.one_or_many().contains(&item.into()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    /// Whether the scenario appears to come from an earlier import of this same test.
    pub fn was_imported_as(&self, scenario: &Scenario) -> bool {
        let turns = self.keys.get("when").map_or(&[][..], Json::one_or_many);
        let class = self.keys.get("class");
        let skills = self.keys.get("skills").map_or(&[][..], Json::one_or_many);
        let is_own = |skill: &String| {
            skills.iter().any(|it| strip_folder(skill, it.text().trim_end_matches('.')).is_some())
        };
        let has_other_skill = !skills.is_empty()
            && !scenario.subject.skills.is_empty()
            && !scenario.subject.skills.iter().any(is_own);
        scenario.turns.is_empty()
            || (turns == scenario.turns
                && !has_other_skill
                && class.is_none_or(|class| *class == json!(scenario.class)))
    }

    pub fn leave_out(&mut self, what: impl Into<String>) {
        self.left_out.push(what.into());
    }

    /// Leaves out something that a green would be meaningless without, and so archives the
    /// scenario.
    pub fn leave_out_essential(&mut self, what: impl Into<String>) {
        self.leave_out(what);
        self.archive(
            "Part of it could not be imported. Mend what is listed above, then remove this line.",
        );
    }

    pub fn archive(&mut self, reason: &str) {
        if !self.has("archived") {
            self.keys.shift_insert(0, "archived".into(), reason.into());
        }
    }

    fn account_for(&mut self, fields: &Fields) {
        for (key, rest) in fields.named_rest() {
            let has = |signs: &str| signs.split(' ').any(|sign| key.to_lowercase().contains(sign));
            if has(CHECK_SIGNS) {
                self.lose(rest);
            } else if has(INPUT_SIGNS) {
                self.leave_out_essential(rest);
            } else {
                self.leave_out(rest);
            }
        }
    }

    /// Lists the unused fields as left out, and archives a scenario that has no prompt or no check.
    pub fn finish(&mut self, fields: Fields) {
        self.account_for(&fields);
        let is_only_check = !self.has("judge")
            && !self.has("missing-checks")
            && self.keys.get("checks").is_some_and(|it| it.items().len() == 1)
            && self.keys.get("when").is_some_and(|it| it.one_or_many().len() == 1);
        if let Some(name) = self.stops_on_skill.take().filter(|_| is_only_check) {
            self.push("stop-when", json!({ "skill-used": name }));
        }
        if !self.has("when") {
            self.leave_out_essential("the prompt: there is none");
        }
        if !self.has("checks") && !self.has("judge") {
            self.archive(
                "It has nothing to check yet. Add `checks` or `judge`, then remove this line.",
            );
        }
    }

    pub fn text(&self) -> String {
        let left_out = self.left_out.iter().map(|what| comment(&format!("Left out: {what}")));
        let origin = comment(&format!("Imported from {}", split(&self.from.file).1));
        origin
            + &left_out.collect::<String>()
            + &yaml_document(&self.keys.clone().into())
            + &self.advice.iter().map(|it| comment(it)).collect::<String>()
    }
}

/// A grader's weight, shared among its checks. None for the default, and for what is no weight.
fn own_weight(weight: &Json, checks: usize) -> Option<Json> {
    let share = text(weight)?.parse::<f64>().ok()? / checks as f64;
    (share > 0.0 && share != 1.0).then(|| share.to_string().parse().ok())?
}

/// Lists a file's unused keys: once, or in every scenario if they bear on what it tests.
pub fn finish_file(drafts: &mut [ImportedScenario], mut file: Fields) {
    let shared = SHARED_KEYS.split(' ').filter_map(|key| Some((key.to_owned(), file.remove(key)?)));
    let shared = Fields(shared.collect());
    drafts.iter_mut().for_each(|draft| draft.account_for(&shared));
    drafts.iter_mut().take(1).for_each(|first| first.left_out.extend(file.rest()));
}
