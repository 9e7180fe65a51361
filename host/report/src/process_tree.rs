//! The programs of one call, or of a command agent's turn, as a short tree.

use std::collections::HashMap;

use itertools::Itertools;
use redfirst_core::documents::Process;
use redfirst_core::evidence::Transcript;
use redfirst_core::shell::shell_word;

use crate::text::{duration, more, one_line};

/// How many programs are shown beside those that the agent wrote.
const MOST_OTHERS: usize = 12;
const LONGEST_LINE: usize = 160;
const DEEPEST_INDENT: usize = 8;

#[derive(Default)]
pub(super) struct ProcessTree {
    lines: Vec<String>,
    left_out: usize,
}

/// The indexes of the processes that each call started, and each turn of a command agent.
pub(super) struct ProcessGroups<'a> {
    all: &'a [Process],
    of_calls: HashMap<usize, Vec<usize>>,
    of_turns: HashMap<u32, Vec<usize>>,
}

impl<'a> ProcessGroups<'a> {
    pub fn of(transcript: &'a Transcript) -> Self {
        let all = transcript.processes.as_deref().unwrap_or_default();
        let owned = all.iter().enumerate().filter_map(|(at, it)| Some((it.call? as usize, at)));
        let of_turns = match transcript.tool_calls {
            None => by_turn(transcript, all),
            Some(_) => HashMap::new(),
        };
        Self { all, of_calls: owned.into_group_map(), of_turns }
    }

    pub fn of_call(&self, index: usize) -> ProcessTree {
        self.tree(self.of_calls.get(&index), false)
    }

    pub fn of_turn(&self, turn: u32) -> ProcessTree {
        self.tree(self.of_turns.get(&turn), true)
    }

    fn tree(&self, members: Option<&Vec<usize>>, is_turn: bool) -> ProcessTree {
        let mut nodes = Vec::<Node>::new();
        let members = members.map_or(&[][..], Vec::as_slice);
        for &index in members {
            let process = &self.all[index];
            let parent = process.parent.and_then(|it| members.binary_search(&(it as usize)).ok());
            let parent = parent.filter(|parent| *parent < nodes.len());
            let below = parent.and_then(|parent| match nodes[parent].below {
                None if is_turn => Some(1),
                below => Some(below? + 1),
            });
            nodes.push(Node { process, parent, below: process.direct.then_some(0).or(below) });
        }
        ProcessTree::of(&nodes)
    }
}

/// A command agent's program is started anew for each turn, and again for each answer in one.
fn by_turn(transcript: &Transcript, all: &[Process]) -> HashMap<u32, Vec<usize>> {
    let turns = (1..).zip(&transcript.turns);
    let mut starts = turns.flat_map(|(number, turn)| vec![number; 1 + turn.answers.len()]);
    let mut turn = 1;
    let owned = all.iter().enumerate().map(|(index, process)| {
        if process.parent.is_none() && process.program == all[0].program {
            turn = starts.next().unwrap_or(turn);
        }
        (turn, index)
    });
    owned.into_group_map()
}

struct Node<'a> {
    process: &'a Process,
    /// An earlier node.
    parent: Option<usize>,
    /// How far it is below a command of the agent's. None for the shell that the agent's program
    /// wraps a command in, and for what that shell runs for itself.
    below: Option<usize>,
}

impl Node<'_> {
    fn line(&self, depth: usize) -> String {
        let Process { program, args, started_us, ended_us, exit_code, signal, .. } = self.process;
        let command = match self.below {
            None => format!("{} …", program.rsplit('/').next().unwrap_or(program)),
            Some(_) if args.is_empty() => program.clone(),
            Some(_) => args.iter().map(|arg| shell_word(arg)).join(" "),
        };
        let status = match (exit_code, signal, ended_us) {
            (Some(code), ..) => format!("exit {code}"),
            (_, Some(signal), _) => format!("signal {signal}"),
            (.., Some(_)) => "ended".into(),
            (.., None) => "unfinished".into(),
        };
        let time = ended_us.map(|end| duration(end.saturating_sub(*started_us) / 1000));
        let (time, indent) = (time.unwrap_or_default(), "  ".repeat(depth.min(DEEPEST_INDENT)));
        format!("{status:10} {time:>6}  {indent}{}", one_line(&command, LONGEST_LINE))
    }
}

impl ProcessTree {
    fn of(nodes: &[Node]) -> Self {
        // The nearest come first, so that none is shown without the one that started it.
        let rank = |node: &Node| node.below.or(node.parent.is_none().then_some(0));
        let others = nodes.iter().enumerate().filter(|(_, node)| !node.process.direct);
        let others = others.filter_map(|(at, node)| Some((rank(node)?, at)));
        let others: Vec<_> = others.k_smallest(MOST_OTHERS).map(|(_, at)| at).collect();
        // Each node's line goes under its nearest ancestor that is shown.
        let (mut nearest, mut children) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (at, node) in nodes.iter().enumerate() {
            let above = node.parent.and_then(|parent| nearest[parent]);
            let is_shown = node.process.direct || others.contains(&at);
            nearest.push(if is_shown { Some(at) } else { above });
            children.entry(above).or_default().extend(is_shown.then_some(at));
        }
        let mut under = |above, depth| {
            children.remove(&above).unwrap_or_default().into_iter().rev().map(move |at| (at, depth))
        };
        let (mut lines, mut pending) = (Vec::new(), Vec::from_iter(under(None, 0)));
        while let Some((at, depth)) = pending.pop() {
            lines.push(nodes[at].line(depth));
            pending.extend(under(Some(at), depth + 1));
        }
        Self { left_out: nodes.len() - lines.len(), lines }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// At most this many programs, and then a count of the rest.
    pub fn lines(&self, most: usize) -> impl Iterator<Item = String> {
        let left_out = self.left_out + self.lines.len().saturating_sub(most);
        self.lines.iter().take(most).cloned().chain(more(left_out, "process"))
    }
}
