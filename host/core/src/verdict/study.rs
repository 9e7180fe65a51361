//! The result of an `ab` or `cover` run, which replaces its scenarios' verdicts.

use super::{AbSummary, AbVerdict, CoverSummary, CoverVerdict, Verdict};
use crate::evidence::{Ledger, Manifest, StudyDesign};

#[derive(Clone, Debug, PartialEq)]
pub enum StudySummary {
    Ab(Box<AbSummary>),
    Cover(CoverSummary),
}

impl StudySummary {
    pub(super) fn of(manifest: &Manifest, ledger: &Ledger) -> Option<Self> {
        Some(match &manifest.study.as_ref()?.design {
            StudyDesign::Ab(design) => Self::Ab(AbSummary::of(manifest, design, ledger)?.into()),
            StudyDesign::Cover(book) => Self::Cover(CoverSummary::of(manifest, book, ledger)),
        })
    }

    /// Its own verdict, such as `better` or `short`.
    pub fn verdict_name(&self) -> String {
        match self {
            Self::Ab(ab) => ab.verdict.to_string(),
            Self::Cover(cover) => cover.verdict.to_string(),
        }
    }

    /// The verdict that decides its exit code and colour.
    pub fn gate(&self) -> Verdict {
        match self {
            Self::Ab(ab) => match ab.verdict {
                AbVerdict::Worse => Verdict::Red,
                AbVerdict::Better | AbVerdict::Same => Verdict::Green,
                AbVerdict::Undecided => Verdict::Undecided,
            },
            Self::Cover(cover) => match cover.verdict {
                CoverVerdict::Covered => Verdict::Green,
                CoverVerdict::Short => Verdict::Red,
                CoverVerdict::Undecided => Verdict::Undecided,
            },
        }
    }
}
