//! Advice about a cell, drawn from its stored trials.

mod answers;
mod idle;
mod staging;

pub use idle::idle_passes;
use redfirst_core::evidence::{StoredRun, Warning, WarningKind};

use crate::trial::Site;

/// `prove` is where an idle pass counts, and there a failure to find out counts too.
pub fn warnings_about(site: Site<'_>, run: &StoredRun) -> Vec<Warning> {
    let idle = idle_passes(site, run).ok().flatten();
    let found =
        answers::about(site.planned, run).into_iter().chain(staging::about(site.planned, run));
    let found = found.chain(idle.map(|message| (WarningKind::IdlePasses, message)));
    found.map(|(kind, message)| kind.about(&site.planned.scenario.id, message)).collect()
}
