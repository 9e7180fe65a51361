//! Which broken bans the agent could not have mended, had its trial gone on.
//!
//! An oracle marks a failure as `lasting` when it found too much of something. The methods here keep
//! that mark only for what has been said or pushed, and for a turn that is over.

use regex_syntax::hir::Look;

use super::{Case, Moment, Pattern, Replies, Selection, Stream};
use crate::{Evidence, Finding, Result, Stop};

impl Pattern {
    /// Whether a match in this text is still one when more text follows.
    pub fn outlasts(&self, text: &str) -> bool {
        !text.is_empty() && !self.needs_end()
    }

    fn needs_end(&self) -> bool {
        self.hir.properties().look_set().contains(Look::End)
    }
}

impl Moment {
    fn is_over(&self, evidence: &dyn Evidence) -> bool {
        self.turn.is_some_and(|turn| turn < evidence.turn_count())
    }

    fn is_on_origin(&self) -> bool {
        self.at.as_deref().is_some_and(|at| at.starts_with("origin/"))
    }

    /// As [`check`](Self::check), for a check whose every failure is a change that the agent made.
    pub fn check_invariant(
        &self,
        evidence: &dyn Evidence,
        check: &dyn Fn(&str) -> Result<Finding>,
    ) -> Result<Finding> {
        let finding = Stop::settle(self.check(evidence, check))?;
        Ok(finding.lasting(self.is_over(evidence) || self.is_on_origin()))
    }

    /// As [`check`](Self::check), for a check that marks an excess as `lasting`.
    pub fn check_ceiling(
        &self,
        evidence: &dyn Evidence,
        check: &dyn Fn(&str) -> Result<Finding>,
    ) -> Result<Finding> {
        // To remove what was on origin from the start is work still to do.
        let was_pushed = |at: &str| {
            let before = Self::baseline(evidence, at, None).and_then(|before| check(&before));
            Stop::settle(before).is_ok_and(|finding| !finding.details.lasting)
        };
        self.check(evidence, &|at| {
            let finding = Stop::settle(check(at))?;
            let is_lasting = finding.details.lasting
                && (self.is_over(evidence) || self.is_on_origin() && was_pushed(at));
            Ok(finding.lasting(is_lasting))
        })
    }
}

impl Selection {
    /// As [`check_at`](Self::check_at), for a judge that marks an excess as `lasting`.
    pub fn check_ceiling(
        &self,
        evidence: &dyn Evidence,
        judge: &dyn Fn(&str) -> Result<Finding>,
    ) -> Result<Finding> {
        let moment = &self.files.moment;
        if self.reads_files() {
            return moment.check_ceiling(evidence, judge);
        }
        let finding = Stop::settle(judge(""))?;
        let is_lasting = finding.details.lasting && (moment.is_over(evidence) || self.only_grows());
        Ok(finding.lasting(is_lasting))
    }

    /// A later message replaces the last one, and stderr may hold the report of the outage itself.
    fn only_grows(&self) -> bool {
        let needs_end = |regex: &String| {
            Pattern::regex("capture", regex, Case::Exact).is_ok_and(|it| it.needs_end())
        };
        (self.reply, self.stream) == (Replies::All, Stream::Stdout)
            && !self.capture.as_ref().is_some_and(needs_end)
    }
}
