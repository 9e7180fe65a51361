//! Scenario scripts run with guards, which report failures that the exit code would hide.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use cap_std::fs::{Dir, MetadataExt};
use redfirst_core::evidence::CommandRun;
use redfirst_core::files::{FIXTURE_TIME, create_file, system_time};
use redfirst_core::model::CheckOutcome;
use redfirst_core::shell::{IgnoredFailureKind, add_guards};
use redfirst_core::suite::ASSERT_SCRIPT;

use crate::plan::PlannedCell;

const NOT_FOUND: i32 = 127;

/// The outcome and message that replace the oracle's, if a guard's report changes the result.
pub fn overrule(ran: &CommandRun, found: CheckOutcome) -> Option<(CheckOutcome, String)> {
    let slip = ran.slip.as_ref()?;
    let outcome = match (slip.kind, found) {
        (IgnoredFailureKind::LostFailure, CheckOutcome::Pass) => CheckOutcome::Fail,
        // The check expects exit code 127.
        (_, CheckOutcome::Pass) if ran.record.exit_code == NOT_FOUND => return None,
        (_, CheckOutcome::Pass) | (IgnoredFailureKind::NotInstalled, _) => CheckOutcome::Error,
        _ => return None,
    };
    Some((outcome, slip.message()))
}

/// Each script is guarded in place, so that `$0` and `BASH_SOURCE` still lead to its neighbours.
pub fn guard_scripts(staged: &Dir, scenarios: &[PlannedCell]) -> io::Result<()> {
    let files: BTreeSet<_> = scenarios.iter().map(|it| &*it.scenario.place.file).collect();
    let beside = files.into_iter().map(|file| Path::new(file).with_file_name(ASSERT_SCRIPT));
    // Several may be links to one script.
    let scripts: BTreeSet<_> = beside.filter_map(|path| staged.canonicalize(path).ok()).collect();
    for path in scripts.iter().filter(|path| staged.is_file(path)) {
        let (script, mode) =
            (add_guards(&clean(&staged.read(path)?)), staged.metadata(path)?.mode());
        staged.remove_file(path)?;
        create_file(staged, path, &mut &script[..], mode, system_time(FIXTURE_TIME))?;
    }
    Ok(())
}

/// Removes a byte-order mark, and any CR at the end of a line.
fn clean(script: &[u8]) -> Vec<u8> {
    let script = script.strip_prefix("\u{feff}".as_bytes()).unwrap_or(script);
    let lines = script.split(|byte| *byte == b'\n').map(|line| {
        &line[..line.iter().rposition(|byte| *byte != b'\r').map_or(0, |last| last + 1)]
    });
    lines.collect::<Vec<_>>().join(&b'\n')
}
