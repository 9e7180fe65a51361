//! The place of each request in the conversation.

use std::collections::{HashMap, HashSet};

use redfirst_sandbox::net::gateway::{Exchange, Record, Requester, StopReason};

/// What the requests of one agent's conversation share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Thread<'a> {
    pub first_prompt: Option<usize>,
    id: Option<&'a str>,
    is_subagent: bool,
}

pub struct Step<'a> {
    pub exchange: &'a Exchange,
    /// The number of the user's message that it follows.
    pub turn: u32,
    /// The request that was sent in its place: the next of its thread, if that has not grown.
    pub retry: Option<&'a Exchange>,
    /// Whether the agent threw the answer away and asked again.
    pub is_discarded: bool,
    /// Whether it asks for a title, a summary or the like: its thread has no tools, and others do.
    pub is_aside: bool,
}

impl<'a> Step<'a> {
    pub fn is_subagent(&self) -> bool {
        self.exchange.requester == Requester::Subagent
    }

    pub fn thread(&self) -> Thread<'a> {
        thread(self.exchange)
    }
}

fn thread(exchange: &Exchange) -> Thread<'_> {
    let is_subagent = exchange.requester == Requester::Subagent;
    Thread { first_prompt: exchange.conversation, id: exchange.thread.as_deref(), is_subagent }
}

pub fn offers_tools(exchange: &Exchange) -> bool {
    exchange.tools.as_ref().is_some_and(|tools| !tools.is_empty())
}

/// `sent_us` has the time at which each of the user's messages was sent.
pub fn steps<'a>(record: &'a Record, sent_us: &[u64]) -> Vec<Step<'a>> {
    let with_tools: HashSet<_> =
        record.requests.iter().filter(|it| offers_tools(it)).map(thread).collect();
    let (mut steps, mut later) = (Vec::new(), HashMap::new());
    for exchange in record.requests.iter().rev() {
        let turn = sent_us.partition_point(|sent| *sent <= exchange.started_us).max(1) as u32;
        let next = later.insert((thread(exchange), turn), exchange);
        let next = next.filter(|_| exchange.conversation.is_some());
        let retry = next.filter(|next| next.history_len <= exchange.history_len);
        // A history also keeps its length when the agent trims it, so that alone shows nothing.
        let is_discarded = match exchange.stop_reason {
            Some(StopReason::Finished) => false,
            Some(StopReason::MalformedCall) if exchange.calls == Some(Vec::new()) => next.is_some(),
            _ => retry.is_some(),
        };
        let is_aside = exchange.tools.is_some()
            && !with_tools.is_empty()
            && !with_tools.contains(&thread(exchange));
        steps.push(Step { exchange, turn, retry, is_discarded, is_aside });
    }
    steps.reverse();
    steps
}
