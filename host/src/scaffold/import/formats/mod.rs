//! The formats that `import` reads. Many share a file name, so each is known by its keys.

mod dotnet;
mod grader;
mod mocks;
mod plugin_eval;
mod promptfoo;
mod skill_evals;
mod skill_up;
mod tessl;
mod vally;
mod waza;

use std::path::Path;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use serde_json::Value as Json;

use super::draft::ImportedScenario;
use super::fields::Fields;
use super::importer::Importer;

/// Empty if the file holds no tests.
pub type Drafts = Result<Vec<ImportedScenario>, Diagnostic>;

/// Formats that are known and not read: a file's name or two of its keys, and what to call it.
const OTHERS: [(&[&str], &str); 3] = [
    (&["task.toml"], "a Harbor task, which needs its own container"),
    (&["judges", "dataset"], "an agent-eval-harness suite, whose judges are Python"),
    (&["skill-sets.yaml"], "a dbt skill eval"),
];

impl Importer<'_> {
    pub fn file(&self, path: &Path) -> Drafts {
        let folder = path.parent().unwrap_or(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if matches!(&*name, "case.yaml" | "prompt.md") {
            return Ok(vec![self.plugin_case(folder)?]);
        }
        if matches!(&*name, "criteria.json" | "task.md") && folder.join("task.md").is_file() {
            return self.tessl(folder);
        }
        let document = if name.ends_with(".toml") { Json::Null } else { self.document(path)? };
        let has =
            |keys: &[&str]| keys.iter().all(|key| document.get(key).is_some() || *key == name);
        if let Some((_, format)) = OTHERS.iter().find(|it| has(it.0)) {
            let mistake = mistake!("it is {format}; `import` does not read that format");
            return Err(mistake.at(&self.place(path)).remedy("write its scenarios by hand"));
        }
        let read = if has(&["stimuli"]) {
            Self::vally
        } else if has(&["tasks", "skill"]) || has(&["tasks", "config"]) {
            Self::waza
        } else if has(&["engine", "cases"]) {
            Self::skill_up
        } else if has(&["providers", "tests"]) {
            Self::promptfoo
        } else if has(&["scenarios"]) && !name.ends_with(".json") {
            Self::dotnet
        } else {
            return self.skill_evals(path, document);
        };
        read(self, path, Fields::of(document))
    }
}
