//! Warnings about a cell, based on its stored trials.

mod answers;
mod background;
mod hidden_tests;
mod idle;
mod record;
mod staging;

pub use hidden_tests::first_few;
pub use idle::idle_passes;
use redfirst_core::evidence::{StoredRun, Warning, WarningKind};

use crate::trial::CellRunner;

/// Here an idle pass is only a warning, and an error in finding out is ignored. `prove` counts
/// both. It runs after the run's end is stored, so a signal loses only these warnings.
pub fn warnings_about(cell: CellRunner<'_>, run: &StoredRun) -> Vec<Warning> {
    let (planned, scenario) = (cell.planned, &cell.planned.scenario);
    let [removed, left] = hidden_tests::among_hidden_tests(planned, run);
    let found = [
        (WarningKind::TestMaterialLeftOut, hidden_tests::withheld(planned)),
        (WarningKind::RemovedFromHiddenTests, removed),
        (WarningKind::LeftAmongHiddenTests, left),
        (WarningKind::StubIsBuiltIn, staging::built_in_stub(scenario)),
        (WarningKind::StubHadNoAnswer, staging::unanswered_call(planned, run)),
        (WarningKind::MockHadNoAnswer, staging::unanswered_mock(planned, run)),
        (WarningKind::AnswerUnused, answers::open_question(planned, run)),
        (WarningKind::BackgroundKilled, background::killed_tasks(planned, run)),
        (WarningKind::RecordDropped, record::dropped(cell, run)),
        (WarningKind::PermissionsIgnored, staging::ignored_permissions(planned)),
        (WarningKind::DateNotExpanded, staging::unexpanded_date(scenario)),
        (WarningKind::IdlePasses, idle_passes(cell, run).ok().flatten()),
    ];
    found.into_iter().filter_map(|(kind, why)| Some(kind.about(&scenario.id, why?))).collect()
}
