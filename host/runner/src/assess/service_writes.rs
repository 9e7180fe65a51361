//! What a service wrote is not the agent's work, though the agent may have asked it to.
//!
//! So a check on changes is made again as if those files had been so from the start. They meet no
//! demand for a change. Nor do they let a ban pass, since the agent may have broken it by a request.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use redfirst_core::documents::CallStatus;
use redfirst_core::evidence::{
    AFTER, BEFORE, CommandRun, Evidence, EvidenceRead, HOME, PatchedEvidence, Transcript,
    TrialEvidence, turn_snapshot,
};
use redfirst_core::files::strip_folder;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::globs;
use redfirst_oracle::{CheckResult, Finding};

use super::{CheckInput, first_few};
use crate::plan::PlannedCheck;

#[derive(Clone, Default)]
pub(super) struct ServiceWrites {
    /// The changed files that a service wrote, and the agent did not.
    pub paths: Vec<String>,
    /// Whether that was seen. If not, they are all that the agent is not known to have written.
    is_sure: bool,
}

impl ServiceWrites {
    pub fn of(trial: &TrialEvidence) -> Self {
        let mut paths = written_by_services(trial);
        if paths.is_empty() {
            return Self::default();
        }
        let transcript = trial.transcript();
        let changes = transcript.processes.iter().flatten().flat_map(|process| &process.changed);
        let own: BTreeSet<_> = changes.map(|change| &change.path).collect();
        let is_sure = transcript.processes.is_some() && seen_writes(trial).is_some();
        paths.retain(|path| !own.contains(path) && (is_sure || !was_edited(transcript, path)));
        Self { paths, is_sure }
    }

    /// The evidence with each of these files in its final state throughout.
    fn hidden_in(&self, evidence: Arc<dyn Evidence>) -> io::Result<PatchedEvidence> {
        let earlier = (1..=evidence.turn_count()).map(turn_snapshot).chain([BEFORE.into()]);
        let earlier: Vec<_> = earlier.collect();
        let mut patched = PatchedEvidence::new(evidence.clone());
        for path in &self.paths {
            let content = evidence.read_file(AFTER, path)?.map(Arc::from);
            earlier.iter().for_each(|at| patched.set_file(at, path, content.clone()));
        }
        Ok(patched)
    }

    /// Joins what a check found in the real files with what it finds `without` these changes.
    fn settle(
        &self,
        check: &PlannedCheck,
        real: Finding,
        without: Finding,
    ) -> Result<Finding, String> {
        let remark = |found: Finding, remark: String| {
            Ok(Finding { message: format!("{}; {remark}", found.message), ..found })
        };
        let (files, named) = (list(&self.paths), self.named_by(check));
        match (real.passed, without.passed, self.is_sure) {
            (true, true, _) => Ok(real),
            (false, false, _) => Ok(if named.is_empty() { without } else { real }),
            (false, true, false) if !named.is_empty() => Ok(real),
            (false, true, true) if !named.is_empty() => {
                remark(real, format!("a service wrote {}", list(&named)))
            }
            (true, false, true) => remark(
                without,
                format!(
                    "a service wrote {files}, which is not the agent's work; to see what the agent \
                     had it write, check the whole file's content"
                ),
            ),
            (false, true, true) => Err(format!(
                "a service wrote {files}, by itself or at the agent's request; if it may, put that \
                 under `ignore`, and if not, name it in `unchanged`"
            )),
            (.., false) => Err(format!(
                "the trial's programs were not watched, so either the agent or a service may have \
                 written {files}; run it on Linux with `watch` on, or check the files' content"
            )),
        }
    }

    /// Those that the check asks about by more than a glob for the whole workspace.
    fn named_by(&self, check: &PlannedCheck) -> Vec<String> {
        let is_narrow = |glob: &&String| glob.contains(|it| !matches!(it, '.' | '*' | '/'));
        let narrow = Vec::from_iter(check.prepared.plan.paths.iter().filter(is_narrow).cloned());
        let named = globs(&narrow).unwrap_or_default();
        self.paths.iter().filter(|path| named.is_match(path)).cloned().collect()
    }
}

fn list(paths: &[String]) -> String {
    first_few(&Vec::from_iter(paths.iter().map(String::as_str)), 5)
}

fn seen_writes(trial: &TrialEvidence) -> Option<&BTreeSet<String>> {
    trial.capture.services.as_ref()?.changed.as_ref()
}

/// The changed files that a service wrote or, if they were not watched, may have.
pub(super) fn written_by_services(trial: &TrialEvidence) -> Vec<String> {
    // A trial from an earlier release has only the services' output to show for them.
    let is_service = |run: &CommandRun| run.key.is_none() && run.name.starts_with("service ");
    if trial.capture.services.is_none() && !trial.commands().iter().any(is_service) {
        return Vec::new();
    }
    let later = trial.capture.snapshots.keys();
    let changed = later.filter_map(|at| trial.changed_paths(BEFORE, at).ok()?).flatten();
    let is_theirs = |path: &String| match seen_writes(trial) {
        // A folder that was moved stands for all that is in it.
        Some(seen) => {
            seen.contains(path) || path.match_indices('/').any(|(at, _)| seen.contains(&path[..at]))
        }
        None => strip_folder(path, HOME).is_none(),
    };
    Vec::from_iter(BTreeSet::from_iter(changed.filter(is_theirs)))
}

/// Whether one of the agent's own tools for files reports that it wrote this one.
fn was_edited(transcript: &Transcript, path: &str) -> bool {
    let names = |line: &str| {
        let before = line.strip_suffix(path);
        before.is_some_and(|it| it.is_empty() || it.ends_with("/workspace/") || it.ends_with(": "))
    };
    transcript.calls().iter().any(|call| {
        let has = |name: &str| call.neutral_names.iter().any(|it| it == name);
        call.status == CallStatus::Ok
            && has("write")
            && !has("shell")
            && call.input.all_texts().into_iter().flat_map(str::lines).any(names)
    })
}

impl CheckInput<'_> {
    pub(super) fn check_agents_work(
        &self,
        check: &PlannedCheck,
        view: Arc<dyn Evidence>,
    ) -> CheckResult {
        let CheckResult { result, reads } = self.check_masked(check, view.clone());
        let compares = |read: &EvidenceRead| match read {
            EvidenceRead::Changes { old, new } => old != new && !new.starts_with("git:"),
            _ => false,
        };
        let writes = &self.service_writes;
        if writes.paths.is_empty() || !reads.iter().any(compares) {
            return CheckResult { result, reads };
        }
        let result = result.and_then(|real| {
            let hidden = writes.hidden_in(view).map_err(|error| error.to_string())?;
            match self.check_masked(check, Arc::new(hidden)).result {
                Ok(without) => writes.settle(check, real, without),
                Err(_) if !real.passed => Ok(real),
                Err(error) => Err(error),
            }
        });
        CheckResult { result, reads }
    }
}
