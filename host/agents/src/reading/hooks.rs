//! Turns a hook's exit into an outcome. An exit only shows what the hook asked for. It counts as a
//! block once the agent's own record shows that the request was obeyed.

use redfirst_core::documents::{HookOutcome, HookRun, ToolCall};
use redfirst_core::evidence::{PartKind, SessionHealth};
use redfirst_core::model::LenientJson;
use serde_json::Value;

use super::dead_hooks::is_dead;

/// The exit code with which a hook asks for a block.
pub const BLOCK: i64 = 2;

pub struct HookExit<'a> {
    /// None if it never started, or timed out.
    pub code: Option<i64>,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

/// What must be seen to happen before an objection counts as a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The call is refused.
    Call,
    /// The model never gets the prompt.
    Prompt,
    /// The model is asked to go on.
    Stop,
    /// The model is sent the reason, and answers.
    Feedback,
    /// The turn ends there.
    Halt,
    /// Something of the program's own, such as a compaction, does not happen.
    Other,
}

/// A hook's request for a block. Its run is stored as failed until this is upheld.
#[derive(Clone, Debug)]
pub struct Objection {
    pub target: Target,
    pub reason: String,
    /// The index in `SessionHealth::hooks`.
    run: usize,
}

impl Target {
    /// None for an event that no hook can block.
    pub fn of(event: &str) -> Option<Self> {
        Some(match event {
            "PreToolUse" | "PermissionRequest" => Self::Call,
            "UserPromptSubmit" | "UserPromptExpansion" => Self::Prompt,
            "Stop" | "SubagentStop" => Self::Stop,
            "PostToolUse" | "PostToolUseFailure" => Self::Feedback,
            "TaskCreated" | "TaskCompleted" | "TeammateIdle" => Self::Feedback,
            "PostToolBatch" => Self::Halt,
            "PreCompact" | "ConfigChange" | "Elicitation" | "ElicitationResult" => Self::Other,
            _ => return None,
        })
    }
}

impl Objection {
    /// Treats the last run's failure as an objection, for a hook that is set to block when it fails.
    pub fn from_last_failure(vitals: &SessionHealth, reason: &str) -> Option<Self> {
        let run = vitals.hooks.len().checked_sub(1)?;
        let HookRun { event, outcome, .. } = &vitals.hooks[run];
        let is_broken = vitals.dead.iter().any(|it| it.part == PartKind::Hook && it.name == *event);
        let target = Target::of(event).filter(|_| *outcome == HookOutcome::Failed && !is_broken)?;
        Some(Self { target, reason: reason.into(), run })
    }

    pub fn uphold(&self, vitals: &mut SessionHealth) {
        if let Some(run) = vitals.hooks.get_mut(self.run) {
            run.outcome = HookOutcome::Blocked;
        }
    }

    /// True of any text if the hook gave no reason.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        text.contains(self.reason.trim())
    }
}

/// Stores a hook's run, and notes the hook as dead if it is broken. `calls` are those made so far.
#[must_use]
pub fn record_run(
    vitals: &mut SessionHealth,
    turn: u32,
    event: &str,
    exit: &HookExit<'_>,
    calls: &[ToolCall],
) -> Option<Objection> {
    let is_dead = is_dead(exit, calls);
    if is_dead {
        let code = exit.code.map(|code| format!("exit code {code}")).unwrap_or_default();
        let said = if exit.stderr.trim().is_empty() { &code } else { exit.stderr };
        vitals.record_failure(PartKind::Hook, event, said);
    }
    let request = if is_dead { None } else { exit.request(Target::of(event)) };
    let is_ok = exit.code == Some(0) && request.is_none();
    let outcome = if is_ok { HookOutcome::Ok } else { HookOutcome::Failed };
    let (run, output) = (vitals.hooks.len(), [exit.stdout, exit.stderr].concat());
    vitals.hooks.push(HookRun { turn, event: event.into(), outcome, output });
    let (target, reason) = request?;
    Some(Objection { target: target?, reason, run })
}

impl HookExit<'_> {
    /// Null unless the hook printed JSON.
    pub fn answer(&self) -> Value {
        serde_json::from_str(self.stdout).unwrap_or_default()
    }

    /// What the hook asked to block, and why. `own` is what a hook of its event can block.
    fn request(&self, own: Option<Target>) -> Option<(Option<Target>, String)> {
        let answer = self.answer();
        let specific = &answer["hookSpecificOutput"];
        let (target, reason) = if answer["continue"] == false {
            let target = match own {
                // The agent is about to stop anyway, and this outranks a block of that.
                Some(Target::Stop) => return None,
                None | Some(Target::Feedback) => Some(Target::Halt),
                own => own,
            };
            (target, answer["stopReason"].text())
        } else if matches!(specific["permissionDecision"].text(), "deny" | "ask") {
            (own, specific["permissionDecisionReason"].text())
        } else if specific["decision"]["behavior"] == "deny" {
            (own, specific["decision"]["message"].text())
        } else if answer["decision"] == "block" {
            (own, answer["reason"].text())
        } else if self.code == Some(BLOCK) {
            (own, self.stderr)
        } else {
            return None;
        };
        Some((target, reason.into()))
    }
}

#[cfg(test)]
mod tests {
    use HookOutcome::{Blocked, Failed, Ok};
    use Target::*;

    use super::*;

    #[test]
    fn an_objection_is_a_failure_until_it_is_upheld() {
        let deny = r#"{"hookSpecificOutput": {"permissionDecision": "deny"}}"#;
        let (block, halt) = (r#"{"decision": "block"}"#, r#"{"continue": false}"#);
        for (event, code, stdout, stored, target) in [
            ("PreToolUse", 0, "fine", Ok, None),
            ("PreToolUse", 1, "", Failed, None),
            ("PreToolUse", 2, "", Failed, Some(Call)),
            ("PreToolUse", 0, deny, Failed, Some(Call)),
            ("PreToolUse", 1, deny, Failed, Some(Call)),
            ("PreToolUse", 0, halt, Failed, Some(Call)),
            ("PreToolUse", 127, deny, Failed, None),
            ("UserPromptSubmit", 0, block, Failed, Some(Prompt)),
            ("PostToolUse", 0, block, Failed, Some(Feedback)),
            ("PostToolUse", 0, halt, Failed, Some(Halt)),
            ("Stop", 2, "", Failed, Some(Stop)),
            ("Stop", 0, halt, Ok, None),
            ("SessionStart", 2, "", Failed, None),
            ("SessionStart", 0, block, Failed, None),
        ] {
            let (mut vitals, row) = (SessionHealth::default(), (event, code, stdout));
            let exit = HookExit { code: Some(code), stdout, stderr: "" };
            let objection = record_run(&mut vitals, 1, event, &exit, &[]);
            assert_eq!(vitals.hooks[0].outcome, stored, "{row:?}");
            assert_eq!(objection.as_ref().map(|it| it.target), target, "{row:?}");
            if let Some(objection) = objection {
                objection.uphold(&mut vitals);
                assert_eq!(vitals.hooks[0].outcome, Blocked, "{row:?}");
            }
        }
    }
}
