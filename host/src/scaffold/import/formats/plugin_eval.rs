//! A `claude plugin eval` case: `case.yaml`, `prompt.md` with `graders/*.md`, or both.

use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::shell::quoted;
use redfirst_core::suite::keys::tool_list;
use redfirst_core::suite::paths::names_in;
use serde_json::{Value as Json, json};

use super::grader;
use crate::scaffold::import::draft::ImportedScenario;
use crate::scaffold::import::fields::Fields;
use crate::scaffold::import::importer::{Importer, real_path_inside};
use crate::scaffold::import::subject::{self, is_plugin};

const NOT_OFFERED: [&str; 7] = [
    "NotebookRead",
    "AskUserQuestion",
    "TodoWrite",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
];

impl Importer<'_> {
    pub fn plugin_case(&self, folder: &Path) -> Result<ImportedScenario, Diagnostic> {
        let mut fields = self.case_fields(folder)?;
        let name = fields
            .text("name")
            .unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into());
        let mut draft = ImportedScenario::new(&name, self.place(folder));
        fields.remove("schema_version");
        draft.set("title", fields.first_text(&["description", "expected_outcome"]));
        fields.texts("tags").into_iter().for_each(|tag| draft.push("tags", tag));
        let plugins = self.subject(&mut draft, &mut fields, folder);
        self.mocks(&mut draft, folder, &plugins)?;
        execution(&mut draft, &mut fields);
        self.scaffold(&mut draft, &mut fields, folder);
        for name in fields.texts("add_dirs") {
            draft.copy(&[folder], &name, &name);
        }
        for key in ["scaffold_script", "history_file", "append_system_prompt"] {
            if let Some(value) =
                fields.remove(key).filter(|value| !value.is_null() && *value != json!([]))
            {
                draft.leave_out_essential(format!("`{key}`: {value}"));
            }
        }
        draft.set("when", fields.text("prompt"));
        for item in fields.list("graders") {
            grader::convert(&mut draft, Fields::of(item));
        }
        let graders = folder.join("graders");
        for name in names_in(&graders).unwrap_or_default() {
            let Some(stem) = name.strip_suffix(".md") else {
                draft.lose(format!("graders/{name}, which is not a .md file"));
                continue;
            };
            let (mut grader, body) = self.markdown(&graders.join(&name))?;
            grader.0.entry("name").or_insert(stem.into());
            grader.0.insert("body".into(), body.into());
            grader::convert(&mut draft, grader);
        }
        draft.finish(fields);
        Ok(draft)
    }

    /// The case's fields in one flat map, as in `prompt.md`, whose keys override those of
    /// `case.yaml`.
    fn case_fields(&self, folder: &Path) -> Result<Fields, Diagnostic> {
        let (case, prompt) = (folder.join("case.yaml"), folder.join("prompt.md"));
        let mut fields =
            if case.is_file() { self.yaml(&case, &self.read(&case)?)? } else { Fields::default() };
        fields.flatten("execution");
        fields.flatten("context");
        if prompt.is_file() {
            let (front, body) = self.markdown(&prompt)?;
            fields.0.extend(front.0);
            fields.0.extend((!body.is_empty()).then(|| ("prompt".into(), body.into())));
        }
        Ok(fields)
    }

    /// Sets the skills and plugins under test, and returns their folders.
    fn subject(
        &self,
        draft: &mut ImportedScenario,
        fields: &mut Fields,
        case: &Path,
    ) -> Vec<PathBuf> {
        let is_skill = |folder: &Path| subject::is_skill(folder) && !is_plugin(folder);
        let mut folders: Vec<_> =
            fields.texts("plugins").iter().map(|path| case.join(path)).collect();
        if folders.is_empty() {
            let holder = case.ancestors().find(|folder| is_plugin(folder) || is_skill(folder));
            folders.extend(holder.map(Into::into));
        }
        for folder in &folders {
            match self.in_project(folder) {
                Some(path) => draft.push(if is_skill(folder) { "skills" } else { "plugins" }, path),
                None => draft.leave_out_essential(
                    "a plugin that is not in the project: copy it in and add `plugins`",
                ),
            }
        }
        match &self.skill {
            Some(skill) => draft.push("skills", skill.as_str()),
            None if folders.is_empty() => {
                draft.leave_out("the plugin under test, since none was found: add `plugins`")
            }
            None => {}
        }
        folders.iter().flat_map(|folder| folder.canonicalize()).collect()
    }

    /// Steps cannot read the project, so the script is written into the scenario.
    fn scaffold(&self, draft: &mut ImportedScenario, fields: &mut Fields, case: &Path) {
        let script = |name: &Json| {
            let path = real_path_inside(case, name.as_str()?)?;
            let needs_its_folder =
                |text: &String| ["$0", "${0", "BASH_SOURCE"].iter().any(|sign| text.contains(sign));
            self.read(&path).ok().filter(|text| !needs_its_folder(text))
        };
        if let Some(script) = fields.take("scaffold_script", script) {
            // Such a script expects an empty folder, and often runs `git init` itself.
            draft.set("git", false);
            let run = format!("bash -c {}", quoted(&script));
            draft.push("steps", json!({"name": "scaffold", "run": run}));
        }
    }
}

fn execution(draft: &mut ImportedScenario, fields: &mut Fields) {
    draft.set("trials", fields.number("runs"));
    draft.set("model", fields.text("model"));
    draft.time_out(fields.number("timeout_seconds"));
    draft.set("max-requests", fields.number("max_turns"));
    let has_entries = |env: &Json| env.as_object().is_some_and(|env| !env.is_empty());
    draft.set("env", fields.remove("env").filter(has_entries));
    let mut tools = Vec::new();
    for tool in tool_list(fields.texts("allowed_tools")) {
        let name = tool.split('(').next().unwrap_or_default().trim_end().to_owned();
        if name != tool {
            draft.leave_out(format!("the restriction in `{tool}`: the agent gets all of {name}"));
        }
        if NOT_OFFERED.contains(&&*name) {
            draft.leave_out(format!(
                "the tool {name}, which Claude Code does not offer in every session"
            ));
        } else if !tools.contains(&name) {
            tools.push(name);
        }
    }
    draft.set("tools", tools);
}
