//! The result of an `ab` or `cover` run, which replaces its scenarios' verdicts.

use super::{AbSummary, CoverSummary, Verdict};
use crate::evidence::{Design, Ledger, Manifest};

#[derive(Clone, Debug, PartialEq)]
pub enum StudySummary {
    Ab(Box<AbSummary>),
    Cover(CoverSummary),
}

impl StudySummary {
    pub(super) fn of(manifest: &Manifest, ledger: &Ledger) -> Option<Self> {
        Some(match &manifest.study.as_ref()?.design {
            Design::Ab(question) => Self::Ab(AbSummary::of(manifest, question, ledger)?.into()),
            Design::Cover(book) => Self::Cover(CoverSummary::of(manifest, book, ledger)),
        })
    }

    /// Its own verdict, such as `better` or `short`.
    pub fn word(&self) -> String {
        match self {
            Self::Ab(ab) => ab.verdict.to_string(),
            Self::Cover(cover) => cover.verdict.to_string(),
        }
    }

    /// The verdict that decides its exit code and colour.
    pub fn gate(&self) -> Verdict {
        match self {
            Self::Ab(ab) => ab.gate(),
            Self::Cover(cover) => cover.gate(),
        }
    }
}
