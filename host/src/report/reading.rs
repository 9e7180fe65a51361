//! A stored run together with its verdicts.

use crate::diagnostic::Diagnostic;
use crate::evidence::{Runs, StoredRun};
use crate::verdict::Summary;

pub struct Reading {
    pub run: StoredRun,
    pub summary: Summary,
}

impl Reading {
    pub fn of(run: StoredRun) -> Self {
        Self { summary: Summary::of(&run.manifest, &run.ledger), run }
    }

    /// The controls that were run against this run, oldest first.
    pub fn arms(&self, runs: &Runs) -> Result<Vec<Self>, Diagnostic> {
        let arms = runs.newest_first().filter(|(_, manifest)| {
            let baseline = manifest.control.as_ref().and_then(|arm| arm.baseline.as_ref());
            baseline == Some(&self.run.manifest.id)
        });
        let dirs: Vec<_> = arms.map(|(dir, _)| dir).collect();
        dirs.iter().rev().map(|dir| StoredRun::open(dir).map(Self::of)).collect()
    }

    /// What was altered, if this is a control.
    pub(super) fn control(&self) -> Option<&str> {
        self.run.manifest.control.as_ref().map(|arm| arm.label.as_str())
    }
}
