//! What the agent did and said, with each of the user's messages as a turn of its own.

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, ToolCall};
use redfirst_core::evidence::Transcript;
use redfirst_core::suite::{AgentProfile, AgentProfiles};
use redfirst_sandbox::net::gateway::Record;
use serde_json::json;

use super::authors::authors;
use super::calls::{JoinedCall, merge};
use super::model_calls::{MadeCall, made_calls};
use super::pairing::pair;
use super::sketch::Sketch;
use super::timeline::steps;
use super::words::{add_replies, drop_discarded};

/// What is needed to read an account and a record side by side.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub own: &'a AgentProfile,
    pub all: &'a AgentProfiles,
    /// When each of the user's messages was sent, by `now_us`.
    pub sent_us: &'a [u64],
    pub sketch: Option<&'a Sketch>,
}

impl Frame<'_> {
    /// The name that an account gives to the model's `NAMESPACE.NAME`. In a sketch, a dot is only
    /// part of a name.
    pub(super) fn tool_name(&self, models: &str) -> String {
        match models.split_once('.') {
            Some((server, name)) if self.sketch.is_none() && server.starts_with("mcp__") => {
                format!("{}__{name}", server.trim_end_matches('_'))
            }
            Some((_, name)) if self.sketch.is_none() => name.into(),
            _ => models.into(),
        }
    }
}

/// How the joined calls stand to those of the account.
pub struct Joined {
    /// The new index of each call of the account. For one that was dropped, that of the next.
    pub places: Vec<u32>,
    /// The indexes of the calls that the account lacked.
    pub added: Vec<u32>,
    /// False while one witness knows that a call has ended, and the other has yet to say how.
    pub is_settled: bool,
}

/// Adds the record's calls to the account, and a sketch's replies.
pub fn join_work(account: &mut Transcript, record: &Record, frame: Frame<'_>) -> Joined {
    let ids = std::mem::take(&mut account.call_ids);
    let Some(mut reported) = account.tool_calls.take() else {
        return Joined { places: Vec::new(), added: Vec::new(), is_settled: true };
    };
    let steps = steps(record, frame.sent_us);
    match frame.sketch {
        Some(sketch) => add_replies(&mut account.turns, &mut reported, sketch, &steps),
        None => drop_discarded(&mut account.turns, &mut reported, &steps),
    }
    let mut made = made_calls(&steps, &record.contents.results);
    pair(&mut made, &reported, &ids, frame);
    let lags = made.iter().any(|one| has_only_a_result(one, &reported, frame));
    let authors = authors(&steps, &made, &reported, &record.contents, frame);
    let count = reported.len();
    let calls = merge(reported, &made, &steps, &authors, frame);

    let (mut places, mut added) = (Vec::new(), Vec::new());
    for (call, index) in calls.iter().zip(0..) {
        match call.reported_at {
            Some(at) => places.resize(at + 1, index),
            None => added.push(index),
        }
    }
    places.resize(count, calls.len() as u32);
    // The gateway can stand in for an account that may lack calls, if it could read every answer.
    // It cannot show what a hook made of a call, which an empty `rewritten` leaves open.
    let lacks_input = |it: &JoinedCall| {
        it.call.input.is_null() && (it.reported_at.is_none() || frame.sketch.is_some())
    };
    let is_whole = !steps.is_empty()
        && steps.iter().all(|it| it.exchange.calls.is_some())
        && calls.iter().all(|it| it.call.rewritten != Some(json!({})));
    account.hides_calls = account.hides_calls && !is_whole || calls.iter().any(lacks_input);
    let awaits = frame.sketch.is_some_and(|it| it.awaits_result)
        && calls.last().is_some_and(|it| it.call.status == CallStatus::Unfinished);
    account.tool_calls = Some(calls.into_iter().map(|it| it.call).collect_vec());
    for used in account.skills.iter_mut().flat_map(|skills| &mut skills.used) {
        let calls = account.tool_calls.as_deref().unwrap_or_default();
        used.position = match places.get(used.position as usize) {
            _ if used.typed => calls.partition_point(|call| call.turn < used.turn) as u32,
            place => place.copied().unwrap_or(calls.len() as u32),
        };
    }
    Joined { places, added, is_settled: !lags && !awaits }
}

/// Whether the model has a call's result, while the account still has the call as running.
fn has_only_a_result(made: &MadeCall<'_>, reported: &[ToolCall], frame: Frame<'_>) -> bool {
    let Some(at) = made.reported_at else { return false };
    let has_ended = frame.sketch.map_or_else(
        || reported[at].status != CallStatus::Unfinished || !reported[at].output.is_empty(),
        |sketch| !sketch.open_calls.contains(&at),
    );
    made.result.is_some() && !has_ended
}
