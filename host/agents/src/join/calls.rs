//! One list of calls: the agent's own, in its order, and among them those that only the gateway saw.

use std::collections::{HashMap, HashSet};

use redfirst_core::documents::{CallStatus, ToolCall};
use serde_json::{Value, json};

use super::authors::Author;
use super::model_calls::MadeCall;
use super::results::apply_result;
use super::timeline::{Step, Thread};
use super::work::Frame;
use crate::tools::{self, SHELL};

pub struct JoinedCall {
    pub call: ToolCall,
    /// Its index in the agent's account, if that has it.
    pub reported_at: Option<usize>,
    /// The index of the step that made it.
    answer: Option<usize>,
}

pub fn merge(
    reported: Vec<ToolCall>,
    made: &[MadeCall<'_>],
    steps: &[Step<'_>],
    authors: &HashMap<Thread<'_>, Author>,
    frame: Frame<'_>,
) -> Vec<JoinedCall> {
    let own = |(index, call)| JoinedCall { call, reported_at: Some(index), answer: None };
    let mut own: Vec<_> = reported.into_iter().enumerate().map(own).collect();
    let reports = if frame.sketch.is_some() { reports(steps, authors) } else { HashMap::new() };
    // Each with the index of the last reported call that the model made before it.
    let (mut added, mut last) = (Vec::new(), None);
    for (index, one) in made.iter().enumerate() {
        let Some(author) = authors.get(&one.step.thread()) else { continue };
        last = last.max(one.reported_at);
        let joined = match one.reported_at {
            Some(at) => &mut own[at],
            None if one.is_void() || matches!(author, Author::Other) => continue,
            None => {
                let call = ToolCall { turn: one.step.turn, ..ToolCall::default() };
                &mut added.push_mut((last, JoinedCall { call, reported_at: None, answer: None })).1
            }
        };
        joined.answer = Some(one.answer);
        joined.call.asked_us = Some(one.step.exchange.started_us);
        if one.reported_at.is_none() || frame.sketch.is_some() {
            describe(&mut joined.call, one, author, frame);
        }
        // A sub-agent in the background reports long after its call has returned.
        if let Some(report) = reports.get(&index).filter(|it| !joined.call.output.contains(**it)) {
            joined.call.output = format!("{}\n\n{report}", joined.call.output).trim_start().into();
        }
    }
    // An agent may announce a call while the answer still streams, and then lose that answer.
    let lost: HashSet<_> = made
        .iter()
        .filter(|it| it.step.is_discarded && it.is_void())
        .map(|it| it.reported_at)
        .collect();
    own.retain(|it| {
        let mut unstarted = frame.sketch.iter().zip(it.reported_at);
        !(lost.contains(&it.reported_at)
            && unstarted.any(|(it, at)| it.unstarted_calls.contains(&at)))
    });
    let mut all = interleave(own, added);
    add_times(&mut all);
    all
}

/// Fills in a call from what the model wrote and was told.
fn describe(call: &mut ToolCall, made: &MadeCall<'_>, author: &Author, frame: Frame<'_>) {
    let is_preset = frame.own.is_preset;
    call.name = frame.tool_name(&made.call.name);
    match made.input() {
        Some(text @ Value::String(_)) if frame.sketch.is_none() => {
            call.input = json!({ "input": text });
        }
        Some(input) => call.input = input.clone(),
        None => {}
    }
    if is_preset || call.neutral_names.is_empty() {
        let runs = !is_preset
            && !call.name.starts_with("mcp__")
            && ["command", "cmd"].iter().any(|key| call.input[key].is_string());
        let neutral = tools::neutral(&call.name, frame.all).or(runs.then_some(SHELL));
        call.neutral_names = Vec::from_iter(neutral.map(Into::into));
    }
    if let Author::Subagent { name, .. } = author {
        (call.subagent, call.by) = (true, name.clone());
    }
    if let Some(result) = made.result {
        apply_result(call, result);
    }
    // Only the agents with a sketch are known to offer all of their tools at once.
    if frame.sketch.is_some() {
        let tools = made.step.exchange.tools.as_ref();
        let is_offered = tools.is_none_or(|tools| tools.contains(&made.call.name));
        let is_unreported = made.reported_at.is_none();
        if is_unreported && !is_offered && is_preset {
            call.status = CallStatus::Failed;
        }
        call.rejected |= call.status == CallStatus::Failed && !is_offered;
        // They report each call of the main agent's that they attempt.
        let is_error = made.result.is_some_and(|it| it.is_error == Some(true));
        call.rejected |= is_error && is_unreported && !call.subagent;
    }
}

/// Each sub-agent's first closing words, by the index of the model's call that started it.
fn reports<'a>(
    steps: &[Step<'a>],
    authors: &HashMap<Thread<'_>, Author>,
) -> HashMap<usize, &'a str> {
    let mut reports = HashMap::new();
    for step in steps {
        let (exchange, text) = (step.exchange, step.exchange.text.trim());
        let is_closing = exchange.stop_reason.is_some() && exchange.calls == Some(Vec::new());
        if let Some(Author::Subagent { started_by: Some(call), .. }) = authors.get(&step.thread())
            && is_closing
            && !step.is_discarded
            && !text.is_empty()
        {
            reports.entry(*call).or_insert(text);
        }
    }
    reports
}

/// An added call stays in its turn. There it goes before the first reported call that the model
/// made later, so that it does not part a script from the calls that the script made.
fn interleave(own: Vec<JoinedCall>, added: Vec<(Option<usize>, JoinedCall)>) -> Vec<JoinedCall> {
    let (mut own, mut all) = (own.into_iter().peekable(), Vec::new());
    for (last, mut new) in added {
        let turn = new.call.turn;
        let is_earlier = |it: &JoinedCall| {
            it.call.turn < turn
                || it.call.turn == turn && (it.reported_at <= last || it.answer.is_none())
        };
        all.extend(std::iter::from_fn(|| own.next_if(is_earlier)));
        let before = all.last().map(|it| &it.call).filter(|it| it.turn == turn);
        new.call.after_replies = before.map_or(0, |it| it.after_replies);
        all.push(new);
    }
    all.extend(own);
    all
}

/// A call that no answer holds was made by a script or by the agent's program. It cannot have come
/// before the answer that made its author's previous call.
fn add_times(calls: &mut [JoinedCall]) {
    let (mut asked, mut previous) = (HashMap::new(), None);
    for JoinedCall { call, answer, .. } in calls {
        let known = asked.entry((call.turn, call.subagent, call.by.clone())).or_insert(None);
        *known = call.asked_us.or(*known);
        call.asked_us = *known;
        if answer.is_some() && previous.is_some() {
            call.parallel = *answer == previous;
        }
        previous = *answer;
    }
}
