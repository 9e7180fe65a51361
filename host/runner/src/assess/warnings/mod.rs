//! Warnings about a cell, based on its stored trials.

mod answers;
mod idle;
mod staging;

pub use answers::first_few;
pub use idle::idle_passes;
use redfirst_core::evidence::{StoredRun, Warning, WarningKind};

use crate::trial::CellRunner;

/// Here an idle pass is only a warning, and an error in finding out is ignored. `prove` counts
/// both.
pub fn warnings_about(cell: CellRunner<'_>, run: &StoredRun) -> Vec<Warning> {
    let idle = idle_passes(cell, run).ok().flatten();
    let found =
        answers::about(cell.planned, run).into_iter().chain(staging::about(cell.planned, run));
    let found = found.chain(idle.map(|message| (WarningKind::IdlePasses, message)));
    found.map(|(kind, message)| kind.about(&cell.planned.scenario.id, message)).collect()
}
