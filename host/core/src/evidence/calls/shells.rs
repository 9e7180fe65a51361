//! Finds the shell that the agent's program started for each call, by the call's text in its
//! arguments. A call whose shell is in doubt gets none, and is then judged by its text.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::script::{script_of, was_refused};
use crate::documents::{Process, ToolCall};
use crate::shell::{Command, commands};

pub struct CallShell {
    pub call: usize,
    /// The commands that the agent's program put around the call's text.
    pub wrapper: Vec<Command>,
}

struct Candidate {
    process: usize,
    /// A hook's command is the whole of its shell's script, and so is never wrapped.
    is_wrapped: bool,
    wrapper: Vec<Command>,
}

/// The calls that may have run, by their text.
type Calls<'a> = HashMap<&'a str, Vec<usize>>;

/// By the index of each shell's process.
pub fn shells_of_calls(calls: &[ToolCall], processes: &[Process]) -> BTreeMap<usize, CallShell> {
    let scripts: Vec<_> =
        calls.iter().map(|it| script_of(it).filter(|_| !was_refused(it))).collect();
    let texts =
        scripts.iter().enumerate().filter_map(|(call, it)| Some((it.as_ref()?.trim(), call)));
    let by_text: Calls<'_> = texts.filter(|(text, _)| !text.is_empty()).into_group_map();
    let (mut candidates, mut is_inside) = (Vec::new(), vec![false; processes.len()]);
    for (index, process) in processes.iter().enumerate() {
        is_inside[index] =
            process.parent.is_some_and(|it| is_inside.get(it as usize) == Some(&true));
        if !is_inside[index]
            && let Some(found) = candidate(index, process, &by_text)
        {
            is_inside[index] = true;
            candidates.push(found);
        }
    }
    if candidates.iter().any(|(_, it)| it.is_wrapped) {
        candidates.retain(|(_, it)| it.is_wrapped);
    }
    let mut shells = BTreeMap::new();
    for (text, found) in candidates.into_iter().into_group_map() {
        let mut own = by_text[text].clone();
        own.sort_by_key(|&call| calls[call].asked_us);
        let is_one_each = found.len() == own.len();
        let started = |it: &Candidate| processes[it.process].started_us;
        for (rank, &call) in own.iter().enumerate() {
            let (from, until) = time_of(&calls[call], calls);
            let shell = if is_one_each {
                Some(&found[rank]).filter(|it| started(it) >= from)
            } else {
                let is_alone =
                    own.iter().filter(|&&it| time_of(&calls[it], calls).0 == from).count() == 1;
                let in_time = found.iter().filter(|it| (from..until).contains(&started(it)));
                in_time.exactly_one().ok().filter(|_| is_alone)
            };
            if let Some(Candidate { process, wrapper, .. }) = shell {
                shells.insert(*process, CallShell { call, wrapper: wrapper.clone() });
            }
        }
    }
    shells
}

/// From the request whose answer made the call, to the next such request of the same agent.
fn time_of(call: &ToolCall, calls: &[ToolCall]) -> (u64, u64) {
    let from = call.asked_us.unwrap_or(0);
    let own = calls.iter().filter(|it| it.by == call.by).filter_map(|it| it.asked_us);
    (from, own.filter(|&asked| asked > from).min().unwrap_or(u64::MAX))
}

/// A shell whose script is a call's text, passes it to `eval`, or has it on lines of its own.
fn candidate<'a>(
    index: usize,
    process: &Process,
    calls: &Calls<'a>,
) -> Option<(&'a str, Candidate)> {
    let shell = Command::of_words(&process.args);
    let script = shell.script()?.trim();
    let found =
        |text, is_wrapped, wrapper| Some((text, Candidate { process: index, is_wrapped, wrapper }));
    if let Some((text, _)) = calls.get_key_value(script) {
        return found(*text, false, Vec::new());
    }
    // Claude Code's wrapper ends by noting its folder. Others, such as a hook's, use `eval` too.
    let wrapper = if script.contains("&& pwd -P >") { commands(script) } else { Vec::new() };
    if let Some([evaluated]) =
        wrapper.iter().rfind(|it| it.words[0] == "eval").map(Command::arguments)
    {
        // Claude Code leaves out a `cd` to the folder that its shell is in.
        let after_cd = |text: &&&str| {
            let rest = text.strip_prefix("cd ").and_then(|it| it.split_once(" && "));
            rest.is_some_and(|(_, rest)| rest == evaluated.trim())
        };
        let exact = calls.get_key_value(evaluated.trim()).map(|(text, _)| text);
        if let Some(text) = exact.or_else(|| calls.keys().filter(after_cd).min()) {
            return found(*text, true, wrapper);
        }
    }
    // Gemini CLI's wrapper ends so.
    let body = script.strip_suffix("exit $__code")?;
    let on_own_lines = |text: &&&str| body.contains(&format!("\n{text}\n"));
    let text = calls.keys().filter(on_own_lines).max_by_key(|text| (text.len(), **text))?;
    found(*text, true, Vec::new())
}
