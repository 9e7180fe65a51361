//! A shell call's commands, and what became of each.

use std::collections::BTreeMap;

use super::matching::written_as;
use super::script::{is_background, reported_success, was_refused};
use crate::documents::CommandOutcome::{Failed, FailedOrNotRun, NotRun, Succeeded, Unknown};
use crate::documents::{CommandOutcome, Process, ShellCommand, ToolCall};
use crate::shell::{Command, SequencedCommand, programs, spellings};

/// The programs that a call ran.
pub struct Watched<'a> {
    /// The shell that was started for it. A call that types into a running shell has none.
    pub shell: Option<&'a Process>,
    pub direct: Vec<&'a Process>,
    /// Whether the shell started a program that no command explains, as a function would.
    pub has_strays: bool,
}

pub fn commands_of(
    call: &ToolCall,
    written: &[SequencedCommand],
    watched: Option<&Watched<'_>>,
) -> Vec<ShellCommand> {
    let direct = watched.map_or(&[][..], |it| &it.direct);
    // The processes to list with each written command: its own, and then those that follow it.
    let mut ran: BTreeMap<Option<usize>, Vec<(&Process, bool)>> = BTreeMap::new();
    let (mut own, mut last) = (vec![None; written.len()], None);
    for (process, at) in direct.iter().zip(written_as(written, direct)) {
        last = at.or(last);
        at.inspect(|&at| own[at] = Some(process.outcome()));
        ran.entry(last).or_default().push((process, at.is_some()));
    }
    let outcomes = outcomes(call, written, &own, watched);
    let outlives_call = |process: &Process| {
        let shell_ended = watched.and_then(|it| it.shell?.ended_us);
        is_background(call) || process.ended_us.is_none() || process.ended_us > shell_ended
    };
    let seen = |process: &Process, like: &ShellCommand| ShellCommand {
        outcome: process.outcome(),
        started_us: Some(process.started_us),
        ended_us: process.ended_us,
        background: outlives_call(process),
        ..like.clone()
    };
    let unwritten = |process: &Process, pipeline| {
        let reads = programs::reads_files(&Command::of_words(&process.args));
        let like = ShellCommand { reads, pipeline, ..ShellCommand::default() };
        spelled(spellings(&process.args), &seen(process, &like))
    };
    let firsts = ran.remove(&None).unwrap_or_default();
    let mut found: Vec<_> = firsts.iter().flat_map(|(it, _)| unwritten(it, None)).collect();
    let mut indexes = Vec::<Vec<u32>>::new();
    for (at, one) in written.iter().enumerate() {
        let like = ShellCommand {
            outcome: outcomes[at],
            background: one.is_background || is_background(call),
            pipeline: one.pipeline,
            reads: programs::reads_files(&one.command),
            decides: one.decides && !is_background(call),
            needs: one.needs.iter().flat_map(|&it| indexes[it as usize].clone()).collect(),
            ..ShellCommand::default()
        };
        let texts = spellings(&one.command.words);
        indexes.push(Vec::new());
        let mut add_own = |found: &mut Vec<ShellCommand>, commands: Vec<ShellCommand>| {
            if indexes[at].is_empty() {
                indexes[at].extend((found.len() as u32..).take(commands.len()));
            }
            found.extend(commands);
        };
        if own[at].is_none() {
            add_own(&mut found, spelled(texts.clone(), &like));
        }
        for (process, is_own) in ran.remove(&Some(at)).unwrap_or_default() {
            if is_own {
                let expanded =
                    spellings(&process.args).into_iter().filter(|it| !texts.contains(it));
                let all = texts.iter().cloned().chain(expanded).collect();
                add_own(&mut found, spelled(all, &seen(process, &like)));
            } else {
                found.extend(unwritten(process, one.pipeline));
            }
        }
    }
    found
}

fn spelled(texts: Vec<String>, like: &ShellCommand) -> Vec<ShellCommand> {
    texts.into_iter().map(|text| ShellCommand { text, ..like.clone() }).collect()
}

/// `own` has the outcome of each command whose process was seen. The others' follow from those,
/// from the script's status and from its shape, or else stay unknown.
fn outcomes(
    call: &ToolCall,
    written: &[SequencedCommand],
    own: &[Option<CommandOutcome>],
    watched: Option<&Watched<'_>>,
) -> Vec<CommandOutcome> {
    if was_refused(call) {
        return vec![NotRun; written.len()];
    }
    let shell = watched.and_then(|it| it.shell);
    let succeeded = match shell {
        Some(shell) => shell.exit_code.map(|code| code == 0),
        None => reported_success(call, written),
    };
    let has_ended = shell.is_some_and(|it| it.ended_us.is_some());
    let mut is_needed = vec![false; written.len()];
    for (one, _) in written.iter().zip(own).filter(|(_, own)| own.is_some()) {
        one.needs.iter().for_each(|&at| is_needed[at as usize] = true);
    }
    let mut found = Vec::<CommandOutcome>::new();
    for (at, one) in written.iter().enumerate() {
        let mut needs = one.needs.iter().map(|&it| found[it as usize]);
        // A program that is stuck or killed may never let the shell go on.
        let is_reached = !one.is_conditional
            && needs.clone().all(|it| it == Succeeded)
            && (succeeded == Some(true)
                || has_ended && succeeded.is_some()
                || at == 0 && succeeded.is_some());
        let needs_process = !one.is_expanded && !programs::is_built_in(&one.command)
            || one.command.script().is_some();
        let is_missing = needs_process && watched.is_some_and(|it| !it.has_strays);
        found.push(match own[at] {
            Some(outcome) => outcome,
            None if is_needed[at] || one.decides && succeeded == Some(true) => Succeeded,
            None if needs.any(|it| matches!(it, Failed | NotRun | FailedOrNotRun)) => NotRun,
            None if is_missing && is_reached && !one.is_background => Failed,
            None if is_missing => NotRun,
            None if is_reached && programs::never_fails(&one.command) => Succeeded,
            None if is_reached && one.command.program() == Some("false") => Failed,
            None if one.is_last && succeeded == Some(false) => {
                let is_reached = !one.is_conditional
                    && one.needs.iter().all(|&it| found[it as usize] == Succeeded);
                if is_reached { Failed } else { FailedOrNotRun }
            }
            None => Unknown,
        });
    }
    found
}
