//! A conversation in the order in which it happened.

use super::Transcript;
use crate::documents::{Answer, HookRun, ToolCall};

pub enum TimelineEvent<'a> {
    Prompt {
        turn: u32,
        text: &'a str,
    },
    Reply(&'a str),
    /// An answer that the scenario's `answers` gave in the user's place.
    Answer(&'a str),
    Hook(&'a HookRun),
    Call(&'a ToolCall),
    Stderr(&'a str),
    Exit(i32),
}

/// Each turn's replies and calls, interleaved as they happened.
pub fn timeline(transcript: &Transcript) -> Vec<TimelineEvent<'_>> {
    let mut moments = Vec::new();
    for (number, turn) in (1..).zip(&transcript.turns) {
        moments.push(TimelineEvent::Prompt { turn: number, text: &turn.prompt });
        let mut calls =
            (0..).zip(transcript.calls()).filter(|(_, call)| call.turn == number).peekable();
        let answers = |call: Option<u32>, replies: u32| {
            let is_here = move |it: &&Answer| {
                it.call == call && (call.is_some() || it.after_replies == replies)
            };
            turn.answers.iter().filter(is_here).map(|answer| TimelineEvent::Answer(&answer.text))
        };
        for earlier in 0..=turn.replies.len() as u32 {
            let reply = turn.replies.get(earlier as usize);
            while let Some((index, call)) =
                calls.next_if(|(_, it)| it.after_replies <= earlier || reply.is_none())
            {
                moments.push(TimelineEvent::Call(call));
                moments.extend(answers(Some(index), 0));
            }
            moments.extend(reply.map(|reply| TimelineEvent::Reply(reply)));
            moments.extend(answers(None, earlier + 1));
        }
        // Codex reports its hooks only when the turn is over.
        let hooks = transcript.vitals.iter().flat_map(|vitals| &vitals.hooks);
        moments.extend(hooks.filter(|hook| hook.turn == number).map(TimelineEvent::Hook));
        let stderr = turn.stderr.as_deref().filter(|text| !text.trim().is_empty());
        moments.extend(stderr.map(TimelineEvent::Stderr));
        moments.extend(turn.exit_code.filter(|code| *code != 0).map(TimelineEvent::Exit));
    }
    moments
}
