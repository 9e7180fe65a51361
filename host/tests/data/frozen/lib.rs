//! The source of frozen.wasm, for the reader. That file is never rebuilt: it stands for every
//! plugin that was built against version 1.0 of the interface, and must keep working.

use redfirst_oracle::{
    Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait, export_oracles,
};

export_oracles!(Survey);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Survey {
    /// A file that must exist.
    file: String,
    /// A project file to read too.
    golden: Option<String>,
}

impl Oracle for Survey {
    const NAME: &str = "survey";
    const SUMMARY: &str = "Calls every function of the evidence, and passes if the file exists.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        if self.file.is_empty() {
            return Err("`file`: it is empty".into());
        }
        let project_files = self.golden.iter().cloned().collect();
        Ok(Plan { project_files, traits: vec![Trait::NeedsAgent], ..Plan::default() })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let text = evidence.read_text("after", &self.file);
        let entries = evidence.list_files("after", "").unwrap_or_default();
        let entries: Vec<_> = entries.iter().map(|it| (&it.path, it.kind, it.size)).collect();
        let message = format!(
            "text {text:?}; golden {:?}; files {entries:?}; changed {:?}; turns {}; replies {:?}; trial {:?}",
            self.golden.as_ref().and_then(|path| evidence.read_text("project", path)),
            evidence.changed_paths("before", "after"),
            evidence.turn_count(),
            evidence.replies(1),
            evidence.trial().ok().map(|trial| trial.number),
        );
        Ok(Finding::new(text.is_some(), message).path(&self.file).line(1))
    }

    fn damage(&self, _: &dyn Evidence) -> Result<Vec<Damage>> {
        Ok(vec![Damage::new("removed the file", [Edit::remove("after", &self.file)])])
    }
}
