//! A skill's `evals.json`, and its trigger sets.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::suite::load::files_below;
use redfirst_core::suite::paths::{SKILL_FILE, normalise};
use redfirst_core::suite::{Suite, skill_name};
use serde_json::{Value as Json, json};

use super::draft::ImportedScenario;
use super::fields::{Fields, text};
use super::importer::{Importer, real_path_inside};
use crate::scaffold::init::skill_folders;

const LISTS: [&str; 4] = ["evals", "cases", "tests", "test_cases"];
const PROMPTS: [&str; 4] = ["prompt", "query", "question", "task"];
const EXPECTATIONS: [&str; 4] =
    ["expectations", "assertions", "expected_behavior", "expected_behaviors"];

#[derive(Clone)]
struct Skill {
    name: Option<String>,
    /// Where its files are, in the project or not.
    folder: Option<PathBuf>,
}

impl Importer<'_> {
    pub fn skill_evals(
        &self,
        path: &Path,
        document: Json,
    ) -> Result<Vec<ImportedScenario>, Diagnostic> {
        let mut file =
            Fields::of(if document.is_array() { json!({"evals": document}) } else { document });
        let skill = self.find_skill(path, file.text("skill_name"));
        let prefix = skill.name.clone().unwrap_or_else(|| "eval".into());
        let mut drafts = Vec::new();
        for (index, item) in LISTS.iter().flat_map(|key| file.list(key)).enumerate() {
            let mut fields =
                Fields::of(if item.is_string() { json!({"prompt": item}) } else { item });
            let id = fields.text("id").unwrap_or_else(|| (index + 1).to_string());
            let is_trigger = fields.0.contains_key("should_trigger");
            let kind = if is_trigger { "-trigger" } else { "" };
            let mut draft =
                ImportedScenario::new(&format!("{prefix}{kind}-{id}"), self.place(path));
            let expected = fields.0.get("expected_skill").map(text);
            let named =
                fields.text("expected_skill").map(|name| self.skill_named(name, path, &skill));
            fields.take("expected_skill", |none| none.is_null().then_some(()));
            let skill = named.as_ref().unwrap_or(&skill);
            match skill.folder.as_ref().and_then(|folder| self.in_project(folder)) {
                Some(folder) => draft.set("skills", folder),
                None => draft.leave_out_essential(
                    "the skill, which is not in the project: copy it in and add `skills`",
                ),
            }
            draft.set("when", fields.first_text(&PROMPTS));
            if is_trigger {
                let name = skill.name.as_ref().ok_or_else(|| {
                    mistake!("this trigger set does not say which skill it is for")
                        .at(&draft.from)
                        .remedy("name it with `--skill FOLDER`")
                })?;
                if let Some(wanted) = fields.flag("should_trigger") {
                    draft.set("class", if wanted { "positive" } else { "negative" });
                    draft.push("checks", skill_check(name, wanted));
                }
            } else {
                if let Some((expected, name)) = expected.zip(skill.name.as_ref()) {
                    draft.push("checks", skill_check(name, expected.is_some()));
                }
                eval(&mut draft, &mut fields, skill, path);
            }
            draft.finish(fields);
            drafts.push(draft);
        }
        if !drafts.iter().any(|draft| draft.has("when")) {
            return Ok(Vec::new());
        }
        drafts[0].left_out.extend(file.rest());
        Ok(drafts)
    }

    /// The skill with this name: the file's own skill, or else the one nearest to the file.
    fn skill_named(&self, name: String, path: &Path, own: &Skill) -> Skill {
        if own.name.as_ref() == Some(&name) {
            return own.clone();
        }
        let all = self.project_skills();
        let nearness =
            |folder: &PathBuf| folder.iter().zip(path).take_while(|(a, b)| a == b).count();
        let folder =
            all.filter(|it| skill_name(it) == name || it.ends_with(&name)).max_by_key(nearness);
        Skill { name: folder.as_deref().map(skill_name).or(Some(name)), folder }
    }

    /// The skill that `--skill` names, or else the one that holds the file, or else the project's
    /// only skill with that name. With no name, any skill matches.
    fn find_skill(&self, path: &Path, name: Option<String>) -> Skill {
        let given = self.skill.as_ref().map(|skill| self.suite.root.join(skill));
        let is_skill = |folder: &&Path| folder.join(SKILL_FILE).is_file();
        let holder = || path.ancestors().skip(1).take(3).find(is_skill).map(Into::into);
        let has_name = |it: &PathBuf| name.as_ref().is_none_or(|name| *name == skill_name(it));
        let in_project = || self.project_skills().filter(has_name).exactly_one().ok();
        let folder = given.or_else(holder).or_else(in_project);
        Skill { name: folder.as_deref().map(skill_name).or(name), folder }
    }

    fn project_skills(&self) -> impl Iterator<Item = PathBuf> {
        let Suite { root, config, .. } = self.suite;
        skill_folders(root, config).into_iter().map(|folder| root.join(folder))
    }
}

fn skill_check(name: &str, is_wanted: bool) -> Json {
    if is_wanted { json!({"skill-used": name}) } else { json!({"skill-not-used": name}) }
}

fn eval(draft: &mut ImportedScenario, fields: &mut Fields, skill: &Skill, path: &Path) {
    draft.set("title", fields.first_text(&["name", "eval_name"]));
    for file in fields.list("files") {
        let bases = skill.folder.as_deref().into_iter().chain(path.ancestors().skip(1).take(2));
        match text(&file).and_then(|name| input_files(&name, bases)) {
            Some(files) => draft.fixture.extend(files),
            None => draft.leave_out_essential(format!(
                "the file {file}, which is not in the skill's folder"
            )),
        }
    }
    for item in EXPECTATIONS.iter().flat_map(|key| fields.list(key)) {
        let mut parts = Fields::of(item);
        if let Some(criterion) = parts.first_text(&["value", "text", "description"]) {
            draft.push("judge", criterion);
        }
        draft.left_out.extend(parts.rest().map(|rest| format!("of an expectation, {rest}")));
    }
    if let Some(truth) = fields.text("ground_truth") {
        draft.push("judge", format!("The agent's work agrees with this: {truth}"));
    }
    // `expected_output` is written for a person, so it is graded only if there is no other
    // criterion.
    if !draft.has("judge") {
        draft.set("judge", fields.text("expected_output").map(|expected| vec![expected]));
    } else if !draft.has("title") {
        draft.set("title", fields.text("expected_output"));
    }
    for trap in ["trap", "traps"].map(|key| fields.texts(key)).concat() {
        draft.push("judge", json!({"trap": trap}));
    }
}

/// A file, or all those in a folder, under the first base that has it.
fn input_files<'a>(
    name: &str,
    mut bases: impl Iterator<Item = &'a Path>,
) -> Option<Vec<(String, PathBuf)>> {
    let name = normalise(name).ok().filter(|name| !name.is_empty())?;
    let base = bases.find(|base| base.join(&name).exists())?.canonicalize().ok()?;
    let mut mistakes = Diagnostics::default();
    let names = if base.join(&name).is_dir() {
        files_below(&base, &name, &[], &mut mistakes)
    } else {
        vec![name]
    };
    let inside = |name: String| {
        real_path_inside(&base, &name).filter(|real| real.is_file()).map(|real| (name, real))
    };
    mistakes.into_result(names).ok()?.into_iter().map(inside).collect()
}
