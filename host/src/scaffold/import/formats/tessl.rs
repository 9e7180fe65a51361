//! Tessl: a folder with a `task.md` and a `criteria.json`.

use std::path::Path;

use super::Drafts;
use crate::scaffold::import::fields::Fields;
use crate::scaffold::import::importer::Importer;

impl Importer<'_> {
    /// A task spells out its input files and asks the agent to write them, so it is kept whole.
    pub fn tessl(&self, folder: &Path) -> Drafts {
        let path = folder.join("criteria.json");
        let mut file = Fields::of(self.document(&path)?);
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut draft = self.draft(&path, &self.skill_of(&path, None), &name);
        draft.set("title", file.first_text(&["context", "name"]));
        draft.set("when", self.read(&folder.join("task.md"))?.trim());
        for item in [file.list("checklist"), file.list("criteria")].concat() {
            let mut fields = Fields::of(item.clone());
            match fields.first_text(&["description", "criterion", "value"]) {
                Some(prose) => {
                    draft.criterion(prose, fields.remove("max_score").or(fields.remove("weight")))
                }
                None => draft.lose(format!("the criterion {item}")),
            }
        }
        file.drop(&["type", "total"]);
        draft.finish(file);
        Ok(vec![draft])
    }
}
