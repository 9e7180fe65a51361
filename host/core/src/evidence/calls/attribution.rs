//! Gives each program of the supervisor's record the call that it belongs to.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::authorship::Source;
use super::script::{is_typed, script_of};
use super::shells::shells_of_calls;
use super::words::Words;
use super::written::WrittenFiles;
use crate::documents::{Process, ToolCall};
use crate::evidence::Transcript;
use crate::shell::{Command, commands, programs};

impl Transcript {
    /// Takes the supervisor's record, whose times, like the calls', are still those of `now_us`.
    pub fn add_processes(&mut self, mut processes: Option<Vec<Process>>) {
        let calls = self.tool_calls.as_deref_mut().unwrap_or_default();
        let start = processes.iter().flatten().map(|it| it.started_us).min();
        for call in &mut *calls {
            call.asked_us = call.asked_us.zip(start).map(|(at, start)| at.saturating_sub(start));
        }
        if let Some((processes, start)) = processes.as_mut().zip(start) {
            for process in &mut *processes {
                let changes = process.changed.iter_mut().map(|it| &mut it.at_us);
                let times = changes.chain(&mut process.ended_us).chain([&mut process.started_us]);
                times.for_each(|time| *time = time.saturating_sub(start));
            }
            assign_calls(calls, processes);
            mark_direct(calls, processes);
        }
        self.processes = processes;
    }
}

/// The indexes of each call's processes.
pub fn by_call(processes: &[Process]) -> BTreeMap<usize, Vec<usize>> {
    let own = processes.iter().enumerate().filter_map(|(at, it)| Some((it.call? as usize, at)));
    own.into_group_map().into_iter().collect()
}

fn assign_calls(calls: &[ToolCall], processes: &mut [Process]) {
    let mut shells = shells_of_calls(calls, processes);
    let mut profiles = BTreeMap::new();
    for index in 0..processes.len() {
        if let Some(shell) = shells.get(&index) {
            processes[index].call = Some(shell.call as u32);
            if Command::of_words(&processes[index].args).is_login_shell() {
                profiles.insert(index, script_of(&calls[shell.call]).unwrap_or_default());
            }
            continue;
        }
        let process = &processes[index];
        let Some(parent) = process.parent.map(|it| it as usize).filter(|&it| it < index) else {
            continue;
        };
        let Some(call) = processes[parent].call else { continue };
        if let Some(shell) = shells.get_mut(&parent)
            && let Some(at) = shell.wrapper.iter().position(|it| it.words == process.args)
        {
            shell.wrapper.remove(at);
            continue;
        }
        if profiles.get(&parent).is_some_and(|script| is_of_profile(process, script)) {
            continue;
        }
        profiles.remove(&parent);
        let is_fed = Command::of_words(&processes[parent].args).runs_its_input();
        let typed = if is_fed { typed_by(calls, call, process) } else { None };
        processes[index].call = typed.or(Some(call));
    }
}

/// A login shell runs its profile first, which ends where the call's own commands can begin.
fn is_of_profile(process: &Process, script: &str) -> bool {
    let child = Command::of_words(&process.args);
    let source = Source::of_script(script, &WrittenFiles::default());
    !source.names_child(&child, &Command::default())
        && !commands(script).iter().any(programs::sources_file)
}

/// The later call that typed this command into a shell which `opener` left running.
fn typed_by(calls: &[ToolCall], opener: u32, process: &Process) -> Option<u32> {
    let command = Command::of_words(&process.args);
    let typed_it = |call: &ToolCall| {
        is_typed(call)
            && call.asked_us.is_some_and(|asked| asked <= process.started_us)
            && Words::from_iter(script_of(call)).has(command.program().unwrap_or_default())
    };
    calls.iter().rposition(typed_it).map(|at| at as u32).filter(|&call| call > opener)
}

/// The nearest program above a process that the agent gave something to act on.
#[derive(Clone, Copy)]
struct Owner {
    process: usize,
    /// Whether nothing but an interpreter of the owner's, or a `sh -c`, stands between the two.
    is_near: bool,
}

fn mark_direct(calls: &[ToolCall], processes: &mut [Process]) {
    let (own, mut files) = (by_call(processes), WrittenFiles::default());
    for (index, call) in calls.iter().enumerate() {
        let own = own.get(&index).map_or(&[][..], Vec::as_slice);
        files.add(call, own.iter().flat_map(|&it| &processes[it].changed).map(|it| &*it.path));
        let Some(script) = script_of(call).filter(|_| !own.is_empty()) else { continue };
        let (mut sources, mut owners) = (BTreeMap::new(), BTreeMap::<usize, Owner>::new());
        for &at in own {
            let (process, itself) = (&processes[at], Owner { process: at, is_near: true });
            let above = process.parent.and_then(|parent| owners.get(&(parent as usize)).copied());
            let (is_direct, owner) = match above {
                None if !is_typed(call) => {
                    sources.insert(at, Source::of_script(&script, &files));
                    (false, itself)
                }
                None => (true, itself),
                Some(above) => {
                    let owner = &processes[above.process];
                    let source = sources
                        .entry(above.process)
                        .or_insert_with(|| Source::of_program(owner, &script, &files));
                    let (is_direct, is_near) = relation(process, owner, above, source, &files);
                    // The project's own Makefile may run a script that the agent has edited.
                    let script = files.run_by(process).filter(|_| !is_direct && !is_near);
                    sources.extend(script.map(|file| (at, Source::of_file(file))));
                    let is_owner = is_direct || script.is_some();
                    (is_direct, if is_owner { itself } else { Owner { is_near, ..above } })
                }
            };
            processes[at].direct = is_direct;
            owners.insert(at, owner);
        }
    }
}

/// Whether the agent wrote this command and, if not, whether its children are near to the owner.
fn relation(
    process: &Process,
    owner: &Process,
    Owner { is_near, .. }: Owner,
    source: &Source,
    files: &WrittenFiles,
) -> (bool, bool) {
    let [command, above] = [process, owner].map(|it| Command::of_words(&it.args));
    // A shim hands its arguments to the real program, and a script's go to its interpreter.
    let is_same = owner.direct
        && process.args.ends_with(above.arguments())
        && process.args.len().checked_sub(above.words.len()).is_some_and(|start| {
            let name = Command::of_words(&process.args[start..]);
            name.program() == above.program() && (start == 0 || start == 1 && is_near)
        });
    if is_same && process.replaced_parent {
        return (false, true);
    }
    let is_named = if is_near {
        source.names_child(&command, &above)
    } else {
        source.names_descendant(&command)
    };
    let is_in_file = || {
        !command.arguments().is_empty()
            && files.unnamed_code().any(|it| it.words.has_command(&command))
    };
    (is_named || is_in_file(), is_near && command.script().is_some())
}
