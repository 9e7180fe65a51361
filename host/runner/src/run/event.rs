//! What a run tells its observer while it works. The result itself is the stored run.

use redfirst_core::evidence::{StoredRun, TrialRecord};
use redfirst_core::model::TrialId;

#[derive(Clone, Copy)]
pub enum RunEvent<'a> {
    /// `pending` trials are about to be done; a resumed run's ledger holds the others. For a study it
    /// is the likely number.
    Started {
        run: &'a StoredRun,
        pending: usize,
    },
    /// A message about something other than a trial, such as calibration or a retry.
    Notice(&'a str),
    TrialStarted(&'a TrialId),
    /// The trial is in the run's ledger.
    TrialFinished {
        run: &'a StoredRun,
        trial: &'a TrialRecord,
    },
    /// No more events follow for this run.
    Ended,
}

pub trait Observer: Send {
    fn observe(&mut self, event: RunEvent<'_>);
}
