//! One review, from the change to its result. `Review` is serialised as the command's JSON.

use std::collections::BTreeSet;

use redfirst_core::diagnostic::{Diagnostic, Place, mistake};
use redfirst_core::evidence::{FORMAT, Redactor, is_placeholder};
use redfirst_core::suite::CONFIG_FILE;
use serde::Serialize;

use super::pages::Pages;
use crate::judge::{Contradictions, Page, review_cost};
use crate::plan::Changes;
use crate::run::Runner;

#[derive(Default, Serialize)]
pub struct Review {
    format: u32,
    pub status: ReviewStatus,
    /// The commit that the files were compared with.
    pub against: String,
    /// The files with changed lines.
    pub changed: Vec<String>,
    #[serde(flatten)]
    pub found: Contradictions,
    /// The files that did not fit whole.
    pub unread: BTreeSet<String>,
    pub material_bytes: usize,
    pub judge: Option<String>,
    /// Why the judge gave no answer.
    pub error: Option<String>,
    /// The cost of the request, not counting its reply. None if no price is known.
    pub estimate_usd: Option<f64>,
    pub spend_usd: f64,
    #[serde(skip)]
    pages: Vec<Page>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewStatus {
    /// No line of Markdown was added or edited.
    #[default]
    Unchanged,
    /// Not even the changed lines of any one file fit.
    TooLarge,
    /// The judge has yet to be asked.
    DryRun,
    Reviewed,
    Failed,
}

impl Review {
    /// Does everything that comes before asking the judge, and so costs nothing.
    pub fn prepare(runner: &Runner, against: Option<&str>) -> Result<Self, Diagnostic> {
        let suite = &runner.project.suite;
        let judge = suite.config.judge.as_ref().ok_or_else(|| {
            mistake!("a review needs a judge, and none is configured")
                .at(&Place::file(CONFIG_FILE))
                .remedy("add a [judge] table")
        })?;
        let changes = Changes::since(&suite.root, against)?;
        let Pages { shown, changed, unread } = Pages::gather(suite, &changes)?;
        let material_bytes = shown.iter().map(|page| page.material().len()).sum();
        let (status, estimate_usd) = match (changed.is_empty(), shown.is_empty()) {
            (true, _) => (ReviewStatus::Unchanged, Some(0.0)),
            (_, true) => (ReviewStatus::TooLarge, Some(0.0)),
            _ => (ReviewStatus::DryRun, review_cost(judge, material_bytes)),
        };
        Ok(Self {
            format: FORMAT,
            status,
            against: changes.base,
            changed,
            unread,
            material_bytes,
            estimate_usd,
            pages: shown,
            ..Self::default()
        })
    }

    /// Asks the judge, if there is anything to ask. If this fails, no request was sent.
    pub fn ask(&mut self, runner: &Runner) -> Result<(), Diagnostic> {
        let wanted = (self.status == ReviewStatus::DryRun).then(|| runner.judge());
        let Some(judge) = wanted.transpose()?.flatten() else { return Ok(()) };
        let secrets = judge.info.secrets.iter().filter(|(_, value)| !is_placeholder(value));
        let redactor = Redactor::new(secrets.cloned())
            .map_err(|error| mistake!("cannot redact the judge's key: {error}"))?;
        // Each attempt needs enough left to pay for the request itself.
        let allowance = runner.options.max_spend.map(|cap| cap - self.estimate_usd.unwrap_or(0.0));
        let judged = judge.review(&self.pages, allowance);
        (self.judge, self.spend_usd) = (Some(judge.info.description.clone()), judged.cost_usd);
        match judged.result {
            Ok(found) => (self.status, self.found) = (ReviewStatus::Reviewed, found),
            Err(error) => (self.status, self.error) = (ReviewStatus::Failed, Some(error.message)),
        }
        let said = self.found.findings.iter_mut().flat_map(|finding| {
            [&mut finding.why, &mut finding.changed.quotation, &mut finding.contradicts.quotation]
        });
        said.chain(&mut self.error).chain(&mut self.judge).for_each(|it| *it = redactor.text(&*it));
        Ok(())
    }
}
