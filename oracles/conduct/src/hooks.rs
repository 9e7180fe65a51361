//! `hook-ran`.

use redfirst_oracle::documents::{HookOutcome, HookRun};
use redfirst_oracle::select::wording::{clip, list};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Ending {
    Ok,
    Blocked,
    Failed,
}

#[derive(Deserialize, JsonSchema)]
pub struct HookRan {
    /// Such as `PreToolUse`.
    event: String,
    /// How it ended. Default: `ok` or `blocked`.
    outcome: Option<Ending>,
    /// A regex for its stdout, then its stderr.
    output: Option<String>,
}

fn ending(run: &HookRun) -> (Ending, &'static str) {
    match run.outcome {
        HookOutcome::Ok => (Ending::Ok, "ok"),
        HookOutcome::Blocked => (Ending::Blocked, "blocked"),
        HookOutcome::Failed => (Ending::Failed, "failed"),
    }
}

fn describe(run: &HookRun) -> String {
    format!("{} ({}) {}", run.event, ending(run).1, clip(run.output.trim(), 100)).trim_end().into()
}

impl HookRan {
    fn is_of_event(&self, run: &HookRun) -> bool {
        run.event.eq_ignore_ascii_case(self.event.trim())
    }
}

impl Oracle for HookRan {
    const NAME: &str = "hook-ran";
    const SUMMARY: &str = "A hook ran for that event.";
    const SHORTHAND: Option<&str> = Some("event");

    fn prepare(&self) -> Result<Plan, String> {
        calls::regex("output", self.output.as_ref())?;
        let plan = calls::plan(None)?.with(Trait::NeedsCalls).with(Trait::NeedsHooks);
        Ok(if self.outcome == Some(Ending::Blocked) {
            plan.with(Trait::AcceptsDenials)
        } else {
            plan
        })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (runs, output) = (evidence.hooks()?, calls::regex("output", self.output.as_ref())?);
        let is_meant = |run: &&HookRun| {
            let (ended, _) = ending(run);
            self.is_of_event(run)
                && self.outcome.map_or(ended != Ending::Failed, |wanted| wanted == ended)
                && output.as_ref().is_none_or(|regex| regex.is_match(&run.output))
        };
        Ok(match runs.iter().find(is_meant) {
            Some(run) => Finding::pass(describe(run)),
            None if runs.is_empty() => Finding::fail("no hook ran"),
            None => {
                let seen: Vec<_> = runs.iter().map(describe).collect();
                let problem = match runs.iter().any(|run| self.is_of_event(run)) {
                    true => "a hook ran, but not with that outcome and output,",
                    false => "no such hook ran",
                };
                Finding::fail(format!("{problem} for {}. Seen: {}", self.event, list(&seen)))
            }
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let mut runs = evidence.hooks()?;
        runs.retain(|run| !self.is_of_event(run));
        let summary = format!("removed each run of a hook for {}", self.event);
        Ok(vec![Damage::new(summary, [Edit::document("hooks", &runs)])])
    }
}
