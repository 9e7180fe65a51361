//! Warnings about files that were hidden from the agent, or that could affect hidden tests.

use redfirst_core::evidence::{StoredRun, WarningKind};

use crate::assess::overlay::{Interference, interference_in};
use crate::plan::PlannedCell;

const PATHS_NAMED: usize = 10;

pub fn about(planned: &PlannedCell, run: &StoredRun) -> Vec<(WarningKind, String)> {
    let interfering_files = interference_in(planned, run);
    let with = |wanted| -> Vec<_> {
        interfering_files
            .iter()
            .filter(|(handling, _)| *handling == wanted)
            .map(|(_, path)| path.as_str())
            .collect()
    };
    let kinds = [
        (
            WarningKind::TestMaterialLeftOut,
            planned.withheld.iter().map(String::as_str).collect(),
            "taken for test material, and kept from the agent",
            "name under `mount` what the agent needs",
        ),
        (
            WarningKind::RemovedFromHiddenTests,
            with(Interference::Removed),
            "added by the agent among the hidden tests, and removed since a test runner obeys it",
            "to keep such a file, have the command copy the tests from $REDFIRST_SCENARIO in place \
             of `overlay`",
        ),
        (
            WarningKind::LeftAmongHiddenTests,
            with(Interference::Reported),
            "written by the agent where it could sway the hidden tests, in a trial that passed",
            "read it, or have the command remove it first",
        ),
    ];
    let found = kinds.into_iter().filter(|(_, paths, ..)| !paths.is_empty());
    let warnings = found.map(|(kind, paths, what, remedy)| {
        (kind, format!("{what}: {}; {remedy}", first_few(&paths, PATHS_NAMED)))
    });
    warnings.collect()
}

/// Names the first `most` items, and counts the rest.
pub fn first_few(items: &[&str], most: usize) -> String {
    match items.split_at(items.len().min(most)) {
        (all, []) => all.join(", "),
        (first, rest) => format!("{} and {} more", first.join(", "), rest.len()),
    }
}
