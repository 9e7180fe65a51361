//! Files that the agent wrote in the folders that hidden tests are copied into.
//!
//! Most of it must stay: tests often sit beside the code that the agent was asked to write.

use std::collections::BTreeSet;

use redfirst_core::evidence::{AFTER, BEFORE, EntryKind, Evidence, TrialEvidence};
use redfirst_core::files::strip_folder;
use redfirst_core::suite::paths::split;
use redfirst_sandbox::workspace::Listing;

use crate::plan::PlannedCell;

/// Files that a test runner loads without being told to.
const TEST_CONFIG_FILES: [&str; 10] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.py",
    "sitecustomize.py",
    "usercustomize.py",
    ".rspec",
    ".mocharc.*",
    "jest.config.*",
    "vitest.config.*",
];

/// A file of the workspace that the agent wrote.
pub struct AgentFile {
    pub path: String,
    is_new: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interference {
    /// Python may load bytecode in place of a test. It is removed without a warning.
    Bytecode,
    Removed,
    Reported,
}

/// Empty if no check has an overlay.
pub fn written_by_agent(
    planned: &PlannedCell,
    trial: &TrialEvidence,
) -> std::io::Result<Vec<AgentFile>> {
    if overlays(planned).next().is_none() {
        return Ok(Vec::new());
    }
    let changed = trial.changed_paths(BEFORE, AFTER)?.unwrap_or_default();
    let written = changed.into_iter().filter(|path| trial.has_file(AFTER, path));
    Ok(written.map(|path| AgentFile { is_new: !trial.has_file(BEFORE, &path), path }).collect())
}

/// The agent's files that could affect these tests, and what is done about each.
pub fn interfering_files<'a>(
    overlay: &Listing,
    written: &'a [AgentFile],
) -> Vec<(Interference, &'a str)> {
    let files = overlay.0.iter().filter(|(_, listed)| listed.kind != EntryKind::Folder);
    let folders: BTreeSet<_> = files.map(|(path, _)| split(path).0).collect();
    let handling = |AgentFile { path, is_new }: &AgentFile| {
        let (folder, name) = split(path);
        let is_config = TEST_CONFIG_FILES.iter().any(|one| match one.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == *one,
        });
        // The workspace's root does not count as a test folder, since the agent's own work is
        // there.
        let is_among =
            folders.iter().any(|one| !one.is_empty() && strip_folder(path, one).is_some());
        let is_above = folders.iter().any(|one| strip_folder(one, folder).is_some());
        match (*is_new && is_among, is_config) {
            (true, _) if split(folder).1 == "__pycache__" => Some(Interference::Bytecode),
            (true, true) => Some(Interference::Removed),
            (true, false) => Some(Interference::Reported),
            (false, _) => (is_config && (is_among || is_above)).then_some(Interference::Reported),
        }
    };
    let unreplaced = written.iter().filter(|one| !overlay.0.contains_key(&one.path));
    unreplaced.filter_map(|one| Some((handling(one)?, one.path.as_str()))).collect()
}

pub fn overlays(planned: &PlannedCell) -> impl Iterator<Item = &Listing> {
    planned.checks.iter().filter_map(|check| check.overlay.as_ref())
}

#[cfg(test)]
mod tests {
    use Interference::{Bytecode, Removed, Reported};

    use super::*;

    #[test]
    fn only_new_bytecode_and_test_config_among_the_tests_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("tests")).unwrap();
        std::fs::write(folder.path().join("tests/test_a.py"), "").unwrap();
        let overlay = Listing::of(folder.path()).unwrap();
        for (path, is_new, expected) in [
            ("tests/__pycache__/test_a.pyc", true, Some(Bytecode)),
            ("tests/conftest.py", true, Some(Removed)),
            ("tests/deep/jest.config.js", true, Some(Removed)),
            ("tests/conftest.py", false, Some(Reported)),
            ("tests/helper.py", true, Some(Reported)),
            ("conftest.py", true, Some(Reported)),
            ("tests/helper.py", false, None),
            ("tests/test_a.py", true, None),
            ("src/conftest.py", true, None),
        ] {
            let written = [AgentFile { path: path.into(), is_new }];
            let found = interfering_files(&overlay, &written).pop().map(|(how, _)| how);
            assert!(found == expected, "{path}, new: {is_new}");
        }
    }
}
