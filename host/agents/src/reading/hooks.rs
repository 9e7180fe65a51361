//! What a hook's exit means. Both agents take code 2 for a block, and carry on after any other.

use std::sync::LazyLock;

use redfirst_core::documents::{HookOutcome, HookRun};
use redfirst_core::evidence::{Part, Vitals};
use regex::{Regex, regex};
use serde_json::Value;

const BLOCK: i64 = 2;

pub struct Exit<'a> {
    /// None if it never got as far as an exit.
    pub code: Option<i64>,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

pub fn record(vitals: &mut Vitals, turn: u32, event: &str, exit: &Exit<'_>) {
    let is_dead = exit.is_dead();
    if is_dead {
        let code = exit.code.map(|code| format!("exit code {code}")).unwrap_or_default();
        let said = if exit.stderr.trim().is_empty() { &code } else { exit.stderr };
        vitals.note_dead(Part::Hook, event, said);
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

impl Exit<'_> {
    /// A hook that ran and chose its exit code is alive, whatever that code. Since it may be
    /// passing on what a linter or a test printed, only the start of stderr counts.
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
