//! A workspace to run commands in, other than a live trial's: a fresh one, or a stored one.

use std::ffi::OsStr;

use redfirst_core::documents::Trial;
use redfirst_core::evidence::{Redactor, TrialEvidence};
use redfirst_core::files::{Found, Relocation};
use redfirst_core::model::TrialError;
use redfirst_sandbox::workspace::{Origin, Slot};

use super::masking::given_to_commands;
use crate::trial::{Services, Site, Surroundings};

/// The files by which a git worktree and its repository find each other.
const WORKTREE_LINKS: [&str; 2] = [".git", "gitdir"];

/// What an agent would start in.
pub fn in_fresh_scene<T>(
    site: Site<'_>,
    trial: &Trial,
    work: impl FnOnce(&Slot, Surroundings<'_>) -> Result<T, TrialError>,
) -> Result<T, TrialError> {
    site.workspaces.with_slot(&*site.workspaces.image(site.planned)?, |slot| {
        let mut services = Services::reserve(site, slot)?;
        let mut surroundings = Surroundings::new(site, slot, trial)?;
        surroundings.run_steps(&mut Vec::new())?;
        let done = services.start(&mut surroundings).and_then(|()| work(slot, surroundings));
        services.end(&mut Vec::new()).and(done)
    })
}

/// The files that a trial left. Its services start anew on them, and so remember nothing.
pub fn in_stored_scene<T>(
    site: Site<'_>,
    evidence: &TrialEvidence,
    work: impl FnOnce(&Slot, Origin<'_>) -> Result<T, TrialError>,
) -> Result<T, TrialError> {
    let (secrets, folder) =
        (Redactor::new(given_to_commands(site)).unwrap_or_default(), &evidence.capture.folder);
    site.workspaces.with_slot_at(folder, |slot| {
        evidence.rebuild(&slot.trial, slot.owner, &secrets)?;
        slot.mark_all()?;
        if slot.path() != folder {
            let is_prepared = !site.planned.scenario.prepare.is_empty();
            let names_it = |found: &Found<'_>| {
                is_prepared || WORKTREE_LINKS.map(OsStr::new).contains(&found.name)
            };
            Relocation::find(&slot.trial, folder, names_it)?.apply(
                &slot.trial,
                slot.path(),
                slot.owner,
            )?;
        }
        let mut services = Services::reserve(site, slot)?;
        let started = match site.planned.scenario.services[..] {
            [] => Ok(()),
            _ => services.start(&mut Surroundings::new(site, slot, &evidence.capture.trial)?),
        };
        let done = started.and_then(|()| {
            work(slot, Origin::Store(&|path| evidence.rebuilt_file(path, &secrets)))
        });
        services.end(&mut Vec::new()).and(done)
    })
}
