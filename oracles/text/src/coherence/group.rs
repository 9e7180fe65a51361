//! Several selections that one check reads together.

use redfirst_oracle::select::{Excerpt, Moment, Reading, Selection};
use redfirst_oracle::{Damage, Evidence, Finding, Plan, Result};

pub struct Group {
    pub selections: Vec<Selection>,
    pub reading: Reading,
}

impl Group {
    pub fn plan(&self) -> Result<Plan, String> {
        if self.selections.is_empty() {
            return Err("`of`: the list is empty, so nothing would be checked".into());
        }
        let mut plan = Plan::default();
        for (selection, number) in self.selections.iter().zip(1..) {
            let own =
                selection.plan().map_err(|error| format!("`of`: in item {number}, {error}"))?;
            plan.last_turn = plan.last_turn.max(own.last_turn);
            plan.paths.extend(own.paths);
            plan = own.traits.into_iter().fold(plan, Plan::with);
        }
        Ok(plan)
    }

    pub fn check(
        &self,
        evidence: &dyn Evidence,
        judge: &dyn Fn(&[Vec<Excerpt>]) -> Result<Finding>,
    ) -> Result<Finding> {
        self.branch().check(evidence, &|branch| judge(&self.read(evidence, branch)?))
    }

    pub fn damage(
        &self,
        evidence: &dyn Evidence,
        propose: &dyn Fn(&[Vec<Excerpt>]) -> Vec<Damage>,
    ) -> Result<Vec<Damage>> {
        self.branch().damage(evidence, &|branch| Ok(propose(&self.read(evidence, branch)?)))
    }

    /// Every selection on a `new-branch` reads the same branch.
    fn branch(&self) -> Moment {
        let mut moments = self.selections.iter().map(|selection| &selection.files.moment);
        moments.find(|moment| moment.is_new_branch()).cloned().unwrap_or_default()
    }

    fn read(&self, evidence: &dyn Evidence, branch: &str) -> Result<Vec<Vec<Excerpt>>> {
        let read = |selection: &Selection| {
            let moment = &selection.files.moment;
            if moment.is_new_branch() || !selection.reads_files() {
                return selection.read(evidence, branch, self.reading);
            }
            selection.read(evidence, &moment.snapshots(evidence)?[0], self.reading)
        };
        self.selections.iter().map(read).collect()
    }
}
