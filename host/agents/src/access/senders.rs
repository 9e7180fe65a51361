//! Which requests a trial depends on, and which of them belong to one conversation.

use std::collections::HashSet;
use std::hash::Hash;

use redfirst_core::suite::AgentKind;
use redfirst_sandbox::net::gateway::{Exchange, Record, Requester};

/// How much is known about the way in which an agent uses its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Any of its requests may be the one whose answer it prints.
    Command,
    /// Its conversations offer tools. Side requests, such as one for a title, do not.
    Program,
    /// A program that also marks its sub-agents' requests.
    MarkingProgram,
}

#[derive(PartialEq, Eq, Hash)]
pub enum ConversationKey<'a> {
    Main,
    Thread(&'a str),
    Opening(u64),
}

impl Client {
    pub fn of(kind: &AgentKind) -> Self {
        match kind {
            AgentKind::Command(_) => Self::Command,
            AgentKind::Program(profile) if profile.subagent_mark.is_some() => Self::MarkingProgram,
            AgentKind::Program(_) => Self::Program,
        }
    }

    /// Leaves out side requests, which an agent can do without.
    pub fn needed_requests(self, record: &Record) -> Vec<&Exchange> {
        let has_side_requests = self != Self::Command && record.requests.iter().any(offers_tools);
        let is_needed = |it: &&Exchange| {
            !has_side_requests || offers_tools(it) || it.requester == Requester::Subagent
        };
        record.requests.iter().filter(is_needed).collect()
    }

    pub fn conversation(self, exchange: &Exchange) -> ConversationKey<'_> {
        match &exchange.thread {
            Some(id) => ConversationKey::Thread(id),
            // Compaction replaces the first prompt, so that is only the last resort.
            None if self == Self::MarkingProgram && exchange.requester == Requester::Unmarked => {
                ConversationKey::Main
            }
            None => ConversationKey::Opening(exchange.prompt.opening),
        }
    }
}

pub fn offers_tools(exchange: &Exchange) -> bool {
    exchange.tools.as_ref().is_some_and(|it| !it.is_empty())
}

/// The requests that no later good one makes up for, oldest first. That one must have the same turn,
/// requester and `key`, and offer tools if the earlier one did.
pub fn without_later_success<'a, K: Eq + Hash>(
    requests: &[&'a Exchange],
    key: impl Fn(&'a Exchange) -> K,
    is_good: impl Fn(&Exchange) -> bool,
) -> Vec<&'a Exchange> {
    let (mut good, mut left) = (HashSet::new(), Vec::new());
    for &it in requests.iter().rev() {
        let sender = |tools| (it.turn, it.requester == Requester::Subagent, key(it), tools);
        if is_good(it) {
            good.extend([false, offers_tools(it)].map(sender));
        } else if !good.contains(&sender(offers_tools(it))) {
            left.push(it);
        }
    }
    left.reverse();
    left
}
