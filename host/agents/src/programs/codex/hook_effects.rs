//! What Codex did about its hooks' objections. It obeys fewer than Claude Code does: none without a
//! reason, for one. No I/O.

use redfirst_core::documents::{CallStatus, ToolCall};
use redfirst_core::evidence::SessionHealth;

use super::hooks::HookRecord;
use crate::reading::hooks::{self, HookExit, Objection, Target};

/// Codex shortens a long reason, so only this many characters are looked for.
const REASON_START: usize = 100;

/// What one turn's rollouts show that a hook may have caused.
#[derive(Debug, Default)]
pub struct HookEffects {
    /// Each result of a call, as the model got it.
    pub results: Vec<String>,
    /// Each message with which a hook made the model go on.
    pub continuations: Vec<String>,
    pub was_answered: bool,
    pub was_compacted: bool,
}

impl HookEffects {
    /// Stores the runs of one turn. `calls` are those of the whole conversation.
    pub fn record(
        &self,
        runs: &[HookRecord],
        turn: u32,
        calls: &[ToolCall],
        vitals: &mut SessionHealth,
    ) {
        for HookRecord { event, code, stdout, stderr, was_awaited } in runs {
            let exit = HookExit { code: *code, stdout, stderr };
            let own = calls.iter().filter(|call| call.turn == turn);
            if let Some(objection) = hooks::record_run(vitals, turn, event, &exit, calls)
                && *was_awaited
                && self.obeyed(&objection, own)
            {
                objection.uphold(vitals);
            }
        }
    }

    fn obeyed<'a>(&self, objection: &Objection, calls: impl Iterator<Item = &'a ToolCall>) -> bool {
        let first_line = objection.reason.trim().lines().next().unwrap_or_default();
        let start: String = first_line.trim_end().chars().take(REASON_START).collect();
        let quotes = |text: &String| !start.is_empty() && text.contains(&start);
        let mut refusals = calls.filter(|it| it.status == CallStatus::Denied).map(|it| &it.output);
        match objection.target {
            Target::Call => refusals.any(quotes),
            Target::Prompt => !self.was_answered,
            Target::Stop => self.continuations.iter().any(quotes),
            Target::Feedback => self.results.iter().any(quotes),
            // After a call, Codex passes the reason on and does not halt.
            Target::Halt => !self.was_answered || self.results.iter().any(quotes),
            Target::Other => !self.was_compacted,
        }
    }
}

#[cfg(test)]
mod tests {
    use redfirst_core::documents::HookOutcome::{Blocked, Failed};

    use super::*;

    #[test]
    fn an_objection_is_a_block_only_where_its_effect_shows() {
        let effects = HookEffects {
            results: vec!["fix the indent".into()],
            continuations: vec!["run the tests".into()],
            was_answered: true,
            was_compacted: true,
        };
        let output = "Command blocked by PreToolUse hook: not on main".into();
        let calls =
            [ToolCall { turn: 1, status: CallStatus::Denied, output, ..ToolCall::default() }];
        for (event, stderr, was_awaited, expected) in [
            ("PreToolUse", "not on main\nask first", true, Blocked),
            ("PreToolUse", "not on main", false, Failed),
            ("PreToolUse", "", true, Failed),
            ("PreToolUse", "fix the indent", true, Failed),
            ("PostToolUse", "fix the indent", true, Blocked),
            ("PostToolUse", "", true, Failed),
            ("Stop", "run the tests", true, Blocked),
            ("Stop", "fix the indent", true, Failed),
            ("UserPromptSubmit", "no secrets", true, Failed),
            ("PreCompact", "not now", true, Failed),
        ] {
            let (event, stderr) = (event.into(), stderr.into());
            let runs =
                [HookRecord { event, code: Some(2), stderr, was_awaited, ..Default::default() }];
            let mut vitals = SessionHealth::default();
            effects.record(&runs, 1, &calls, &mut vitals);
            assert_eq!(vitals.hooks[0].outcome, expected, "{runs:?}");
        }
    }
}
