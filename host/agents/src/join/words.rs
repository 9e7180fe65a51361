//! Which of the text that an agent sent is a reply. No stream can take text back, and a sketch does
//! not say whose each piece is, so the model's answers decide.

use std::ops::Range;

use itertools::Itertools;
use redfirst_core::documents::{ToolCall, Turn};

use super::sketch::{Chunk, Sketch};
use super::timeline::Step;

/// Also tells each of the account's calls how many replies came before it.
pub fn add_replies(
    turns: &mut [Turn],
    calls: &mut [ToolCall],
    sketch: &Sketch,
    steps: &[Step<'_>],
) {
    let mut chunks = without_notices(sketch, steps).into_iter().into_group_map_by(|it| it.turn);
    for (turn, number) in turns.iter_mut().zip(1..) {
        let mut chunks = chunks.remove(&number).unwrap_or_default();
        let mut is_kept = which_to_keep(&chunks, steps, number).into_iter();
        chunks.retain(|_| is_kept.next() == Some(true));
        let mut replies = Vec::<(usize, String)>::new();
        for (at, chunk) in chunks.iter().enumerate() {
            let goes_on = chunks[..at].last().is_some_and(|last| {
                let between = calls.get(last.calls_before..chunk.calls_before).unwrap_or_default();
                last.message == chunk.message && between.iter().all(|it| it.subagent)
            });
            match replies.last_mut() {
                Some(reply) if goes_on => reply.1 += &chunk.text,
                _ => replies.push((chunk.calls_before, chunk.text.clone())),
            }
        }
        replies.retain(|reply| !reply.1.trim().is_empty());
        for (index, call) in calls.iter_mut().enumerate().filter(|(_, it)| it.turn == number) {
            call.after_replies = replies.partition_point(|reply| reply.0 <= index) as u32;
        }
        turn.replies = replies.into_iter().map(|reply| reply.1).collect();
    }
}

/// For an account that has its own replies.
pub fn drop_discarded(turns: &mut [Turn], calls: &mut [ToolCall], steps: &[Step<'_>]) {
    for number in steps.iter().filter(|it| it.is_discarded).map(|it| it.turn).dedup() {
        let Some(turn) = turns.get_mut(number as usize - 1) else { continue };
        let whole = |text| Chunk { text, read_us: u64::MAX, ..Chunk::default() };
        let replies = turn.replies.drain(..).map(whole).collect_vec();
        let is_kept = which_to_keep(&replies.iter().collect_vec(), steps, number);
        for call in calls.iter_mut().filter(|it| it.turn == number) {
            let earlier = is_kept.iter().take(call.after_replies as usize);
            call.after_replies = earlier.filter(|is_kept| **is_kept).count() as u32;
        }
        turn.replies.extend(replies.into_iter().zip(is_kept).filter(|it| it.1).map(|it| it.0.text));
    }
}

/// Leaves out the program's notices and its sub-agents' words, where it mixes those in.
fn without_notices<'a>(sketch: &'a Sketch, steps: &[Step<'_>]) -> Vec<&'a Chunk> {
    // The part of each answer's text that no chunk has matched yet.
    let mut rests = steps.iter().map(|step| (step, &*step.exchange.text)).collect_vec();
    let mut is_next = |is_subagent: bool, chunk: &Chunk| {
        let earlier = rests.iter_mut().take_while(|it| it.0.exchange.started_us <= chunk.read_us);
        let mut own = earlier.filter(|it| it.0.is_subagent() == is_subagent);
        let rest = own.find(|it| it.1.starts_with(&chunk.text));
        rest.map(|rest| rest.1 = &rest.1[chunk.text.len()..]).is_some()
    };
    let is_models = |chunk: &&Chunk| {
        sketch.notices.is_empty()
            || is_next(false, chunk)
            || !(is_next(true, chunk)
                || chunk.is_during_call
                || sketch.notices.iter().any(|start| chunk.text.starts_with(start)))
    };
    sketch.chunks.iter().filter(is_models).collect()
}

/// All but the text of discarded answers and of summaries. An agent may never have shown such an
/// answer, so pieces that are needed to make up the next real one always stay.
fn which_to_keep(chunks: &[&Chunk], steps: &[Step<'_>], turn: u32) -> Vec<bool> {
    let spoken = steps.iter().enumerate().filter(|(_, step)| {
        step.turn == turn && !step.is_subagent() && !step.exchange.text.trim().is_empty()
    });
    let answers = spoken.filter_map(|(at, step)| {
        let is_unwanted = if step.is_aside { is_summary(steps, at) } else { step.is_discarded };
        (is_unwanted || !step.is_aside).then_some((step, is_unwanted))
    });
    let answers = answers.collect_vec();
    let count = answers.iter().rposition(|(_, is_unwanted)| *is_unwanted).map_or(0, |at| at + 1);
    let (mut is_kept, mut from) = (vec![true; chunks.len()], 0);
    for (at, (step, is_unwanted)) in answers[..count].iter().enumerate() {
        let mut found = find(chunks, from, step);
        if *is_unwanted {
            let next = answers[at..].iter().find(|(_, is_unwanted)| !is_unwanted);
            let next_from = |from| next.and_then(|(next, _)| find(chunks, from, next));
            if let Some(next) = next_from(from) {
                // A stream that broke may have been shown only in part.
                let shown: String = chunks[from..next.start].iter().map(|it| &*it.text).collect();
                let is_part = step.exchange.text.trim().starts_with(shown.trim());
                let whole = found.filter(|found| next_from(found.end).is_some());
                found = whole.or(is_part.then_some(from..next.start));
            }
            found.iter().for_each(|found| is_kept[found.clone()].fill(false));
        }
        from = found.map_or(from, |found| found.end);
    }
    is_kept
}

/// Whether the main conversation starts afresh after this request, as it does from a summary.
fn is_summary(steps: &[Step<'_>], at: usize) -> bool {
    let is_main = |it: &&Step<'_>| !it.is_aside && !it.is_subagent();
    let (before, after) = (steps[..at].iter().rfind(is_main), steps[at..].iter().find(is_main));
    before.zip(after).is_some_and(|(before, after)| {
        after.turn == steps[at].turn && before.thread() != after.thread()
    })
}

/// The first run of pieces at or after `from` that is just this answer's text.
fn find(chunks: &[&Chunk], from: usize, step: &Step<'_>) -> Option<Range<usize>> {
    let run_at = |start: usize| {
        let mut rest = step.exchange.text.trim();
        for (at, chunk) in chunks.iter().enumerate().skip(start) {
            rest = rest.strip_prefix(chunk.text.trim())?.trim_start();
            if rest.is_empty() {
                return Some(start..at + 1);
            }
        }
        None
    };
    let mut starts = from..chunks.len();
    starts.find_map(|at| (step.exchange.started_us <= chunks[at].read_us).then(|| run_at(at))?)
}
