//! Evidence for a static scenario. Its files are read in place, and copied only if programs run.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use redfirst_core::evidence::{
    AFTER, Blobs, Capture, CommandRun, Delta, Entry, PatchedEvidence, Transcript, WORKSPACE,
};
use redfirst_core::files::{FIXTURE_TIME, Scratch, join, strip_folder, system_time};
use redfirst_core::model::TrialError;
use redfirst_sandbox::workspace::{Listing, Slot, StaticEvidence, expanded_files};

use super::CheckInput;
use super::commands::{CommandResults, on_untouched_state, write_files};
use super::input::patch_files;
use crate::trial::CellRunner;

/// What is stored for a static scenario, apart from the results of its commands.
pub struct StaticRecord {
    tree: Arc<StaticEvidence>,
    steps: Vec<CommandRun>,
}

impl<'a> CheckInput<'a> {
    /// `mutation` replaces or removes files, for both the checks and their commands.
    pub fn in_place(
        cell: CellRunner<'a>,
        mutation: &BTreeMap<String, Option<String>>,
    ) -> Result<(Self, StaticRecord), TrialError> {
        let CellRunner { context, planned, .. } = cell;
        let (scenario, trial) = (&planned.scenario, context.trial_document(planned, 1));
        let (mut steps, mut commands, mut stepped) = (Vec::new(), CommandResults::new(), None);
        if planned.needs_workspace() {
            cell.slots.with_slot(&*cell.image()?, |slot| {
                if !scenario.steps.is_empty() {
                    cell.environment(slot, &trial)?.run_steps(&mut steps)?;
                    stepped = Some(copy_of_workspace(slot)?);
                }
                write_files(slot, mutation)?;
                commands = on_untouched_state(cell, slot, &trial, &Transcript::default())?;
                Ok(())
            })?;
        }
        let listing = match &stepped {
            Some(folder) => Arc::new(Listing::of(folder.path())?),
            None => planned.fixture.clone(),
        };
        let (redactor, limits) = (context.redactor.clone(), &context.config.limits);
        let tree =
            Arc::new(StaticEvidence::new(listing, &scenario.ignore, redactor, trial, limits)?);
        let mut evidence = PatchedEvidence::new(tree.clone());
        if stepped.is_none() {
            let expanded =
                expanded_files(&planned.fixture, scenario, context.plan.parameters.date)?;
            let expanded = expanded.into_iter().map(|(path, text)| (path, Some(text)));
            patch_files(&mut evidence, AFTER, &expanded.collect());
            patch_files(&mut evidence, AFTER, &scenario.files);
        }
        patch_files(&mut evidence, AFTER, mutation);
        let mut input = Self::of_files(context, planned, Arc::new(evidence));
        (input.commands, input._files) = (commands, stepped.map(Arc::new));
        Ok((input, StaticRecord { tree, steps }))
    }
}

impl StaticRecord {
    /// Only the files that the checks have read are kept.
    pub(super) fn capture(self, blobs: &Blobs) -> io::Result<Capture> {
        let (mut files, mut intake) = (Delta::new(), blobs.pack_writer());
        for (path, kind, mode, content) in self.tree.take_reads() {
            let stored = (intake.put(&content)?, content.len() as u64);
            files.insert(join(WORKSPACE, &path), Some(Entry::new(kind, mode, Some(stored))));
        }
        intake.finish()?;
        let snapshots = [(AFTER.to_owned(), Arc::new(files))].into();
        Ok(Capture { snapshots, incomplete: true, commands: self.steps, ..Capture::default() })
    }
}

fn copy_of_workspace(slot: &Slot) -> io::Result<Scratch> {
    let mut listing = Listing::of(&slot.workspace())?;
    listing.0.retain(|path, _| strip_folder(path, ".git").is_none());
    let copy = Scratch::new()?;
    listing.copy_into(copy.dir(), system_time(FIXTURE_TIME)).map(|()| copy)
}
