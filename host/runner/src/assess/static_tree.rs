//! The one pass of a static scenario. Its tree is read in place, and copied only to run programs on.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use redfirst_core::evidence::{
    AFTER, Blobs, Capture, CommandRun, Delta, Entry, Patched, Transcript, WORKSPACE,
};
use redfirst_core::files::{FIXTURE_TIME, Scratch, below, join, time_of};
use redfirst_core::model::TrialError;
use redfirst_sandbox::workspace::{InPlace, Listing, Slot, expanded_files};

use super::Exhibit;
use super::commands::{Commands, Context, lay_files, run_commands};
use super::exhibit::lay;
use crate::trial::{Site, Surroundings, Workspaces};

/// What is stored of a static scenario, beside its commands' records.
pub struct Examined {
    tree: Arc<InPlace>,
    steps: Vec<CommandRun>,
}

impl<'a> Exhibit<'a> {
    /// `mutation` is laid over the files, for checks and commands alike.
    pub fn in_place(
        site: Site<'a>,
        mutation: &BTreeMap<String, Option<String>>,
    ) -> Result<(Self, Examined), TrialError> {
        let scenario = &site.planned.scenario;
        let trial = site.workspaces.identity(site.planned, 1);
        let (mut steps, mut commands, mut stepped) = (Vec::new(), Commands::new(), None);
        if site.planned.needs_workspace() {
            let image = site.workspaces.image(site.planned)?;
            site.workspaces.with_slot(&image, |slot| {
                if !scenario.steps.is_empty() {
                    Surroundings::new(site, slot, &trial)?.run_steps(&mut steps)?;
                    stepped = Some(copy_of_workspace(slot)?);
                }
                lay_files(slot, mutation)?;
                let unsaid = Transcript::default();
                commands = run_commands(site, slot, &Context::untouched(&trial, &unsaid, slot))?;
                Ok(())
            })?;
        }
        let listing = match &stepped {
            Some(folder) => Arc::new(Listing::of(folder.path())?),
            None => site.planned.fixture.clone(),
        };
        let Workspaces { redactor, limits, .. } = site.workspaces;
        let tree =
            Arc::new(InPlace::new(listing, &scenario.ignore, redactor.clone(), trial, limits)?);
        let mut evidence = Patched::new(tree.clone());

        if stepped.is_none() {
            let expanded = expanded_files(
                &site.planned.fixture,
                scenario,
                site.workspaces.plan.parameters.date,
            )?;
            let expanded = expanded.into_iter().map(|(path, text)| (path, Some(text)));
            lay(&mut evidence, AFTER, &expanded.collect());
            lay(&mut evidence, AFTER, &scenario.files);
        }
        lay(&mut evidence, AFTER, mutation);
        let exhibit = Self::of(site, Arc::new(evidence));
        Ok((Self { commands, _files: stepped.map(Arc::new), ..exhibit }, Examined { tree, steps }))
    }
}

impl Examined {
    /// Only the files that the checks have read are kept.
    pub(super) fn capture(self, blobs: &Blobs) -> io::Result<Capture> {
        let (mut files, mut intake) = (Delta::new(), blobs.in_packs());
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
    listing.0.retain(|path, _| below(path, ".git").is_none());
    let copy = Scratch::new()?;
    listing.copy_into(copy.dir(), time_of(FIXTURE_TIME)).map(|()| copy)
}
