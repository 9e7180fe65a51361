//! Turns a hook's exit into an outcome. Claude Code and Codex treat code 2 as a block, and continue
//! after any other code.

use std::sync::LazyLock;

use redfirst_core::documents::{HookOutcome, HookRun};
use redfirst_core::evidence::{PartKind, SessionHealth};
use regex::{Regex, regex};
use serde_json::Value;

const BLOCK: i64 = 2;

pub struct HookExit<'a> {
    /// None if it never started, or timed out.
    pub code: Option<i64>,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

pub fn record(vitals: &mut SessionHealth, turn: u32, event: &str, exit: &HookExit<'_>) {
    let is_dead = exit.is_dead();
    if is_dead {
        let code = exit.code.map(|code| format!("exit code {code}")).unwrap_or_default();
        let said = if exit.stderr.trim().is_empty() { &code } else { exit.stderr };
        vitals.record_failure(PartKind::Hook, event, said);
    }
    let outcome = match exit.code {
        Some(BLOCK) if !is_dead => HookOutcome::Blocked,
        Some(0) if exit.asks_for_block() => HookOutcome::Blocked,
        Some(0) => HookOutcome::Ok,
        _ => HookOutcome::Failed,
    };
    let output = [exit.stdout, exit.stderr].concat();
    vitals.hooks.push(HookRun { turn, event: event.into(), outcome, output });
}

impl HookExit<'_> {
    /// Whether the hook itself is broken. One that ran and chose its exit code is not, whatever the
    /// code. It may be passing on a linter's or a test's output, so only the start of stderr is
    /// matched.
    fn is_dead(&self) -> bool {
        static NEVER_STARTED: LazyLock<Regex> = LazyLock::new(|| {
            let ways = [
                r".*[Pp]ython[\d.]*: (can't open file|can't find '__main__'|No module named)",
                r"\S*sh(: \d+|:\d+|: line \d+)?: (cannot open|Can't open|can't open input file)",
                r"\S*sh(: \d+|: line \d+)?: .*: (not found|command not found|Permission denied)",
                r"\S*sh(: line \d+)?: .*: No such file or directory",
                r"\S*/sh: (eval: )?(1: Syntax error|-c: line \d+: )",
                r"\S*awk: .*(cannot|can't) open",
                r"Can't open perl script|Could not open input file|\S*ruby: No such file",
                r"(?i-u:error): (Failed to spawn|Module not found|Script not found)",
                r"Error occurred while executing hook command",
            ];
            Regex::new(&format!("^({})", ways.join("|"))).expect("a valid regex")
        });
        let crashed = [
            regex!(r#"^(Traceback \(most recent call last\)|  File ".*", line \d+)"#),
            regex!(r"\nNode\.js v[\d.]+\s*$|\(LoadError\)|^npm (error|ERR!)"),
        ];
        match self.code {
            Some(0) => false,
            None | Some(126 | 127) => true,
            Some(code) => {
                NEVER_STARTED.is_match(self.stderr)
                    || code != BLOCK && crashed.iter().any(|way| way.is_match(self.stderr))
            }
        }
    }

    fn asks_for_block(&self) -> bool {
        let answer: Value = serde_json::from_str(self.stdout).unwrap_or_default();
        let specific = &answer["hookSpecificOutput"];
        answer["decision"] == "block"
            || answer["continue"] == false
            || specific["permissionDecision"] == "deny"
            || specific["decision"]["behavior"] == "deny"
    }
}
