//! Which skill a file of evals is about.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::suite::paths::SKILL_FILE;
use redfirst_core::suite::skill_name;
use serde_json::json;

use super::draft::ImportedScenario;
use super::importer::Importer;

#[derive(Clone, Default)]
pub struct Skill {
    pub name: Option<String>,
    /// Where its files are, in the project or not.
    pub folder: Option<PathBuf>,
}

impl Skill {
    pub fn at(folder: &Path) -> Self {
        Self { name: Some(skill_name(folder)), folder: Some(folder.into()) }
    }
}

pub fn is_plugin(folder: &Path) -> bool {
    [".claude-plugin/plugin.json", "plugin.json"].iter().any(|it| folder.join(it).is_file())
}

pub fn is_skill(folder: &Path) -> bool {
    folder.join(SKILL_FILE).is_file()
}

impl Importer<'_> {
    /// Of the project's skills that have this name, the nearest to the file.
    pub fn skill_called(&self, name: &str, path: &Path) -> Option<Skill> {
        let own = name.rsplit(':').next().unwrap_or(name);
        let nearness =
            |it: &&Skill| it.folder.iter().flatten().zip(path).take_while(|(a, b)| a == b).count();
        let is_called = |it: &&Skill| {
            it.name.as_deref() == Some(own)
                || it.folder.as_ref().is_some_and(|it| it.ends_with(own))
        };
        self.project_skills().iter().filter(is_called).max_by_key(nearness).cloned()
    }

    /// The skill that `--skill` names; or else the one that the file names, is named after or sits
    /// in; or else the project's only one.
    pub fn skill_of(&self, path: &Path, name: Option<String>) -> Skill {
        if let Some(given) = &self.skill {
            return Skill::at(&self.suite.root.join(given));
        }
        let holder = path.ancestors().skip(1).take(5).find(|it| is_skill(it)).map(Skill::at);
        if holder.as_ref().is_some_and(|it| name.is_some() && it.name == name) {
            return holder.unwrap_or_default();
        }
        let top = holder.as_ref().and_then(|it| it.folder.as_deref()).unwrap_or(&self.suite.root);
        let inside = path.strip_prefix(top).unwrap_or(path).iter().rev().take(3);
        let by_path = inside.filter_map(|it| it.to_str()).flat_map(|part| {
            let stem = part.split('.').next().unwrap_or(part);
            let is_label =
                |word: &&str| ["eval", "trigger", "test"].iter().any(|it| word.starts_with(it));
            [stem.to_owned(), stem.split(['-', '_']).filter(|it| !is_label(it)).join("-")]
        });
        // Inside a skill's own folder, a file may be named after a sibling that it is compared with.
        let by_path = by_path.filter(|it| !it.is_empty() && *top == self.suite.root);
        let called =
            name.iter().cloned().chain(by_path).find_map(|it| self.skill_called(&it, path));
        let only =
            || self.project_skills().iter().exactly_one().ok().filter(|_| name.is_none()).cloned();
        called.or(holder).or_else(only).unwrap_or(Skill { name, folder: None })
    }

    /// Starts a scenario that loads the skill or, if that is unknown, the plugin or the skills that the file is with.
    pub fn draft(&self, path: &Path, skill: &Skill, id: &str) -> ImportedScenario {
        let plugin =
            || path.ancestors().find(|it| is_plugin(it)).and_then(|it| self.in_project(it));
        let siblings = || {
            let is_home = |home: &PathBuf| {
                self.project_skills()
                    .iter()
                    .any(|it| it.folder.as_deref().and_then(Path::parent) == Some(home))
            };
            self.in_project(&path.ancestors().map(|it| it.join("skills")).find(is_home)?)
        };
        let prefix = skill.name.as_deref().unwrap_or("eval");
        let mut draft = ImportedScenario::new(&format!("{prefix}-{id}"), self.place(path));
        if let Some(folder) = skill.folder.as_ref().and_then(|it| self.in_project(it)) {
            draft.set("skills", folder);
        } else if let Some(folder) = plugin() {
            draft.set("plugins", folder);
        } else if let Some(folder) = siblings().filter(|_| skill.name.is_none()) {
            draft.set("skills", folder);
        } else {
            draft.leave_out_essential(
                "the skill, which is not in the project: copy it in and add `skills`",
            );
        }
        draft
    }
}

impl ImportedScenario {
    /// Once the skill has fired the answer is known, so the rest of the trial is not paid for.
    pub fn expect_trigger(&mut self, skill: &Skill, is_wanted: bool) -> Result<(), Diagnostic> {
        let name = skill.name.as_ref().ok_or_else(|| {
            mistake!("this trigger set does not say which skill it is for")
                .at(&self.from)
                .remedy("name it with `--skill FOLDER`")
        })?;
        self.set("class", if is_wanted { "positive" } else { "negative" });
        self.push(
            "checks",
            json!({ (if is_wanted { "skill-used" } else { "skill-not-used" }): name }),
        );
        self.stops_on_skill = Some(name.clone());
        Ok(())
    }
}
