//! One trial to make or to grade again, and the doing of it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use itertools::Either;
use redfirst_core::evidence::{Blobs, Ledger, TrialRecord};
use redfirst_core::model::{TrialId, fault};

use crate::assess::{Assessor, Grading, examine, meets_stop, redact_findings};
use crate::plan::Planned;
use crate::trial::{Agents, Attempt, Share};

pub struct Job<'a> {
    /// Owned if a study made the cell up as it went.
    pub planned: Either<&'a Planned, Box<Planned>>,
    pub number: u32,
    pub source: Source<'a>,
    pub(super) retries: u8,
}

/// Where a job's evidence comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    New(&'a Agents<'a>),
    /// A trial on record, and the store that holds it.
    Stored(&'a TrialRecord, &'a Arc<Blobs>),
}

/// Called before each trial starts, with all that have ended and those that are running. It may
/// add jobs or take them away. The run ends when none is left and none is running.
pub type Chooser<'a> = Box<dyn FnMut(&Ledger, &[TrialId], &mut VecDeque<Job<'a>>) + Send + 'a>;

pub struct Done {
    pub record: TrialRecord,
    /// Whether the agent said or did anything, after which a retry would be a second chance.
    pub has_acted: bool,
}

impl<'a> Job<'a> {
    pub fn new(planned: &'a Planned, number: u32, source: Source<'a>) -> Self {
        Self { planned: Either::Left(planned), number, source, retries: 0 }
    }

    pub fn id(&self) -> TrialId {
        self.planned.cell.trial(self.number)
    }

    pub fn stored(&self) -> Option<&'a TrialRecord> {
        match self.source {
            Source::New(_) => None,
            Source::Stored(old, _) => Some(old),
        }
    }

    pub(super) fn perform(
        &self,
        assessor: &Assessor<'_>,
        share: Share,
        is_capped: bool,
        blobs: &Arc<Blobs>,
    ) -> Done {
        let (planned, number, workspaces) = (&*self.planned, self.number, &assessor.workspaces);
        let site = workspaces.of(planned);
        let allowance = share.usd().filter(|_| is_capped);
        let grading = Grading { assessor, planned, number, blobs, allowance };
        let (began, mut has_acted) = (Instant::now(), true);
        let made = catch_unwind(AssertUnwindSafe(|| match self.source {
            Source::Stored(old, from) => grading.regrade(old, from),
            Source::New(_) if planned.scenario.is_static() => grading.check_in_place(),
            Source::New(agents) => {
                let meets_stop = &|capture| meets_stop(site, blobs, capture);
                let attempt = Attempt { site, agents, number, share, blobs, meets_stop };
                let (capture, commands) =
                    attempt.make(|slot, capture| examine(site, slot, capture, blobs));
                has_acted = capture.transcript.has_acted();
                let spent = attempt.charge(&capture.transcript);
                Ok(grading.conclude(capture, commands, spent))
            }
        }));
        let fault = |_| Err(fault!(Harness, "a fault in redfirst itself ended the trial"));
        let mut record = made.unwrap_or_else(fault).unwrap_or_else(|error| grading.broken(error));
        redact_findings(&workspaces.redactor, &mut record);
        record.millis = self.stored().map_or(began.elapsed().as_millis() as u64, |old| old.millis);
        Done { record, has_acted }
    }
}
