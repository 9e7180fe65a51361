//! The warning for work that a trial's end cut off.

use redfirst_core::evidence::{BACKGROUND_WAIT, StoredRun};
use redfirst_core::files::truncate_line;
use redfirst_core::model::Outcome;

use super::first_few;
use crate::plan::PlannedCell;

const TASKS_NAMED: usize = 3;

/// A trial that `stop-when` ended is exempt, since it was meant to be cut off.
pub fn killed_tasks(planned: &PlannedCell, run: &StoredRun) -> Option<String> {
    planned.scenario.agent.as_ref().filter(|agent| !agent.kind.is_command())?;
    let trials = run.ledger.trials_of(&planned.cell);
    let judged = trials.filter(|trial| matches!(trial.outcome, Outcome::Pass | Outcome::Fail));
    judged.filter_map(|trial| run.evidence(trial).ok().flatten()).find_map(|evidence| {
        let transcript = evidence.transcript();
        let tasks = &transcript.vitals.as_ref()?.background_killed;
        if tasks.is_empty() || transcript.stopped {
            return None;
        }
        let quoted = |task: &String| format!("`{}`", truncate_line(task, 100, "..."));
        let tasks: Vec<_> = tasks.iter().map(quoted).collect();
        Some(format!(
            "background work was still going {} s after the last turn, and was killed: {}; the \
             checks did not see the rest of it, or what the agent would have done next; stub a slow \
             command, or ignore this for a server",
            BACKGROUND_WAIT.as_secs(),
            first_few(&tasks.iter().map(String::as_str).collect::<Vec<_>>(), TASKS_NAMED)
        ))
    })
}
