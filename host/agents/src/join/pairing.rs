//! Finds each of the model's calls in the agent's account.

use std::collections::{HashMap, HashSet, VecDeque};

use itertools::Itertools;
use redfirst_core::documents::{ToolCall, ToolRole};
use serde_json::Value;

use super::model_calls::MadeCall;
use super::results::bare_id;
use super::work::Frame;

/// What is compared. An id can be missing or used twice, and an agent may tidy a name or an input.
#[derive(Clone, Copy)]
enum Trait {
    Id,
    Turn,
    Author,
    Name,
    Input,
    Command,
}

use Trait::{Author, Command, Id, Input, Name, Turn};

/// The surest likeness comes first.
const BY_ID: [&[Trait]; 5] =
    [&[Id, Author, Input], &[Id, Input], &[Id, Author, Name], &[Id, Author], &[Id]];
const BY_CONTENT: [&[Trait]; 3] =
    [&[Turn, Author, Name, Input], &[Turn, Author, Input], &[Turn, Author, Command]];

/// A call as either witness saw it.
struct Seen<'a> {
    id: Option<&'a str>,
    turn: u32,
    is_subagent: bool,
    name: &'a str,
    input: Option<&'a Value>,
}

impl Seen<'_> {
    /// None if it lacks one of the traits.
    fn key(&self, traits: &[Trait]) -> Option<Vec<String>> {
        let command =
            |input: &Value| input["cmd"].as_str().or(input["command"].as_str()).map(str::to_owned);
        let value = |one: &Trait| match one {
            Id => self.id.map(str::to_owned),
            Turn => Some(self.turn.to_string()),
            Author => Some(self.is_subagent.to_string()),
            Name => Some(self.name.replace(|one: char| !one.is_ascii_alphanumeric(), "_")),
            Input => self.input.map(Value::to_string),
            Command => self.input.and_then(command),
        };
        traits.iter().map(value).collect()
    }
}

struct Pairing<'a, 'b> {
    made: &'a mut [MadeCall<'b>],
    /// The account's calls that have no pair yet, each with its index.
    free: Vec<(usize, Seen<'a>)>,
    frame: Frame<'a>,
}

/// Sets each `reported_at`. `ids` are those of `reported`.
pub fn pair(made: &mut [MadeCall<'_>], reported: &[ToolCall], ids: &[String], frame: Frame<'_>) {
    let seen = reported.iter().enumerate().map(|(index, call)| {
        let id = ids.get(index).filter(|id| !id.is_empty()).map(|id| bare_id(id));
        let ToolCall { turn, subagent, name, input, .. } = call;
        (index, Seen { id, turn: *turn, is_subagent: *subagent, name, input: Some(input) })
    });
    // A form that the agent shows the user is recorded as a call, but no model made it.
    let free = seen.filter(|(_, it)| it.name != "elicitation").collect();
    let mut pairing = Pairing { made, free, frame };
    let is_live = |call: &MadeCall<'_>| !call.is_void();
    BY_ID.iter().for_each(|traits| pairing.by(traits, is_live));
    BY_ID.iter().for_each(|traits| pairing.by(traits, |_| true));
    BY_CONTENT.iter().for_each(|traits| pairing.by(traits, is_live));
    // A name is enough only where nothing better is known: a sketch shows no input until the result
    // gives the call an id, and an account with no ids keeps no input whole but a command's.
    pairing.by(&[Turn, Author, Name], |call| {
        let is_shell = frame.all.role(&call.call.name) == Some(ToolRole::Shell);
        is_live(call) && if frame.sketch.is_some() { call.result.is_none() } else { !is_shell }
    });
    if !frame.own.is_preset {
        pairing.by_order();
    }
}

impl Pairing<'_, '_> {
    fn by(&mut self, traits: &[Trait], is_eligible: impl Fn(&MadeCall<'_>) -> bool) {
        let left = self.made.iter_mut().filter(|it| it.reported_at.is_none() && is_eligible(it));
        let mut left = left.peekable();
        if left.peek().is_none() {
            return;
        }
        let mut alike = HashMap::<_, VecDeque<_>>::new();
        for (index, seen) in &self.free {
            if let Some(key) = seen.key(traits) {
                alike.entry(key).or_default().push_back(*index);
            }
        }
        let mut taken = HashSet::new();
        for call in left {
            let seen = Seen {
                id: call.id(),
                turn: call.step.turn,
                is_subagent: call.step.is_subagent(),
                name: &self.frame.tool_name(&call.call.name),
                input: call.input(),
            };
            call.reported_at = seen.key(traits).and_then(|key| alike.get_mut(&key)?.pop_front());
            taken.extend(call.reported_at);
        }
        self.free.retain(|(index, _)| !taken.contains(index));
    }

    /// An unknown agent may show nothing that can be compared. Its calls are then taken to be the
    /// model's, in a turn where as many are left of each.
    fn by_order(&mut self) {
        let mut free = self.free.iter().map(|(index, it)| (it.turn, *index)).into_group_map();
        let left = self.made.iter_mut().filter(|it| it.reported_at.is_none() && !it.is_void());
        for (turn, calls) in left.into_group_map_by(|it| it.step.turn) {
            let indexes = free.remove(&turn).unwrap_or_default();
            if indexes.len() == calls.len() {
                calls.into_iter().zip(indexes).for_each(|(call, at)| call.reported_at = Some(at));
            }
        }
    }
}
