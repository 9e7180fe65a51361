//! The `eval.yaml` of the .NET skill validator.

use std::path::Path;

use redfirst_core::model::LenientJson;
use redfirst_core::suite::paths::names_in;

use super::Drafts;
use crate::scaffold::import::checks::{
    Converted, Dialect, Reading, UNKNOWN_TYPE, limit, replied, required, tools,
};
use crate::scaffold::import::fields::Fields;
use crate::scaffold::import::importer::Importer;

impl Importer<'_> {
    pub fn dotnet(&self, path: &Path, mut file: Fields) -> Drafts {
        let (folder, skill) = (path.parent().unwrap_or(path), self.skill_of(path, None));
        let mut drafts = Vec::new();
        for mut case in file.list("scenarios").into_iter().map(Fields::of) {
            let Some(prompt) = case.text("prompt") else { continue };
            let mut draft = self.draft(path, &skill, &case.text("name").unwrap_or_default());
            draft.set("when", prompt);
            draft.time_out(case.number("timeout"));
            draft.set("max-requests", case.number("max_turns"));
            case.flatten("setup");
            if case.flag("copy_test_files") == Some(true) {
                let beside = names_in(folder).unwrap_or_default().into_iter();
                beside
                    .filter(|it| !path.ends_with(it))
                    .for_each(|it| draft.copy(&[folder], &it, &it));
            }
            for input in case.list("files") {
                let bases = [skill.folder.as_deref().unwrap_or(folder), folder];
                match input["content"].as_str() {
                    Some(content) => draft.write(input["path"].text(), content),
                    None => draft.copy(&bases, input["source"].text(), input["path"].text()),
                }
            }
            case.texts("commands").into_iter().for_each(|it| draft.push("steps", it));
            if let Some(is_wanted) = case.flag("expect_activation") {
                draft.expect_trigger(&skill, is_wanted)?;
            }
            case.list("assertions")
                .into_iter()
                .for_each(|it| draft.grader(Fields::of(it), convert));
            draft.extend(tools("tool-used", case.texts("expect_tools")));
            draft.extend(tools("tool-not-used", case.texts("reject_tools")));
            draft.extend(limit(&mut case, "max_tokens", "tokens"));
            case.texts("rubric").into_iter().for_each(|prose| draft.push("judge", prose));
            draft.finish(case);
            drafts.push(draft);
        }
        Ok(drafts)
    }
}

fn convert(kind: &str, fields: &mut Fields) -> Converted {
    let (is_wanted, output) = (!kind.contains("_not_"), Reading::last_reply().any_case());
    Ok(match &*kind.replace("_not_", "_") {
        "output_matches" => {
            output.matches(vec![required(fields, &["pattern"])?], Dialect::Go, is_wanted)?
        }
        "output_contains" => output.has(vec![required(fields, &["value"])?], is_wanted),
        "file_exists" => Reading::file(&required(fields, &["path"])?).exists(is_wanted),
        "file_contains" => Reading::file(&required(fields, &["path"])?)
            .has(vec![required(fields, &["value"])?], is_wanted),
        "exit_success" => replied(),
        _ => return Err(UNKNOWN_TYPE.into()),
    })
}
