//! The hooks that Claude Code runs outside a turn, such as `SessionEnd` and `PreCompact`. Its
//! stream leaves them out, but its debug log has their exit codes.

use redfirst_core::evidence::SessionHealth;
use regex::regex;

use crate::reading::hooks::{self, HookExit, Target};

/// `program_output` is what Claude Code printed outside its events, where it quotes a failed hook.
pub fn read(vitals: &mut SessionHealth, turn: u32, log: &str, program_output: &str) {
    let ended =
        regex!(r#"(?m)^\S+ \[DEBUG\] "?(\w+)(?::\S*)? \[(.*)\] completed with status (\d+)"#);
    let streamed: Vec<_> = vitals.hooks.iter().map(|hook| hook.event.clone()).collect();
    for (_, [event, command, code]) in ended.captures_iter(log).map(|found| found.extract()) {
        if streamed.iter().any(|known| known == event) {
            continue;
        }
        let mut quotes = [" failed: ", ": "].iter().map(|then| format!("[{command}]{then}"));
        let quoted = quotes.find_map(|opening| program_output.split_once(&opening));
        let quoted = quoted.and_then(|(_, rest)| rest.split(" hook [").next());
        let quoted = quoted.map(|said| said.trim_end_matches(event));
        let told = format!("`{command}` exited with code {code}");
        let stderr = quoted.unwrap_or(if code == "0" { "" } else { &told });
        // If the event cannot be blocked, code 2 means that an interpreter found no script.
        let can_block = Target::of(event) == Some(Target::Other);
        let never_started = code == "2" && quoted.is_none() && !can_block;
        let code = if never_started { None } else { code.parse().ok() };
        let exit = HookExit { code, stdout: "", stderr };
        // The log has an exit code only if the program waited for the hook, and so obeyed it.
        if let Some(objection) = hooks::record_run(vitals, turn, event, &exit, &[])
            && can_block
        {
            objection.uphold(vitals);
        }
    }
}
