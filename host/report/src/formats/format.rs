//! The formats that a stored run can be written in.

use std::path::Path;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::{RunKind, Runs};
use redfirst_core::verdict::StudySummary;

use super::{atif, json, junit, markdown};
use crate::json_text::to_text;
use crate::{RunView, html, study, terminal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The summary that `run` ends with
    Text,
    /// The document that `run --json` prints
    Json,
    /// JUnit XML, with a test case for each scenario
    Junit,
    /// For a pull request or a step summary
    #[value(alias = "md")]
    Markdown,
    /// One page that holds every trial and works offline
    Html,
    /// The rules of a `cover` run, for editors and Codecov
    Lcov,
    /// A JSON array of ATIF 1.8 trajectories, one for each trial; a file for each with `--out FOLDER/`
    Atif,
}

impl Format {
    pub fn from_extension(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "txt" => Some(Self::Text),
            "json" => Some(Self::Json),
            "xml" => Some(Self::Junit),
            "md" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            "lcov" | "info" => Some(Self::Lcov),
            _ => None,
        }
    }

    pub fn require_support_for(self, kind: RunKind) -> Result<(), Diagnostic> {
        if self == Self::Lcov && kind != RunKind::Cover { Err(not_coverage()) } else { Ok(()) }
    }

    /// Only the `Text` format contains terminal styles.
    pub fn render(self, view: &RunView, runs: &Runs) -> Result<String, Diagnostic> {
        let RunView { run, summary, .. } = view;
        let failed = |error: &dyn std::fmt::Display| {
            mistake!("cannot report on the run in {}: {error}", run.dir.display())
        };
        match self {
            Self::Text => Ok(match (&view.proof, Some(&*run.manifest.id)) {
                (Some(proof), id) => terminal::proof::text(run, summary, proof, id),
                (None, id) => terminal::summary::text(run, summary, id),
            }),
            Self::Json => Ok(to_text(&json::document(run, summary))),
            Self::Junit => junit::render(view).map_err(|error| failed(&error)),
            Self::Markdown => Ok(markdown::render(view, &view.control_runs(runs)?)),
            Self::Html => {
                html::render(view, &view.control_runs(runs)?).map_err(|error| failed(&error))
            }
            Self::Lcov => match &summary.study {
                Some(StudySummary::Cover(cover)) => Ok(study::lcov(cover)),
                _ => Err(not_coverage()),
            },
            Self::Atif => atif::render(view).map_err(|error| failed(&error)),
        }
    }
}

fn not_coverage() -> Diagnostic {
    mistake!("only a run of `cover` can be written as LCOV")
        .remedy("run `redfirst cover --out FILE.lcov`")
}
