//! `selection`: the text that a judge's `compare` shows, before and after.

use redfirst_oracle::select::{Excerpt, Moment, Reading, Selection};
use redfirst_oracle::{Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::nothing_to;

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Selector(Selection);

/// Never cut: a judge must see all of it.
fn join(excerpts: &[Excerpt]) -> String {
    match excerpts {
        [only] => only.text().to_owned(),
        _ => (excerpts.iter())
            .map(|it| format!("==> {} <==\n{}\n", it.path().unwrap_or_default(), it.text()))
            .collect(),
    }
}

impl Oracle for Selector {
    const NAME: &str = "selection";
    const SUMMARY: &str = "Gives a judge the selected text as it was before and as it is now.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        self.0.comparison_plan()
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.check_at(evidence, &|at| {
            let baseline = Moment::baseline(evidence, at, self.0.since)?;
            let old = self.0.read(evidence, &baseline, Reading::Clean);
            let old = old.map_err(nothing_to("compare"))?;
            let new = self.0.read(evidence, at, Reading::Clean)?;
            Ok(Finding::pass(self.0.name(&new)).diff(join(&old), join(&new)))
        })
    }
}
