//! Finds and kills every process that a program starts.

use std::{fs, io};

use itertools::Itertools;
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group,
    set_child_subreaper, set_dumpable_behavior, wait,
};

/// Makes orphans become our children, and stops programs from tracing us or taking our descriptors.
pub fn become_supervisor() -> io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Kills and reaps all descendants. Each living one has an ancestor among our children, so all are
/// gone once we have no child.
pub fn end_descendants() {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => continue,
            Err(_) => return,
            Ok(None) => {}
        }
        if getpid().is_init() {
            // As process 1, a single call kills everything else in the namespace, however fast it
            // forks.
            let _ = kill_process_group(Pid::INIT, Signal::KILL);
        }
        let signalled = descendants(getpid()).into_iter().map(|it| kill_process(it, Signal::KILL));
        let results: Vec<_> = signalled.collect();
        // Without a sandbox, a program can become a user whom we may not signal. Give up on those.
        if !results.is_empty() && results.iter().all(|result| *result == Err(Errno::PERM)) {
            return;
        }
        if results.contains(&Ok(())) {
            let _ = retry_on_intr(|| wait(WaitOptions::empty()));
        }
    }
}

/// Lists descendants, parents first. Not every kernel lists a process's children, so this reads all
/// of /proc.
pub fn descendants(root: Pid) -> Vec<Pid> {
    let with_parent = |process| Some((parent_of(process)?, process));
    let mut children = numbered_entries("/proc").filter_map(with_parent).into_group_map();
    let mut found = children.remove(&root).unwrap_or_default();
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(children.remove(process).unwrap_or_default());
        next += 1;
    }
    found
}

pub fn numbered_entries(folder: &str) -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?))
}

fn parent_of(process: Pid) -> Option<Pid> {
    let status = fs::read(format!("/proc/{}/stat", process.as_raw_pid())).ok()?;
    // The program's name comes before the last parenthesis, and may hold anything.
    let after_name = status.rsplit(|byte| *byte == b')').next()?;
    parse_pid(str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?)
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}
