//! Evaluates a scenario's checks on one piece of damage. Commands run only if no other check fails.

use std::collections::BTreeSet;

use itertools::Itertools;
use redfirst_core::documents::Git;
use redfirst_core::evidence::{AFTER, EvidenceRead, turn_snapshot};
use redfirst_core::model::{CheckOutcome, TrialError};
use redfirst_core::protocol::Edit;
use redfirst_core::suite::Mutant;

use super::file_damage::FileDamage;
use super::trials::PassingTrials;
use crate::assess::{Assessment, CheckInput, assess};
use crate::plan::PlannedCheck;
use crate::trial::CellRunner;

/// The most damage to try with commands, since each try rebuilds the workspace and runs them all.
const COMMAND_ROUNDS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detection {
    Noticed,
    Unnoticed,
    /// A check ended in an error, or `requires` was unmet. That is neither a failure nor a pass.
    Unknown,
    Untried,
}

/// The first trial that passed, and those of its checks that are able to notice damage.
pub struct DamageTester<'a> {
    cell: CellRunner<'a>,
    input: CheckInput<'a>,
    passes: &'a PassingTrials,
    oracles: Vec<&'a PlannedCheck>,
    /// The checks with commands that pass on the rebuilt workspace. None until that has been tried.
    commands: Option<Vec<&'a PlannedCheck>>,
    rounds_left: usize,
    /// The turns and git refs that checks read.
    snapshots: BTreeSet<String>,
    git: Option<Git>,
}

impl<'a> DamageTester<'a> {
    pub fn new(cell: CellRunner<'a>, passes: &'a PassingTrials) -> Self {
        let input = CheckInput::of(cell.context, cell.planned, passes.first().clone());
        let mut oracles = cell.planned.checks.iter().collect_vec();
        oracles.retain(|check| check.command().is_none() && !check.is_skipped());
        let made = assess(&input, oracles.iter().copied());
        let (mut snapshots, mut git) = (BTreeSet::from([AFTER.to_owned()]), None);
        for read in made.checks.iter().flat_map(|check| &check.reads) {
            match read {
                EvidenceRead::File { at, .. }
                | EvidenceRead::Listing { at, .. }
                | EvidenceRead::Changes { new: at, .. } => {
                    let is_ref = at.starts_with("git:") && !at.contains("@{");
                    snapshots.extend((is_ref || at.starts_with("turn-")).then(|| at.clone()));
                }
                EvidenceRead::Document { name } if name == "git" => {
                    let json = input.evidence.document(name).ok().flatten();
                    git = json.and_then(|json| serde_json::from_str(&json).ok());
                }
                EvidenceRead::Document { .. } | EvidenceRead::Replies { .. } => {}
            }
        }
        let oracles = passing(oracles, &made);
        let (commands, rounds_left) = (None, COMMAND_ROUNDS);
        Self { cell, input, passes, oracles, commands, rounds_left, snapshots, git }
    }

    /// A file that the agent wrote is damaged in each snapshot that has its final text. Any other
    /// file is damaged only in the final state, and makes the work tree dirty.
    pub fn apply(&self, FileDamage { path, text, .. }: &FileDamage) -> CheckInput<'a> {
        let read = |at: &str| self.input.evidence.read_file(at, path).ok();
        let is_agents = self.passes.changed[0].contains(path);
        let snapshots = self.snapshots.iter();
        let snapshots =
            snapshots.filter(|at| *at == AFTER || (is_agents && read(at) == read(AFTER)));
        let last_turn = turn_snapshot(self.input.evidence.turn_count());
        let edits = snapshots.cloned().chain([last_turn]).map(|at| match text.clone() {
            Some(text) => Edit::WriteFile { at, path: path.clone(), text },
            None => Edit::RemoveFile { at, path: path.clone() },
        });
        let mut edits = edits.collect_vec();
        if !is_agents && let Some(mut git) = self.git.clone() {
            git.dirty.push(path.clone());
            edits.push(Edit::SetDocument { name: "git".into(), value: serde_json::json!(git) });
        }
        self.input.damaged(&edits)
    }

    pub fn try_damage(&mut self, damage: &FileDamage) -> Result<Detection, TrialError> {
        let by_oracles = detection(&assess(&self.apply(damage), self.oracles.iter().copied()));
        let cell = self.cell;
        if by_oracles != Detection::Unnoticed || !cell.planned.has_commands() {
            return Ok(by_oracles);
        }
        let under = |files, checks: &[&PlannedCheck]| {
            let mutant = Mutant { files, ..Mutant::default() };
            let input = CheckInput::mutated(cell, self.passes.first(), &mutant);
            input.map(|input| assess(&input, checks.iter().copied()))
        };
        // Without what `ignore` left out, a command may fail whatever is done to the rest.
        if self.commands.is_none() {
            let all = cell.planned.checks.iter().filter(|it| it.command().is_some()).collect_vec();
            let made = under(Default::default(), &all)?;
            self.commands = Some(passing(all, &made));
        }
        match self.commands.as_deref().unwrap_or_default() {
            [] if self.oracles.is_empty() => Ok(Detection::Unknown),
            [] => Ok(by_oracles),
            _ if self.rounds_left == 0 => Ok(Detection::Untried),
            commands => {
                self.rounds_left -= 1;
                let made = under([(damage.path.clone(), damage.text.clone())].into(), commands);
                Ok(made.map_or(Detection::Unknown, |made| detection(&made)))
            }
        }
    }

    /// Names the checks and the judge that might have noticed the damage, but were not asked.
    pub fn unused_checks(&self) -> Option<String> {
        let planned = self.cell.planned;
        let asked = self.oracles.iter().chain(self.commands.iter().flatten());
        let asked: BTreeSet<_> = asked.map(|check| check.position).collect();
        let others = planned.checks.iter().filter(|check| !asked.contains(&check.position));
        let others = others.map(|check| match check.is_skipped() {
            true => format!("the skipped {}", check.name()),
            false => format!("{}, which does not pass on the stored trial", check.name()),
        });
        let judge = (!planned.scenario.judge.is_empty()).then(|| "the judge".to_owned());
        let all = judge.into_iter().chain(others).unique().join(", ");
        (!all.is_empty()).then(|| format!("not asked: {all}"))
    }
}

fn passing<'a>(checks: Vec<&'a PlannedCheck>, made: &Assessment) -> Vec<&'a PlannedCheck> {
    let outcomes = checks.into_iter().zip(made.outcomes());
    outcomes.filter(|(_, outcome)| *outcome == CheckOutcome::Pass).map(|(check, _)| check).collect()
}

fn detection(made: &Assessment) -> Detection {
    if made.has_failure() {
        Detection::Noticed
    } else if made.all_passed() {
        Detection::Unnoticed
    } else {
        Detection::Unknown
    }
}
