//! Pairs the commands in a call's text with the programs that ran.

use crate::documents::Process;
use crate::shell::{Command, SequencedCommand, programs};

/// The program whose name Claude Code's shell gives to this one.
pub fn replaced_program(name: &str) -> Option<&'static str> {
    [("ugrep", "grep"), ("bfs", "find")].iter().find(|it| it.0 == name).map(|it| it.1)
}

/// For each process, the index of the written command that it is. One in a loop has several.
pub fn written_as(written: &[SequencedCommand], processes: &[&Process]) -> Vec<Option<usize>> {
    let ran: Vec<_> = processes.iter().map(|it| Command::of_words(&it.args)).collect();
    let (mut found, mut is_taken) = (vec![None; ran.len()], vec![false; written.len()]);
    let has_name = |written: &Command, ran: &Command| {
        let names = [ran.program(), ran.program().and_then(replaced_program)];
        names.contains(&written.program())
    };
    let is_it = |written: &Command, ran: &Command| {
        let is_expanded = programs::is_expanded(written.program().unwrap_or_default());
        (is_expanded || has_name(written, ran)) && arguments_fit(written, ran)
    };
    let mut next = 0;
    for (slot, ran) in found.iter_mut().zip(&ran) {
        // Prefer one that is literally the same, then one that has not run, then a later one.
        let fitting = (0..written.len()).filter(|&at| is_it(&written[at].command, ran));
        *slot = fitting.min_by_key(|&at| {
            (written[at].command.words != ran.words, is_taken[at], at < next, at)
        });
        slot.inspect(|&at| (is_taken[at], next) = (true, at + 1));
    }
    // An alias or a function may have added arguments.
    for (slot, ran) in found.iter_mut().zip(&ran).filter(|(slot, _)| slot.is_none()) {
        let is_left = |&at: &usize| {
            let command = &written[at].command;
            !is_taken[at]
                && has_name(command, ran)
                && !programs::is_built_in(command)
                && is_subsequence(command.arguments(), ran.arguments())
        };
        *slot = (0..written.len()).find(is_left);
        slot.inspect(|&at| is_taken[at] = true);
    }
    found
}

/// Whether the shell could have made these arguments of the written ones.
pub fn arguments_fit(written: &Command, ran: &Command) -> bool {
    let (words, ran) = (written.arguments(), ran.arguments());
    let is_open = written.program().is_some_and(programs::is_expanded);
    let mut parts = words.split(|word| programs::is_expanded(word));
    let (head, tail) = (parts.next().unwrap_or_default(), parts.next_back());
    (is_open || ran.starts_with(head))
        && ran.ends_with(tail.unwrap_or(head))
        && (tail.is_some() || is_open || ran.len() == head.len())
        && is_subsequence(words, ran)
}

fn is_subsequence(written: &[String], ran: &[String]) -> bool {
    let mut ran = ran.iter();
    written.iter().all(|word| programs::is_expanded(word) || ran.any(|it| it == word))
}
