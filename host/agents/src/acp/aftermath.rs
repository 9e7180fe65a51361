//! How long to go on listening to an agent after its last turn.

use std::time::{Duration, Instant};

use redfirst_core::documents::ToolCall;
use redfirst_core::evidence::BACKGROUND_WAIT;

/// How long an agent whose input is closed may be silent before it is ended.
pub const QUIET: Duration = Duration::from_secs(2);

pub struct Aftermath {
    /// The calls as they were when the turn ended.
    pub calls: Vec<ToolCall>,
    deadline: Instant,
    /// When the agent was last heard. None while its input is open.
    heard: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Move {
    Listen,
    CloseInput,
    End,
}

impl Aftermath {
    pub fn new(calls: Vec<ToolCall>) -> Self {
        Self { calls, deadline: Instant::now() + BACKGROUND_WAIT, heard: None }
    }

    /// The known programs say nothing once their turn and tasks have ended. Any other is asked to
    /// exit, since only that shows that it has said everything and has not failed.
    pub fn next_move(&mut self, has_spoken: bool, has_tasks: bool, is_preset: bool) -> Move {
        let now = Instant::now();
        match &mut self.heard {
            _ if now >= self.deadline => Move::End,
            None if has_spoken || has_tasks => Move::Listen,
            None if is_preset => Move::End,
            None => {
                self.heard = Some(now);
                Move::CloseInput
            }
            Some(heard) if has_spoken || has_tasks => {
                *heard = now;
                Move::Listen
            }
            Some(heard) if now - *heard < QUIET => Move::Listen,
            Some(_) => Move::End,
        }
    }
}
